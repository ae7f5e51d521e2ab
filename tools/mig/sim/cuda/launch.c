// SPDX-License-Identifier: MIT
/* Checks a launch when it is made, and hands it to the interpreter when its turn comes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

#define LAST_ATTRIBUTE CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT

struct run {
	struct ptx_launch launch;
	CUcontext ctx;
	uint64_t started_ms;
	/* What the kernel has touched, held so that no other thread can unmap it. */
	struct region **regions;
	size_t nr_regions;
};

static CUresult check_shape(CUfunction function, const struct operation *op)
{
	const uint32_t *grid = op->kernel.grid, *block = op->kernel.block;
	const uint32_t *required = function->ptx->required_block;

	for (int i = 0; i < 3; i++) {
		uint32_t max_grid = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i);
		uint32_t max_block = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i);

		if (!grid[i] || grid[i] > max_grid || !block[i] || block[i] > max_block ||
		    (required[i] && block[i] != required[i]))
			return CUDA_ERROR_INVALID_VALUE;
	}
	return require(block[0] * block[1] * block[2] <= function->ptx->max_threads &&
		       (long)op->kernel.shared <= function->max_dynamic_shared);
}

static CUresult take_buffer(struct operation *op, void **extra)
{
	const size_t *size = NULL;
	const void *buffer = NULL;

	for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			buffer = extra[1];
		else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			size = extra[1];
		else
			return CUDA_ERROR_INVALID_VALUE;
	}
	if (!buffer || !size || !*size)
		return require(!op->size);
	if (*size > op->size)
		return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	memset(mempcpy(op->bytes, buffer, *size), 0, op->size - *size);
	return CUDA_SUCCESS;
}

static CUresult take_params(struct operation *op, const struct ptx_function *ptx, void **params)
{
	memset(op->bytes, 0, op->size);
	for (uint32_t i = 0; i < ptx->nr_params; i++) {
		if (!params[i])
			return CUDA_ERROR_INVALID_VALUE;
		memcpy(op->bytes + ptx->params[i].offset, params[i], ptx->params[i].size);
	}
	return CUDA_SUCCESS;
}

CUresult prepare_kernel(CUcontext ctx, const CUDA_KERNEL_NODE_PARAMS *p, struct operation **result)
{
	CUfunction function = p->func ?: (CUfunction)p->kern;
	CUresult ret = resolve_function(ctx, &function) ?:
		       require(!p->kernelParams || !p->extra || !*p->extra);
	struct operation *op;

	if (ret)
		return ret;
	op = operation_new(DO_KERNEL, function->ptx->params_size);
	if (!op)
		return CUDA_ERROR_OUT_OF_MEMORY;
	op->held[0] = object_get(function);
	op->held[1] = object_get(function->module);
	op->kernel = (typeof(op->kernel)){
		{ p->gridDimX, p->gridDimY, p->gridDimZ },
		{ p->blockDimX, p->blockDimY, p->blockDimZ },
		p->sharedMemBytes,
	};
	ret = p->kernelParams ? take_params(op, function->ptx, p->kernelParams) :
				take_buffer(op, p->extra);
	ret = ret ?: check_shape(function, op);
	if (ret)
		operation_free(op);
	return ret ?: GIVE(result, op);
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared_mem_bytes, CUstream stream,
			void **kernel_params, void **extra)
{
	const CUDA_KERNEL_NODE_PARAMS params = {
		function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_mem_bytes,
		kernel_params, extra, NULL, NULL
	};
	struct operation *op;
	locked_result ret = lock_stream(&stream) ?: prepare_kernel(stream->ctx, &params, &op);

	return ret ?: stream_submit(stream, op);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **kernel_params,
			  void **extra)
{
	if (!c || (c->numAttrs && !c->attrs))
		return CUDA_ERROR_INVALID_VALUE;
	for (const CUlaunchAttribute *a = c->attrs; a < c->attrs + c->numAttrs; a++)
		if (a->id != CU_LAUNCH_ATTRIBUTE_IGNORE && a->id != CU_LAUNCH_ATTRIBUTE_PRIORITY &&
		    (a->id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE || a->value.cooperative))
			return require(a->id <= LAST_ATTRIBUTE) ?: CUDA_ERROR_NOT_SUPPORTED;
	return cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
			      c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream,
			      kernel_params, extra);
}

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
	found = region && (region->ctx == run->ctx || region_is_host(region)) && hold(run, region);
	if (found)
		*range = region->range;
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
	locked_result ret = lock_library() ?: context_status(run->ctx);

	return ret ?: is_overdue(run) ? CUDA_ERROR_LAUNCH_TIMEOUT : CUDA_SUCCESS;
}

CUresult run_kernel(CUcontext ctx, const struct operation *op)
{
	CUfunction function = (CUfunction)op->held[0];
	struct run run = {
		.ctx = ctx,
		.launch = {
			.module = function->module->ptx,
			.kernel = function->ptx,
			.params = op->bytes,
			.dynamic_shared = op->kernel.shared,
			.nr_sms = instance.nr_sms,
			.find = kernel_find,
			.malloc = kernel_malloc,
			.free = kernel_free,
			.print = kernel_print,
			.poll = kernel_poll,
		},
	};
	CUresult ret;

	memcpy(run.launch.grid, op->kernel.grid, sizeof(run.launch.grid));
	memcpy(run.launch.block, op->kernel.block, sizeof(run.launch.block));
	ret = ptx_run(&run.launch);
	if (!ret && !run.regions)
		return CUDA_SUCCESS;

	sim_lock();
	if (run.launch.message[0])
		explain("%s", run.launch.message);
	for (size_t i = 0; i < run.nr_regions; i++)
		object_put(run.regions[i]);
	sim_unlock();
	free(run.regions);
	return ret;
}
