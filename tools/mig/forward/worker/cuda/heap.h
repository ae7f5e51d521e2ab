/* SPDX-License-Identifier: MIT */
/*
 * A movable worker's device memory. The driver's own allocator cannot be asked for an address, so
 * this one maps physical memory into a range that every such worker reserves at the same place.
 * All of these may give the role up.
 */
#pragma once

#include "forward/worker/core/transfer.h"

#define HEAP_GRANULE 512

/* The bytes that an allocation takes up. Two that take up the same can use the same address. */
uint64_t heap_size(uint64_t size);
/* During a restore, it has the address that the saved one had, or fails. */
CUresult heap_allocate(CUdeviceptr *address, uint64_t size);
/* The GPU must have done with it. */
void heap_free(uint64_t address, uint64_t size);
/* Gives back what it keeps in hand. That comes before a save of the bytes in all of it. */
void heap_trim(void);
void heap_transfer(struct transfer *transfer);

/* Where an allocation is in the physical memory that a descriptor stands for. */
struct heap_share {
	uint64_t offset, size;
};

/* To open the same name twice gives the same address. */
struct heap_name {
	uint64_t context;
	char ticket[CU_IPC_HANDLE_SIZE];
};

CUresult heap_export(uint64_t address, struct heap_share *share, int *fd);
CUresult heap_open(CUdeviceptr *address, const struct heap_name *name,
		   const struct heap_share *share, uint64_t size, int fd);
void heap_close(uint64_t address);
