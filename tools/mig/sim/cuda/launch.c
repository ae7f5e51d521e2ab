// SPDX-License-Identifier: MIT
/* Checks a launch when it is made. */
#include <string.h>

#include "device.h"
#include "function.h"
#include "kernel.h"
#include "launch.h"
#include "lock.h"
#include "object.h"
#include "occupancy.h"
#include "operation.h"
#include "queue.h"
#include "run.h"
#include "stream.h"

#define LAST_ATTRIBUTE CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT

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
	CUfunction named = p->func ?: (CUfunction)p->kern, function = named;
	CUresult ret = resolve_function(ctx, &function) ?:
		       require(!p->kernelParams || !p->extra || !*p->extra);
	struct operation *op;

	if (ret)
		return ret;
	op = operation_new(DO_KERNEL, function->ptx->params_size);
	if (!op)
		return CUDA_ERROR_OUT_OF_MEMORY;
	op->run = run_kernel;
	op->held[0] = object_get(function);
	op->held[1] = object_get(function->module);
	op->kernel = (typeof(op->kernel)){
		{ p->gridDimX, p->gridDimY, p->gridDimZ },
		{ p->blockDimX, p->blockDimY, p->blockDimZ },
		p->sharedMemBytes, false, named != function ? (CUkernel)named : NULL,
	};
	ret = p->kernelParams ? take_params(op, function->ptx, p->kernelParams) :
				take_buffer(op, p->extra);
	ret = ret ?: check_shape(function, op);
	if (ret)
		operation_free(op);
	return ret ?: GIVE(result, op);
}

/* All the blocks of a cooperative launch must fit on the GPU together. */
static bool fits_at_once(const struct operation *op)
{
	const uint32_t *grid = op->kernel.grid, *block = op->kernel.block;
	uint64_t room = blocks_per_sm((CUfunction)op->held[0],
				      (int)(block[0] * block[1] * block[2]), op->kernel.shared);

	return (uint64_t)grid[0] * grid[1] * grid[2] <=
	       room * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

static CUresult launch(const CUlaunchConfig *c, CUfunction function, void **kernel_params,
		       void **extra, bool cooperative)
{
	const CUDA_KERNEL_NODE_PARAMS params = {
		function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
		c->blockDimZ, c->sharedMemBytes, kernel_params, extra, NULL, NULL
	};
	CUstream stream = c->hStream;
	struct operation *op;
	locked_result ret = lock_stream(&stream) ?: prepare_kernel(stream->ctx, &params, &op);

	if (ret)
		return ret;
	op->kernel.cooperative = cooperative;
	if (!cooperative || fits_at_once(op))
		return stream_submit(stream, op);
	operation_free(op);
	return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared_size, CUstream stream,
			void **kernel_params, void **extra)
{
	return launch(&(CUlaunchConfig){
		grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_size, stream, NULL, 0,
	}, function, kernel_params, extra, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
				   unsigned int grid_z, unsigned int block_x, unsigned int block_y,
				   unsigned int block_z, unsigned int shared_size, CUstream stream,
				   void **kernel_params)
{
	return launch(&(CUlaunchConfig){
		grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_size, stream, NULL, 0,
	}, function, kernel_params, NULL, true);
}

/* A kernel that is allowed to start before the last one has ended need not. */
static bool changes_nothing(const CUlaunchAttribute *a)
{
	return a->id == CU_LAUNCH_ATTRIBUTE_IGNORE || a->id == CU_LAUNCH_ATTRIBUTE_PRIORITY ||
	       a->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **kernel_params,
			  void **extra)
{
	bool cooperative = false;

	if (!c || (c->numAttrs && !c->attrs))
		return CUDA_ERROR_INVALID_VALUE;
	for (const CUlaunchAttribute *a = c->attrs; a < c->attrs + c->numAttrs; a++) {
		if (a->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
			cooperative = a->value.cooperative;
		else if (!changes_nothing(a))
			return require(a->id <= LAST_ATTRIBUTE) ?: CUDA_ERROR_NOT_SUPPORTED;
	}
	return launch(c, function, kernel_params, extra, cooperative);
}
