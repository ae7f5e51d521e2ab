/* SPDX-License-Identifier: MIT */
/*
 * Saves or restores a worker's state. Each part of it has one function for both directions, so
 * the two cannot disagree. What is restored may be forged, and must be checked like a command.
 *
 * The first failure lasts. After it nothing is written, and all that is read is 0.
 */
#pragma once

#include "buffer.h"
#include "cuda_api.h"
#include "lib/util.h"

struct transfer {
	bool restoring;
	/* Writes or reads all of the bytes, or fails the transfer. */
	void (*move)(struct transfer *transfer, void *bytes, size_t size);
	/* Why it has failed, or empty. The journal keeps about this much. */
	char reason[112];
};

static inline bool transfer_is_good(const struct transfer *transfer)
{
	return !*transfer->reason;
}

/* These three return whether the transfer is still good. */
__printf(3, 4) bool transfer_require(struct transfer *transfer, bool holds, const char *fmt, ...);
/* For what no worker can have saved. */
bool transfer_expect(struct transfer *transfer, bool holds);
/* @result is the driver's, for an attempt to do @what. */
bool transfer_check(struct transfer *transfer, CUresult result, const char *what);

void transfer_bytes(struct transfer *transfer, void *bytes, size_t size);
/* Saves @value and returns it, or returns the one that was saved. */
uint64_t transfer_number(struct transfer *transfer, uint64_t value);
#define TRANSFER(transfer, variable) ((variable) = transfer_number(transfer, variable))
/* A restore replaces the contents. Its memory grows only as bytes arrive, up to @limit. */
void transfer_buffer(struct transfer *transfer, struct buffer *buffer, size_t limit);
