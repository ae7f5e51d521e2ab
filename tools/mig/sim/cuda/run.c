// SPDX-License-Identifier: MIT
/* Hands a launch to the interpreter, and gives that the GPU's memory. */
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "condition.h"
#include "current.h"
#include "function.h"
#include "instance.h"
#include "lock.h"
#include "memory.h"
#include "module.h"
#include "object.h"
#include "operation.h"
#include "reference.h"
#include "run.h"
#include "texture.h"

#define WORKSPACE_SIZE 64

struct run {
	struct ptx_launch launch;
	CUcontext ctx;
	unsigned int conditions_of;
	uint64_t started_ms;
	/* What the kernel has touched, held so that no other thread can unmap it. */
	struct region **regions;
	size_t nr_regions;
	/* For a block of a cooperative launch: its thread, and the first failure of any block. */
	pthread_t thread;

	_Atomic CUresult *failure;
};

static bool hold(struct run *run, struct region *region)
{
	struct region **grown;

	for (size_t i = run->nr_regions; i--;)
		if (run->regions[i] == region)
			return true;
	grown = reallocarray(run->regions, run->nr_regions + 1, sizeof(struct region *));
	if (!grown)
		return false;
	grown[run->nr_regions++] = object_get(region);
	run->regions = grown;
	return true;
}

static bool kernel_find(struct ptx_launch *launch, uint64_t address, struct ptx_range *range)
{
	struct run *run = (struct run *)launch;
	struct region *region;
	bool found;

	sim_lock();
	region = region_at(address);
	found = region && region_is_for(region, run->ctx) && hold(run, region);
	if (found)
		*range = region->range;
	sim_unlock();
	return found;
}

static bool kernel_find_image(struct ptx_launch *launch, uint64_t handle, bool is_surface,
			      struct ptx_image *image)
{
	struct run *run = (struct run *)launch;
	struct region *region;
	bool found;

	sim_lock();
	region = texture_find(run->ctx, handle, is_surface, image) ?:
		 reference_find(run->ctx, handle, is_surface, image);
	found = region && hold(run, region);
	sim_unlock();
	return found;
}

static uint64_t kernel_malloc(struct ptx_launch *launch, uint64_t size)
{
	CUcontext ctx = ((struct run *)launch)->ctx;
	struct region *region;
	uint64_t address = 0;

	sim_lock();
	if (ctx->active && size <= instance.memory &&
	    ctx->heap_used + size <= ctx->limits[CU_LIMIT_MALLOC_HEAP_SIZE] &&
	    !region_new(ctx, REGION_HEAP, size, &region))
		address = region->range.address;
	sim_unlock();
	return address;
}

static bool kernel_free(struct ptx_launch *launch, uint64_t address)
{
	struct run *run = (struct run *)launch;
	struct region *region;
	bool valid;

	sim_lock();
	region = region_at(address);
	valid = region && region->type == REGION_HEAP && region->range.address == address;
	for (size_t i = run->nr_regions; valid && i--;) {
		if (run->regions[i] == region) {
			run->regions[i] = run->regions[--run->nr_regions];
			object_put(region);
		}
	}
	if (valid)
		object_destroy(region);
	sim_unlock();
	return valid;
}

static bool kernel_set_condition(struct ptx_launch *launch, uint64_t handle, uint32_t value)
{
	locked_result ret = lock_library();
	struct condition *condition = condition_find(((struct run *)launch)->conditions_of, handle);

	if (!ret && condition)
		condition->value = value;
	return !ret && condition;
}

static void kernel_print(struct ptx_launch *launch, const char *text)
{
	fputs(text, stdout);
	fflush(stdout);
}

/* Like the watchdog of a GPU that drives a display. The time counts from the first poll. */
static bool is_overdue(struct run *run)
{
	const char *text = getenv("MIG_SIM_KERNEL_TIMEOUT_MS");
	uint64_t limit;

	if (!text || !parse_number(text, UINT32_MAX, &limit))
		return false;
	run->started_ms = run->started_ms ?: monotonic_ms();
	return monotonic_ms() - run->started_ms >= limit;
}

static CUresult kernel_poll(struct ptx_launch *launch)
{
	struct run *run = (struct run *)launch;

	if (run->failure)
		sched_yield();
	locked_result ret = lock_library() ?: context_status(run->ctx);

	ret = ret ?: run->failure ? *run->failure : CUDA_SUCCESS;
	return ret ?: is_overdue(run) ? CUDA_ERROR_LAUNCH_TIMEOUT : CUDA_SUCCESS;
}

static CUresult run_blocks(struct run *run)
{
	CUresult ret = ptx_run(&run->launch);

	if (!ret && !run->regions)
		return CUDA_SUCCESS;
	sim_lock();
	if (run->launch.message[0])
		explain("%s", run->launch.message);
	for (size_t i = 0; i < run->nr_regions; i++)
		object_put(run->regions[i]);
	sim_unlock();
	free(run->regions);
	return ret;
}

static void note_failure(_Atomic CUresult *failure, CUresult ret)
{
	atomic_compare_exchange_strong(failure, &(CUresult){ CUDA_SUCCESS }, ret);
}

static void *run_one_block(void *run)
{
	note_failure(((struct run *)run)->failure, run_blocks(run));
	return NULL;
}

/* Each block has a thread. A grid's barrier is kept in a few words that the driver provides. */
static CUresult run_together(const struct run *model)
{
	const uint32_t *grid = model->launch.grid;
	uint32_t count = grid[0] * grid[1] * grid[2], started = 0;
	struct run *runs = calloc(count, sizeof(*runs));
	struct region *workspace = NULL;
	_Atomic CUresult failure;

	sim_lock();
	failure = runs ? region_new(NULL, REGION_MODULE, WORKSPACE_SIZE, &workspace) :
			 CUDA_ERROR_OUT_OF_MEMORY;
	sim_unlock();
	for (; workspace && !failure && started < count; started++) {
		runs[started] = *model;
		runs[started].failure = &failure;
		runs[started].launch.only_block = started + 1;
		runs[started].launch.workspace = workspace->range.address;
		if (pthread_create(&runs[started].thread, NULL, run_one_block, &runs[started])) {
			note_failure(&failure, CUDA_ERROR_LAUNCH_FAILED);
			break;
		}
	}
	while (started)
		pthread_join(runs[--started].thread, NULL);
	free(runs);
	sim_lock();
	object_destroy(workspace);
	sim_unlock();
	return failure;
}

CUresult run_kernel(CUcontext ctx, const struct operation *op)
{
	CUfunction function = (CUfunction)op->held[0];
	struct run run = {
		.ctx = ctx,
		.conditions_of = op->conditions_of,
		.launch = {
			.kernel = function->ptx,
			.params = op->bytes,
			.dynamic_shared = op->kernel.shared,
			.nr_sms = op->nr_sms ?: instance.nr_sms,
			.find = kernel_find,
			.find_image = kernel_find_image,
			.malloc = kernel_malloc,
			.free = kernel_free,
			.print = kernel_print,
			.set_condition = kernel_set_condition,
			.poll = kernel_poll,
		},
	};

	memcpy(run.launch.grid, op->kernel.grid, sizeof(run.launch.grid));
	memcpy(run.launch.block, op->kernel.block, sizeof(run.launch.block));
	return op->kernel.cooperative ? run_together(&run) : run_blocks(&run);
}
