// SPDX-License-Identifier: MIT
/* The calls from before cuLaunchKernel. */
#include "function.h"
#include "lock.h"

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: old_launch_set_block(&function->old, x, y, z);
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned int size)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: GIVE(&function->old.shared_size, size);
}

CUresult cuParamSetSize(CUfunction function, unsigned int size)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: old_launch_set_size(&function->old, size);
}

CUresult cuParamSetv(CUfunction function, int offset, void *bytes, unsigned int size)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: old_launch_set_param(&function->old, offset, bytes, size);
}

CUresult cuParamSeti(CUfunction function, int offset, unsigned int value)
{
	return cuParamSetv(function, offset, &value, sizeof(value));
}

CUresult cuParamSetf(CUfunction function, int offset, float value)
{
	return cuParamSetv(function, offset, &value, sizeof(value));
}

static CUresult take_settings(CUfunction function, struct old_launch *old)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: GIVE(old, function->old);
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
	struct old_launch old;

	return take_settings(function, &old) ?:
	       old_launch_run(&old, cuLaunchKernelEx, function, width, height, stream);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height)
{
	return cuLaunchGridAsync(function, width, height, NULL);
}

CUresult cuLaunch(CUfunction function)
{
	return cuLaunchGrid(function, 1, 1);
}
