/* SPDX-License-Identifier: MIT */
/* What the calls from before cuLaunchKernel keep with a function, for cuLaunchGrid to use. */
#pragma once

#include <string.h>

#include "cuda_api.h"

struct old_launch {
	unsigned int block[3], shared_size;
	size_t params_size;
	char params[4096];
};

static inline CUresult old_launch_set_block(struct old_launch *old, int x, int y, int z)
{
	if (x <= 0 || y <= 0 || z <= 0)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(old->block, (int[]){ x, y, z }, sizeof(old->block));
	return CUDA_SUCCESS;
}

static inline CUresult old_launch_set_size(struct old_launch *old, unsigned int size)
{
	if (size > sizeof(old->params))
		return CUDA_ERROR_INVALID_VALUE;
	old->params_size = size;
	return CUDA_SUCCESS;
}

static inline CUresult old_launch_set_param(struct old_launch *old, int offset, const void *bytes,
					    unsigned int size)
{
	if (offset < 0 || (size_t)offset + size > sizeof(old->params) || (size && !bytes))
		return CUDA_ERROR_INVALID_VALUE;
	if (size)
		memcpy(old->params + offset, bytes, size);
	return CUDA_SUCCESS;
}

/* @launch is the library's cuLaunchKernelEx. */
static inline CUresult old_launch_run(struct old_launch *old, cuLaunchKernelEx_fn *launch,
				      CUfunction function, int width, int height, CUstream stream)
{
	void *extra[] = {
		CU_LAUNCH_PARAM_BUFFER_POINTER, old->params, CU_LAUNCH_PARAM_BUFFER_SIZE,
		&old->params_size, CU_LAUNCH_PARAM_END,
	};

	return launch(&(CUlaunchConfig){
		width, height, 1, old->block[0], old->block[1], old->block[2], old->shared_size,
		stream, NULL, 0,
	}, function, NULL, extra);
}
