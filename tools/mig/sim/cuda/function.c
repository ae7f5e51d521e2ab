// SPDX-License-Identifier: MIT
/* A function's attributes. */
#include "device.h"
#include "function.h"
#include "instance.h"
#include "lock.h"
#include "object.h"

#define F(name)		CU_FUNC_ATTRIBUTE_##name
#define DEVICE(name)	device_attribute(CU_DEVICE_ATTRIBUTE_##name)

/* No registers are allocated here, so report as many as never limit a block. */
#define NR_REGISTERS	32

CUresult function_compile(struct ptx_module *module, const struct ptx_function *ptx)
{
	char message[PTX_MESSAGE_SIZE];
	CUresult ret = ptx_compile(module, ptx, message);

	if (ret) {
		explain("%s, in kernel %s", message, ptx->name);
	} else if (ptx->shared_size > DEFAULT_SHARED) {
		explain("kernel %s declares over %d bytes of shared memory", ptx->name,
			DEFAULT_SHARED);
		ret = CUDA_ERROR_INVALID_PTX;
	}
	return ret;
}

void function_init(CUfunction function, const struct ptx_function *ptx)
{
	function->ptx = ptx;
	function->max_dynamic_shared = DEFAULT_SHARED - (int)ptx->shared_size;
	function->carveout = -1;
}

CUresult function_attribute(CUfunction function, CUfunction_attribute attribute, int *value)
{
	const struct ptx_function *ptx = function->ptx;
	const uint32_t values[F(MAX)] = {
		[F(MAX_THREADS_PER_BLOCK)] = ptx->max_threads,
		[F(SHARED_SIZE_BYTES)] = ptx->shared_size,
		[F(LOCAL_SIZE_BYTES)] = ptx->frame_size - ptx->params_size,
		[F(NUM_REGS)] = NR_REGISTERS,
		[F(PTX_VERSION)] = ptx->target,
		[F(BINARY_VERSION)] = instance.major * 10 + instance.minor,
		[F(MAX_DYNAMIC_SHARED_SIZE_BYTES)] = function->max_dynamic_shared,
		[F(PREFERRED_SHARED_MEMORY_CARVEOUT)] = function->carveout,
	};

	return require(attribute < F(MAX)) ?: GIVE(value, (int)values[attribute]);
}

CUresult function_set(CUfunction function, CUfunction_attribute attribute, int value)
{
	int room = DEVICE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - (int)function->ptx->shared_size;

	if (attribute == F(MAX_DYNAMIC_SHARED_SIZE_BYTES) && value >= 0 && value <= room)
		function->max_dynamic_shared = value;
	else if (attribute == F(PREFERRED_SHARED_MEMORY_CARVEOUT) && value >= -1 && value <= 100)
		function->carveout = value;
	else
		return CUDA_ERROR_INVALID_VALUE;
	function->has_own_settings = true;
	return CUDA_SUCCESS;
}

CUresult function_param(CUfunction function, size_t index, size_t *offset, size_t *size)
{
	if (index >= function->ptx->nr_params)
		return CUDA_ERROR_INVALID_VALUE;
	if (size)
		*size = function->ptx->params[index].size;
	return GIVE(offset, function->ptx->params[index].offset);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: function_attribute(function, attribute, value);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: function_set(function, attribute, value);
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: require(config <= CU_FUNC_CACHE_PREFER_EQUAL);
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig config)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: require(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
}

/* A function is compiled when its handle is made. */
CUresult cuFuncLoad(CUfunction function)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret;
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
	return cuFuncLoad(function) ?: GIVE(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: GIVE(module, function->module);
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return require(function) ?: ret ?: GIVE(name, function->ptx->name);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t param_index, size_t *param_offset,
			    size_t *param_size)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: function_param(function, param_index, param_offset, param_size);
}
