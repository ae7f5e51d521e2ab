// SPDX-License-Identifier: MIT
/* Libraries and their kernels, which become a module and its functions in each context. */
#include <stdlib.h>

#include "capture.h"
#include "current.h"
#include "function.h"
#include "image.h"
#include "kernel.h"
#include "lock.h"
#include "module.h"
#include "object.h"
#include "queue.h"

struct CUlib_st {
	struct object object;
	char *text;
	/* Never run: it describes the kernels. */
	struct ptx_module *ptx;
};

struct CUkern_st {
	/* With no module. */
	struct CUfunc_st function;
};

/* A child of a library, which holds the library's module in one context. */
struct loaded {
	struct object object;
	CUmodule module;
};

static void library_release(void *object)
{
	CUlibrary library = object;

	free(library->text);
	ptx_free(library->ptx);
}

static void loaded_destroy(void *object)
{
	struct loaded *loaded = object;

	object_destroy(loaded->module);
	object_put(loaded->module);
}

static CUresult module_in(CUlibrary library, CUcontext ctx, CUmodule *module)
{
	CUresult ret = context_status(ctx);
	struct loaded *loaded = NULL;

	if (ret)
		return ret;
	while ((loaded = next_child(library, KIND_LOADED, loaded)))
		if (loaded->module->ctx == ctx && !loaded->module->object.destroyed)
			return GIVE(module, loaded->module);
	loaded = object_new(KIND_LOADED, sizeof(*loaded), library);
	if (!loaded)
		return CUDA_ERROR_OUT_OF_MEMORY;
	ret = module_new(ctx, library->text, &(struct jit_options){}, &loaded->module);
	if (ret) {
		object_destroy(loaded);
		return ret;
	}
	object_get(loaded->module);
	loaded->module->library = library;
	loaded->object.destroy = loaded_destroy;
	return GIVE(module, loaded->module);
}

CUresult resolve_function(CUcontext ctx, CUfunction *function)
{
	CUfunction kernel = *function;
	CUmodule module;
	CUresult ret;

	if (object_is(kernel, KIND_FUNCTION) && kernel->module->ctx == ctx)
		return CUDA_SUCCESS;
	if (!object_is(kernel, KIND_KERNEL))
		return CUDA_ERROR_INVALID_HANDLE;
	ret = module_in((CUlibrary)kernel->object.parent, ctx, &module);
	ret = ret ?: module_function(module, kernel->ptx->name, function);
	/* What is set on the function itself wins over what is set on its kernel. */
	if (!ret && !(*function)->has_own_settings) {
		(*function)->max_dynamic_shared = kernel->max_dynamic_shared;
		(*function)->carveout = kernel->carveout;
	}
	return ret;
}

static CUresult load(CUlibrary *result, const void *image, size_t size, struct jit_options options)
{
	locked_result ret = lock_library() ?: require(result);
	CUlibrary library;

	if (ret)
		return ret;
	library = object_new(KIND_LIBRARY, sizeof(*library), NULL);
	if (!library)
		return CUDA_ERROR_OUT_OF_MEMORY;
	library->object.release = library_release;
	ret = image_to_ptx(image, size, &options, &library->text);
	ret = ret ?: jit_compile(library->text, false, &options, &library->ptx);
	if (ret)
		object_destroy(library);
	return ret ?: GIVE(result, library);
}

static CUresult check_options(const CUlibraryOption *options, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		if (!options || options[i] >= CU_LIBRARY_NUM_OPTIONS)
			return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *names, void **values,
			   unsigned int count, CUlibraryOption *library_options,
			   void **library_option_values, unsigned int nr_library_options)
{
	return check_options(library_options, nr_library_options) ?:
	       load(library, code, SIZE_MAX, (struct jit_options){ count, names, values });
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *file_name, CUjit_option *names,
			       void **values, unsigned int count, CUlibraryOption *library_options,
			       void **library_option_values, unsigned int nr_library_options)
{
	char *image;
	size_t size;
	CUresult ret = image_read(file_name, &image, &size);

	ret = ret ?: check_options(library_options, nr_library_options) ?:
	      load(library, image, size, (struct jit_options){ count, names, values });
	free(image);
	return ret;
}

CUresult cuLibraryUnload(CUlibrary library)
{
	locked_result ret = lock_handle(library, KIND_LIBRARY) ?: refuse_unsafe();

	if (ret)
		return ret;
	object_get(library);
	queue_wait_context(NULL);
	object_destroy(library);
	object_put(library);
	return CUDA_SUCCESS;
}

static CUresult library_kernel(CUkernel *result, CUlibrary library, const struct ptx_function *ptx)
{
	CUkernel kernel = NULL;
	CUresult ret;

	if (!ptx)
		return CUDA_ERROR_NOT_FOUND;
	while ((kernel = next_child(library, KIND_KERNEL, kernel)))
		if (kernel->function.ptx == ptx)
			return GIVE(result, kernel);
	ret = function_compile(library->ptx, ptx);
	if (ret)
		return ret;
	kernel = object_new(KIND_KERNEL, sizeof(*kernel), library);
	if (!kernel)
		return CUDA_ERROR_OUT_OF_MEMORY;
	function_init(&kernel->function, ptx);
	return GIVE(result, kernel);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
	locked_result ret = lock_handle(library, KIND_LIBRARY) ?: require(name);

	return ret ?: library_kernel(kernel, library, ptx_find_kernel(library->ptx, name));
}

CUresult cuLibraryGetKernelCount(unsigned int *count, CUlibrary library)
{
	locked_result ret = lock_handle(library, KIND_LIBRARY);

	return ret ?: GIVE(count, ptx_count_kernels(library->ptx));
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned int count, CUlibrary library)
{
	locked_result ret = lock_handle(library, KIND_LIBRARY) ?: require(kernels);
	const struct ptx_function *ptx;
	uint32_t cursor = 0;

	while (!ret && count-- && (ptx = ptx_next_kernel(library->ptx, &cursor)))
		ret = library_kernel(kernels++, library, ptx);
	return ret;
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
	locked_result ret = lock_handle(kernel, KIND_KERNEL);

	return require(kernel) ?: ret ?: GIVE(library, (CUlibrary)kernel->function.object.parent);
}

CUresult cuLibraryGetModule(CUmodule *mod, CUlibrary library)
{
	locked_result ret = lock_handle(library, KIND_LIBRARY);

	return ret ?: module_in(library, current_context(), mod);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary library,
			    const char *name)
{
	locked_result ret = lock_handle(library, KIND_LIBRARY);
	CUmodule module;

	ret = ret ?: module_in(library, current_context(), &module);
	return ret ?: module_global(module, name, address, bytes);
}

CUresult cuKernelGetFunction(CUfunction *func, CUkernel kernel)
{
	locked_result ret = lock_handle(kernel, KIND_KERNEL);
	CUfunction function = (CUfunction)kernel;

	ret = ret ?: resolve_function(current_context(), &function);
	return ret ?: GIVE(func, function);
}

static CUresult lock_kernel(CUkernel kernel, CUdevice device)
{
	return lock_handle(kernel, KIND_KERNEL) ?: (device ? CUDA_ERROR_INVALID_DEVICE :
							     CUDA_SUCCESS);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
			      CUdevice device)
{
	locked_result ret = lock_kernel(kernel, device);

	return ret ?: function_attribute(&kernel->function, attribute, value);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int val, CUkernel kernel,
			      CUdevice device)
{
	locked_result ret = lock_kernel(kernel, device);
	struct loaded *loaded = NULL;

	ret = ret ?: function_set(&kernel->function, attribute, val);
	/* Passes it on to the functions that have been handed out. */
	while (!ret && (loaded = next_child(kernel->function.object.parent, KIND_LOADED, loaded)))
		if (!loaded->module->object.destroyed)
			ret = resolve_function(loaded->module->ctx,
					       &(CUfunction){ &kernel->function });
	return ret;
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
	locked_result ret = lock_kernel(kernel, device);

	return ret ?: require(config <= CU_FUNC_CACHE_PREFER_EQUAL);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
	locked_result ret = lock_handle(kernel, KIND_KERNEL);

	return require(kernel) ?: ret ?: GIVE(name, kernel->function.ptx->name);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t param_index, size_t *param_offset,
			      size_t *param_size)
{
	locked_result ret = lock_handle(kernel, KIND_KERNEL);

	ret = require(kernel) ?: ret ?: context_status(current_context());
	return ret ?: function_param(&kernel->function, param_index, param_offset, param_size);
}

static CUresult count_params(void *code, enum kind kind, size_t *count)
{
	CUresult ret = require(code && count);
	size_t offset, found = 0;

	while (!ret) {
		ret = kind == KIND_KERNEL ? cuKernelGetParamInfo(code, found, &offset, NULL) :
					    cuFuncGetParamInfo(code, found, &offset, NULL);
		found += !ret;
	}
	return ret == CUDA_ERROR_INVALID_VALUE && code ? GIVE(count, found) : ret;
}

CUresult cuFuncGetParamCount(CUfunction function, size_t *count)
{
	return count_params(function, KIND_FUNCTION, count);
}

CUresult cuKernelGetParamCount(CUkernel kernel, size_t *count)
{
	return count_params(kernel, KIND_KERNEL, count);
}
