// SPDX-License-Identifier: MIT
/* A handle's settings stay here, and each routine takes them along. */
#include "hooks.h"

cublasStatus_t blas_create(cublasHandle_t *handle)
{
	return remote_create(&cublasCreate_v2_call, handle, sizeof(**handle), 0);
}

cublasStatus_t blas_destroy(cublasHandle_t handle)
{
	return handle ? remote_destroy(&cublasDestroy_v2_call, &handle->remote) :
			CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t set_workspace(cublasHandle_t handle, void *workspace, size_t size)
{
	if (!handle)
		return CUBLAS_STATUS_NOT_INITIALIZED;
	handle->workspace = size ? workspace : NULL;
	handle->workspace_size = workspace ? size : 0;
	handle->modes.has_workspace = true;
	return CUBLAS_STATUS_SUCCESS;
}

/* This brings back the library's own workspace, even if the stream is the same. */
cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream)
{
	cublasStatus_t status = set_workspace(handle, NULL, 0);

	if (status)
		return status;
	handle->stream = stream;
	handle->modes.has_workspace = false;
	return CUBLAS_STATUS_SUCCESS;
}

bool math_mode_exists(cublasMath_t mode)
{
	mode &= ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
	return BLAS_MAJOR == 12 ? mode <= CUBLAS_FP32_EMULATED_BF16X9_MATH :
				  mode < CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
}

bool sm_count_fits(int count)
{
	int all = 0;

	if (count > 0)
		cuDeviceGetAttribute(&all, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
				     context_device());
	return count >= 0 && count <= all;
}

cublasStatus_t routine_send(const struct call_info *call, void *untyped)
{
	struct cublas_routine_args *args = untyped;
	cublasHandle_t handle = args->handle;
	cublasStatus_t status;

	if (!handle)
		return CUBLAS_STATUS_NOT_INITIALIZED;
	args->handle = handle->remote.id;
	args->stream = handle->stream;
	args->on_device = handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
	args->workspace = handle->workspace;
	args->workspace_size = handle->workspace_size;
	args->modes = &handle->modes;
	status = run_work(&(struct request){ call, args }, 0);
	/* MIG_TRACE shows the program's. */
	args->handle = handle;
	return status;
}
