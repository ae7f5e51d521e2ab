/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/queue.h>

#include "cuda_api.h"
#include "cuda_calls.h"

/* Work of the guest's own, at a fence in a stream. The fence's cookie is its address. */
struct move {
	struct proto_copy copy;
	/*
	 * Called once, on the stream's device. If @status is 0 the fence has been reached, and this
	 * sees to it that it is lifted. Otherwise there is no fence.
	 */
	void (*run)(struct move *move, CUresult status);
	/* A bit for each slice whose memory it copies. */
	uint32_t owners;
	uint64_t serial;

	LIST_ENTRY(move) link;
};

/* Takes @move, whatever it returns. */
CUresult mover_place(struct move *move, CUstream stream);
CUresult mover_queue(const struct proto_copy *copy, CUstream stream);
/* A bit for the slice that has the memory at a place, unless it is an array or is pageable. */
uint32_t mover_owner_of(const struct proto_place *place);
/* Waits for the copies of the current device's memory that other slices' streams have by now. */
void mover_await_others(void);
