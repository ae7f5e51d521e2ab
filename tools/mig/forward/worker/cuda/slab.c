// SPDX-License-Identifier: MIT
/*
 * Pinned memory. A slab is some of the slice's extents, mapped side by side at the same address
 * in the guest and here, and registered with the driver. It belongs to a context, as that
 * registration does.
 *
 * The guest chooses the address, but only within the arena, where nothing else is ever mapped.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "forward/wire/runs.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/history.h"
#include "hooks.h"
#include "slab.h"

/* Past the window, where a guest process has nothing either. */
#define ARENA_ADDRESS	0x210000000000UL
/* So large that a guest seldom uses an address twice, and never lacks a gap. */
#define ARENA_SIZE	(4UL << 40)
#define SCRATCH		(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* It takes up its addresses before the guest can name them in a command, and for longer. */
struct slab {
	uint64_t address, size;
	size_t nr_runs, nr_held;
	struct mig_extent_run runs[];
};

int extents_socket = -1;
/* These two are constant once @arena is not 0. */
static struct extents extents;
static uint64_t arena;
static void *slabs;

static int by_overlap(const void *left, const void *right)
{
	const struct slab *a = left, *b = right;

	return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address;
}

static int open_arena(void)
{
	int error = extents.size ? 0 :
		    extents_socket >= 0 ? extents_open_socket(&extents, extents_socket) :
					  extents_open(&extents, channel.doorbell.fd);
	void *start;

	if (error)
		return error;
	start = mmap((void *)ARENA_ADDRESS, ARENA_SIZE + MIG_EXTENT_SIZE, PROT_NONE, SCRATCH,
		     -1, 0);
	if (start == MAP_FAILED)
		return -errno;
	arena = roundup((uintptr_t)start, MIG_EXTENT_SIZE);
	return 0;
}

CUresult slab_arena(struct command *command, uint64_t *address, uint64_t *size)
{
	int error = arena ? 0 : open_arena();

	*address = arena;
	*size = ARENA_SIZE;
	return !error ? CUDA_SUCCESS : error == -ENOMEM ? CUDA_ERROR_OUT_OF_MEMORY :
							   CUDA_ERROR_NOT_SUPPORTED;
}

/* NULL unless the runs exist, and fit at @address where there is no other slab. */
static struct slab *claim(uint64_t address, const struct proto_run *runs, size_t nr_runs)
{
	struct slab *slab = xcalloc(1, sizeof(*slab) + nr_runs * sizeof(slab->runs[0]));
	bool good = arena && nr_runs && address - arena < ARENA_SIZE &&
		    !(address % MIG_EXTENT_SIZE);

	*slab = (struct slab){ .address = address, .nr_runs = nr_runs };
	for (size_t i = 0; good && i < nr_runs; i++) {
		slab->runs[i] = (struct mig_extent_run){ runs[i].first, runs[i].count };
		slab->size += runs[i].count * MIG_EXTENT_SIZE;
		good = runs[i].count && slab->size <= arena + ARENA_SIZE - address &&
		       ((uint64_t)runs[i].first + runs[i].count) * MIG_EXTENT_SIZE <= extents.size;
	}
	if (!good || tfind(slab, &slabs, by_overlap)) {
		free(slab);
		return NULL;
	}
	must_have_memory(tsearch(slab, &slabs, by_overlap));
	return slab;
}

/* Kernels get the guest's pointers unchanged, so the GPU must know the memory by those. */
static CUresult pin(const struct slab *slab)
{
	void *start = (void *)slab->address;
	CUdeviceptr seen = 0;
	CUresult ret;

	ret = driver.cuMemHostRegister_v2(start, slab->size, CU_MEMHOSTREGISTER_PORTABLE |
					  CU_MEMHOSTREGISTER_DEVICEMAP);
	if (ret)
		return ret;
	ret = driver.cuMemHostGetDevicePointer_v2(&seen, start, 0);
	if (!ret && seen == slab->address)
		return CUDA_SUCCESS;
	driver.cuMemHostUnregister(start);
	return ret ?: CUDA_ERROR_NOT_SUPPORTED;
}

/* A page is charged to whoever touches it first, and that must be the lease. */
static CUresult fill(struct slab *slab, const struct birth *restored)
{
	void *start = (void *)slab->address;

	/* A graph still names it, but its extents have gone to others. */
	if (restored && restored->is_gone)
		return mmap(start, slab->size, PROT_READ | PROT_WRITE, SCRATCH | MAP_FIXED, -1,
			    0) == start ? pin(slab) : CUDA_ERROR_OUT_OF_MEMORY;
	/* A worker that is restored holds its extents from the start. */
	for (; slab->nr_held < slab->nr_runs; slab->nr_held++) {
		if (!restored &&
		    extents_ask(&extents, MIG_EXTENTS_HOLD, &slab->runs[slab->nr_held]))
			return CUDA_ERROR_INVALID_VALUE;
	}
	if (runs_map(&extents, slab->address, slab->runs, slab->nr_runs) ||
	    madvise(start, slab->size, MADV_POPULATE_WRITE))
		return CUDA_ERROR_OUT_OF_MEMORY;
	return pin(slab);
}

/* A graph may still have these addresses, so it is left memory that it can use to no effect. */
static int empty(struct slab *slab)
{
	void *start = (void *)slab->address;

	if (slab->nr_held == slab->nr_runs &&
	    mmap(start, slab->size, PROT_READ | PROT_WRITE, SCRATCH | MAP_FIXED, -1, 0) != start &&
	    mmap(start, slab->size, PROT_NONE, SCRATCH | MAP_FIXED, -1, 0) != start)
		die("cannot unmap pinned memory: %m");
	runs_release(&extents, slab->runs, slab->nr_held);
	return 0;
}

static void drop(struct slab *slab)
{
	BLOCKING(empty(slab));
	tdelete(slab, &slabs, by_overlap);
	free(slab);
}

static CUresult destroy(struct handle *handle)
{
	struct slab key = { .address = handle->object.address, .size = 1 };
	CUresult ret;

	/* The guest waits for the work before it frees memory, but not before it ends a context. */
	if (handle->object.context->hidden)
		BLOCKING(driver.cuCtxSynchronize());
	ret = BLOCKING(driver.cuMemHostUnregister((void *)key.address));
	drop(*(struct slab **)tfind(&key, &slabs, by_overlap));
	return ret;
}

const struct handle_ops slab_ops = { sizeof(struct handle), destroy, NULL };

CUresult slab_map(struct command *command, uint64_t address, const struct proto_run *runs,
		  size_t nr_runs)
{
	const struct birth *restored = history_expected();
	struct slab *slab;
	CUresult ret;

	if (!command->context || handles_exhausted())
		return command->context ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_CONTEXT;
	slab = claim(address, runs, nr_runs);
	if (!slab)
		return CUDA_ERROR_INVALID_VALUE;
	ret = BLOCKING(fill(slab, restored));
	if (ret)
		drop(slab);
	else
		must_have_memory(handle_add_range(KIND_SLAB, address, slab->size,
						  command->context, NULL));
	return ret;
}

CUresult slab_unmap(struct command *command, uint64_t address)
{
	struct object *slab = object_find_start(address, KIND_SLAB);

	if (!slab)
		return CUDA_ERROR_INVALID_VALUE;
	command->destroys = true;
	object_hide(slab);
	return CUDA_SUCCESS;
}
