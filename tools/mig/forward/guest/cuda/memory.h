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
	/* Of device memory, or else 0. A mapping's flags are its CUmemAccess_flags. */
	uint16_t kind;
	uint64_t pool;
	/* The reservation that a mapping starts in, and for any other memory its own range. */
	uint64_t reserved_at, reserved_size;
	/* The slice that has it. */
	int device;
};

/* What the worker has said of new device memory. */
struct device_range {
	struct object object;
	uint64_t context, parent, pool;
	uint64_t reserved_at, reserved_size;
};

/* In the flags of pinned memory, beside those of cuMemHostAlloc. */
#define MEMORY_MANAGED BIT(31)

static inline bool place_is_pinned(enum memory_place place)
{
	return place == IN_SLAB || place == IN_WINDOW;
}

static inline bool memory_is_managed(const struct memory *memory)
{
	return place_is_pinned(memory->place) && memory->flags & MEMORY_MANAGED;
}

struct memory memory_look_up(uint64_t address);
/* Whether the program has set CU_POINTER_ATTRIBUTE_SYNC_MEMOPS for the memory at @address. */
bool memory_is_synchronous(uint64_t address);
CUresult memory_add_device(const struct device_range *model);
/* The types of handle by which the memory that is mapped at @address can be exported. */
unsigned int mapping_handle_types(uint64_t address);
/* A graph will allocate this range when it is launched. */
CUresult memory_add_for_graph(uint64_t address, uint64_t size);
/* Another process's allocation. Its flags count the opens that have not been closed. */
CUresult memory_add_imported(uint64_t address, uint64_t size);
void memory_forget_imported(uint64_t address);
/* Forgets the allocation at @address, whether from a pool or not. Returns whether there was one. */
bool memory_forget_allocation(uint64_t address);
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
