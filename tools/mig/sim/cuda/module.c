// SPDX-License-Identifier: MIT
/* Modules. */
#include <stdlib.h>

#include "capture.h"
#include "current.h"
#include "function.h"
#include "image.h"
#include "instance.h"
#include "lock.h"
#include "memory.h"
#include "module.h"
#include "object.h"
#include "queue.h"

static void module_destroy(void *module)
{
	object_destroy(((CUmodule)module)->data);
}

static void module_release(void *object)
{
	CUmodule module = object;

	object_put(module->data);
	ptx_free(module->ptx);
	free(module->text);
}

CUresult module_new(CUcontext ctx, const char *text, const struct jit_options *options,
		    CUmodule *result)
{
	CUmodule module = object_new(KIND_MODULE, sizeof(*module), ctx);
	struct ptx_range range = {};
	CUresult ret;

	if (!module)
		return CUDA_ERROR_OUT_OF_MEMORY;
	module->object.destroy = module_destroy;
	module->object.release = module_release;
	module->ctx = ctx;
	ret = instance_check() ?: jit_compile(text, false, options, &module->ptx);
	if (!ret && ptx_data_size(module->ptx))
		ret = region_new(ctx, REGION_MODULE, ptx_data_size(module->ptx), &module->data);
	if (ret) {
		object_destroy(module);
		return ret;
	}
	if (object_get(module->data))
		range = module->data->range;
	ptx_place(module->ptx, range.address, range.data);
	return GIVE(result, module);
}

static CUresult load(CUmodule *module, const void *image, size_t size, struct jit_options options)
{
	locked_result ret = lock_context() ?: require(module);
	char *text = NULL;

	ret = ret ?: image_to_ptx(image, size, &options, &text);
	ret = ret ?: module_new(current_context(), text, &options, module);
	if (ret)
		free(text);
	else
		(*module)->text = text;
	return ret;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int nr_options,
			    CUjit_option *options, void **option_values)
{
	return load(module, image, SIZE_MAX,
		    (struct jit_options){ nr_options, options, option_values });
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fat_cubin)
{
	return cuModuleLoadData(module, fat_cubin);
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
	char *image;
	size_t size;
	CUresult ret = image_read(path, &image, &size);

	ret = ret ?: load(module, image, size, (struct jit_options){});
	free(image);
	return ret;
}

CUresult cuModuleUnload(CUmodule module)
{
	locked_result ret = lock_handle(module, KIND_MODULE) ?: refuse_unsafe();

	if (ret || module->library)
		return ret ?: CUDA_ERROR_NOT_PERMITTED;
	object_get(module);
	queue_wait_context(module->ctx);
	object_destroy(module);
	object_put(module);
	return CUDA_SUCCESS;
}

CUresult module_function(CUmodule module, const char *name, CUfunction *result)
{
	const struct ptx_function *ptx = name ? ptx_find_kernel(module->ptx, name) : NULL;
	CUfunction function = NULL;
	CUresult ret;

	if (!ptx)
		return require(name && *name) ?: CUDA_ERROR_NOT_FOUND;
	while ((function = next_child(module, KIND_FUNCTION, function)))
		if (function->ptx == ptx)
			return GIVE(result, function);
	ret = function_compile(module->ptx, ptx);
	if (ret)
		return ret;
	function = object_new(KIND_FUNCTION, sizeof(*function), module);
	if (!function)
		return CUDA_ERROR_OUT_OF_MEMORY;
	function->module = module;
	function_init(function, ptx);
	return GIVE(result, function);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	locked_result ret = lock_handle(module, KIND_MODULE) ?: context_status(module->ctx);

	return ret ?: module_function(module, name, function);
}

CUresult cuModuleGetFunctionCount(unsigned int *count, CUmodule module)
{
	locked_result ret = lock_handle(module, KIND_MODULE);

	return ret ?: GIVE(count, ptx_count_kernels(module->ptx));
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned int count, CUmodule module)
{
	locked_result ret = lock_handle(module, KIND_MODULE) ?: require(functions);
	const struct ptx_function *ptx;
	uint32_t cursor = 0;

	while (!ret && count-- && (ptx = ptx_next_kernel(module->ptx, &cursor)))
		ret = module_function(module, ptx->name, functions++);
	return ret;
}

CUresult module_global(CUmodule module, const char *name, CUdeviceptr *address, size_t *size)
{
	const struct ptx_span *span = name ? ptx_find_variable(module->ptx, name) : NULL;

	if (!span || !module->data)
		return require(name && !ptx_find_kernel(module->ptx, name) &&
			       !ptx_find_reference(module->ptx, name, false) &&
			       !ptx_find_reference(module->ptx, name, true)) ?:
		       CUDA_ERROR_NOT_FOUND;
	if (address)
		*address = module->data->range.address + span->offset;
	if (size)
		*size = span->size;
	return require(address || size);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
			      const char *name)
{
	locked_result ret = lock_handle(module, KIND_MODULE) ?: context_status(module->ctx);

	return ret ?: module_global(module, name, address, bytes);
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
	locked_result ret = lock_library();

	return ret ?: GIVE(mode, CU_MODULE_LAZY_LOADING);
}
