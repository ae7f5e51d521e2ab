/* SPDX-License-Identifier: MIT */
/*
 * A slab is some of the slice's extents, mapped side by side at the same address here and in the
 * worker. It belongs to a context, and lasts while it is the parent of some allocation.
 */
#pragma once

#include "forward/wire/object.h"
#include "forward/wire/runs.h"
#include "heap.h"

/* Allocations up to this size share slabs of one extent. A larger one has a slab to itself. */
#define MAX_SHARED (MIG_EXTENT_SIZE / 2)

struct slab {
	/* It has an id of the guest's own, since the ranges are those of its allocations. */
	struct object object;
	uint64_t address, size;
	struct mig_extent_run *runs;
	size_t nr_runs;
	/* If it is shared: the heap of its context, and its place there. */
	struct pool *pool;
	struct span *first;
};

/* Fills in @model with a slab for @size bytes, which the worker has in the current context. */
CUresult slab_map(struct slab *model, size_t size);
/* Needs the mirrors' lock, and the caller gives the slab an allocation before it unlocks. */
CUresult slab_add(struct slab *model, bool shared, struct slab **slab);
/* Has the worker let go of a slab that has gone here, unless their context has ended. */
CUresult slab_unmap(uint64_t address);
/* Needs the mirrors' lock. Room in a shared slab of the current context, or NULL. */
struct span *slab_find_room(size_t size);
/* Why slab_map() last failed on this thread, and the way out, to follow a colon. */
const char *slab_trouble(void);
