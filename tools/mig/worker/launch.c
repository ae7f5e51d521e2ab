// SPDX-License-Identifier: MIT
/* Functions, kernels and their launches. */
#include <string.h>
#include <sys/param.h>

#include "worker.h"

/* Gives @call each parameter's place, if it is not NULL. */
static CUresult read_params(struct handle *code, struct call *call)
{
	size_t offset, size, end = 0;
	CUresult ret;

	for (size_t i = 0; i <= PROTO_MAX_PARAM_BYTES; i++) {
		if (code->object.kind == OBJECT_KERNEL)
			ret = driver.cuKernelGetParamInfo(code->real, i, &offset, &size);
		else
			ret = driver.cuFuncGetParamInfo(code->real, i, &offset, &size);
		if (ret == CUDA_ERROR_INVALID_VALUE)
			break;
		if (ret)
			return ret;
		end = MAX(end, offset + size);
		if (call)
			*(struct proto_param *)call_give(call, sizeof(struct proto_param)) =
				(struct proto_param){ offset, size };
	}
	if (end > PROTO_MAX_PARAM_BYTES)
		return CUDA_ERROR_NOT_SUPPORTED;
	code->params_size = end;
	code->params_known = true;
	return CUDA_SUCCESS;
}

CUresult serve_function_params(struct call *call)
{
	return read_params(call->handle[0], call);
}

CUresult serve_function_name(struct call *call)
{
	struct handle *code = call->handle[0];
	const char *name;
	CUresult ret;

	if (code->object.kind == OBJECT_KERNEL)
		ret = driver.cuKernelGetName(&name, code->real);
	else
		ret = driver.cuFuncGetName(&name, code->real);
	if (!ret)
		call_give_text(call, name);
	return ret;
}

CUresult serve_cuFuncGetModule(struct call *call)
{
	struct handle *function = call->handle[1], *root = handle_root(function);
	CUmodule module;
	CUresult ret = driver.cuFuncGetModule(&module, function->real);

	if (ret)
		return ret;
	if (root->object.kind == OBJECT_LIBRARY)
		call->made = handle_get(OBJECT_MODULE, module, 0, context_of(function), root);
	else
		call->made = root;
	return CUDA_SUCCESS;
}

CUresult serve_best_block_size(struct call *call)
{
	const uintptr_t *arg = call->arg;

	return driver.cuOccupancyMaxPotentialBlockSizeWithFlags((int *)arg[0], (int *)arg[1],
								(CUfunction)arg[2], NULL, arg[3],
								(int)arg[4], arg[5]);
}

CUresult launch_describe(struct call *call, struct handle *code, struct launch *launch)
{
	const struct proto_launch *wire = call_take(call, sizeof(*wire));
	CUresult ret = code->params_known ? CUDA_SUCCESS : read_params(code, NULL);
	CUlaunchAttribute *attributes;

	if (ret)
		return ret;
	if (!wire || wire->nr_attributes > PROTO_MAX_ATTRIBUTES)
		return CUDA_ERROR_INVALID_VALUE;
	attributes = call_take(call, wire->nr_attributes * sizeof(*attributes));
	if (!attributes || call->payload_size != code->params_size)
		return CUDA_ERROR_INVALID_VALUE;
	for (uint32_t i = 0; i < wire->nr_attributes; i++) {
		if (!launch_attribute_is_plain(attributes[i].id))
			return CUDA_ERROR_NOT_SUPPORTED;
	}
	*launch = (struct launch){
		.config = {
			wire->grid[0], wire->grid[1], wire->grid[2],
			wire->block[0], wire->block[1], wire->block[2],
			wire->shared_size, NULL, attributes, wire->nr_attributes,
		},
		.params_size = code->params_size,
		.buffer = {
			CU_LAUNCH_PARAM_BUFFER_POINTER, call->payload,
			CU_LAUNCH_PARAM_BUFFER_SIZE, &launch->params_size,
			CU_LAUNCH_PARAM_END,
		},
		.extra = code->params_size ? launch->buffer : NULL,
	};
	return CUDA_SUCCESS;
}

static CUresult run_launch(const struct launch *launch, CUfunction function)
{
	const CUlaunchConfig *c = &launch->config;

	if (c->numAttrs)
		return driver.cuLaunchKernelEx(c, function, NULL, launch->extra);
	return driver.cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
				     c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream,
				     NULL, launch->extra);
}

CUresult serve_launch(struct call *call)
{
	struct handle *code = call->handle[0];
	struct launch launch;
	CUresult ret = launch_describe(call, code, &launch);

	if (ret)
		return ret;
	launch.config.hStream = (CUstream)call->arg[1];
	ret = run_launch(&launch, code->real);
	if (!ret)
		stream_account(call->handle[1], code, 1, 0);
	return ret;
}
