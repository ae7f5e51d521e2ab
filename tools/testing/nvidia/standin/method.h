/* SPDX-License-Identifier: MIT */
/* What methods do: copies, fills, inline uploads and semaphores. Kernels only complete. */
#pragma once

#include "standin.h"

#define NR_METHODS	4096

/* One channel's state. Most methods only leave a value for a later one to use. */
struct engines {
	uint32_t host[64], copy[NR_METHODS], compute[NR_METHODS];
	/* How many bytes of an inline upload have arrived. */
	uint64_t uploaded;
};

/* Returns false, having done nothing, if a semaphore holds the channel up. */
bool method_run(struct engines *engines, uint32_t subchannel, uint32_t method, uint32_t value);
/* Aborts if nothing is mapped there: that is a fault in the stand-in or its caller. */
uint32_t *gpu_word(uint64_t address);
void *gpu_bytes(uint64_t address, uint64_t *size);
void semaphore_release(uint64_t address, uint64_t payload, bool wide_payload, bool timestamp);
uint64_t gpu_time(void);
