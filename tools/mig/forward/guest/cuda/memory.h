/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"
#include "heap.h"

enum memory_place {
	IN_DEVICE,
	/* Pinned, in the slice's extents or in the window. */
	IN_SLAB,
	IN_WINDOW,
	/* Pinned in name only: ordinary memory that is staged through the window. */
	IN_MAPPING,
	IN_REGISTERED,
	/* Not known to CUDA. */
	IN_PAGEABLE,
};

/* What is known about the memory at an address. */
struct memory {
	enum memory_place place;
	uint64_t address, size;
	uint64_t context;
	uint64_t serial;
	unsigned int flags;
	/* The address is or was device memory's, and cannot be the guest's. */
	bool reserved;
};

static inline bool place_is_pinned(enum memory_place place)
{
	return place == IN_SLAB || place == IN_WINDOW;
}

struct memory memory_look_up(uint64_t address);
/*
 * Needs the mirrors' lock. Adds host memory to the current context, and to @slab unless that is 0.
 * Whether or not it succeeds, it takes @span, which may be NULL, and memory that is IN_MAPPING.
 */
CUresult memory_add_host(const struct memory *memory, struct span *span, uint64_t slab);
/* Returns the address of the slab that has gone with the memory, or 0. */
uint64_t memory_forget(uint64_t address, uint16_t kind);
/*
 * Sets the space, and for the window the offset, of a place whose address is a pointer.
 * Guest memory is PROTO_INLINE.
 */
CUresult memory_locate(struct proto_place *place, uint64_t span, CUmemorytype type,
		       enum memory_place *where);
