/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

enum memory_place {
	IN_DEVICE,
	/* Pinned, in the window. */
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

struct memory memory_look_up(uint64_t address);
/* Registers the memory at *@pointer in the current context. If that is NULL, allocates some. */
CUresult memory_add_host(void **pointer, size_t size, unsigned int flags);
void memory_forget(uint64_t address, uint16_t kind);
/*
 * Sets the space, and for the window the offset, of a place whose address is a pointer.
 * Guest memory is PROTO_INLINE.
 */
CUresult memory_locate(struct proto_place *place, uint64_t span, CUmemorytype type,
		       enum memory_place *where);
