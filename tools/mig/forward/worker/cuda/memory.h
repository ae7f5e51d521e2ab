/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/handle.h"

/* In an allocation's flags: the driver is or has been told to free it in a stream's order. */
#define FREED_IN_STREAM 1

struct allocation {
	struct handle handle;
	/* In a movable worker, the id of the pool that it is from, or 0. */
	uint64_t pool;
};

/* The driver has given out these addresses, so whatever it has freed there by itself is gone. */
void ranges_evict(uint64_t address, uint64_t size);
/* Adds an allocation, or frees it if there is no room for one. */
CUresult allocation_note(uint16_t kind, CUdeviceptr address, size_t size, struct handle *context);
/* The range that the guest may ask to free by @address, or NULL. */
struct object *allocation_find(CUdeviceptr address);
