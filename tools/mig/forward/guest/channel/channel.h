/* SPDX-License-Identifier: MIT */
#pragma once

#include "device.h"
#include "forward/wire/call.h"
#include "forward/wire/wait.h"
#include "slice.h"

/* One for each slice. Those of its fields that are not atomic are constant once it is in use. */
extern struct slice_channel {
	struct proto_window *window;
	size_t size;
	struct slice slice;
	struct doorbell doorbell;
	/* The connection to mig-guestd, which keeps the channel for this process, or -1. */
	int guestd;
	/* The worker has the window at the same address, so kernels can use pointers into it. */
	bool at_workers_address;
	/* The worker's ids and addresses are apart from those of the other slices. */
	bool has_zone;
	/* It stays open. Until then it is opened only for questions: see session.c. */
	atomic_bool in_use;
	/* Of the protocol, as the greeting settled it, and of the host's driver. */
	uint32_t version;
	int driver_version;
	/* How a copy from or to another slice has failed, for the next call that waits. */
	_Atomic CUresult deferred;
	/* Not 0 once the channel has ended. */
	_Atomic CUresult failure;
	/* The last that was made. */
	_Atomic uint64_t last_context;
	/* A bit for each call that the worker is known to have. */
	_Atomic uint64_t calls[(UINT16_MAX + 1) / 64];
} channel_of[MAX_SLICES];

#define channel (channel_of[this_device()])

/* Finds the process's slices. In both, with @quiet a failure is not explained. */
CUresult channels_choose(bool quiet);
CUresult channel_connect(bool quiet);
void channel_disconnect(void);
/* The part of that which the child of a fork() does. */
void channel_close_descriptors(void);
/* Tells the guest's driver of device memory gained or lost. This needs the mirrors' lock. */
void channel_count_memory(int64_t bytes);
/* Records and explains the end of the channel. */
CUresult channel_fail(int error);

static inline uint64_t primary_context_id(void)
{
	return id_in_zone(PROTO_PRIMARY_CONTEXT, current_device);
}

static inline bool worker_knows(uint16_t call)
{
	return channel.calls[call / 64] >> call % 64 & 1;
}

static inline void worker_learn(uint16_t call)
{
	if (!worker_knows(call))
		channel.calls[call / 64] |= 1ULL << call % 64;
}
