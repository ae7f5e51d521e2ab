/* SPDX-License-Identifier: MIT */
/* Saves and restores the bytes in device memory, a piece at a time and without pages of zeros. */
#pragma once

#include "forward/worker/core/transfer.h"

/* Around the rest, which need a current context. */
void contents_begin(struct transfer *transfer);
void contents_end(struct transfer *transfer);
/* A variable has another address in this worker. A restore fails if the old one is in memory. */
void contents_note_moved(uint64_t was, uint64_t size, uint64_t is, const char *name);

void contents_of_range(struct transfer *transfer, uint64_t address, uint64_t size);
/* The same, but a pointer that the driver has just put there for a moved variable stays. */
void contents_of_variable(struct transfer *transfer, uint64_t address, uint64_t size);
void contents_of_physical(struct transfer *transfer, CUmemGenericAllocationHandle physical,
			  uint64_t size);
void contents_of_array(struct transfer *transfer, CUarray array);

/* Maps it, for the GPU to read and write. */
CUresult map_for_use(uint64_t address, uint64_t size, CUmemGenericAllocationHandle physical);
