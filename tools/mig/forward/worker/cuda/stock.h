/* SPDX-License-Identifier: MIT */
/*
 * A movable worker's pools, on its heap. A block that is freed in a stream's order stays in its
 * pool's stock. That stream can have it again at once, and others when the stream has got there.
 */
#pragma once

#include "forward/worker/core/queue.h"

CUresult stock_allocate(CUdeviceptr *address, size_t size, struct handle *pool,
			struct queue *stream);
/* From the heap, for which all stocks are given up if need be. */
CUresult stock_allocate_anew(CUdeviceptr *address, size_t size);
/* Here and below, @pool is an id. It may be 0, or that of a pool which has gone. */
void stock_keep(uint64_t address, size_t size, uint64_t pool, struct queue *stream);
/* These two count what is in use. */
void stock_note_used(struct handle *pool, size_t size);
void stock_note_freed(uint64_t pool, size_t size);
/* Waits until every block can be given back to the heap, and does so. */
void stocks_empty(void);
