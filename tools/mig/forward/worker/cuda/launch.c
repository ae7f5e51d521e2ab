// SPDX-License-Identifier: MIT
/* Functions, kernels and their launches. */
#include <string.h>
#include <sys/param.h>

#include "forward/worker/worker.h"

static CUresult read_param(const struct handle *code, size_t index, size_t *offset, size_t *size)
{
	if (code->object.kind == OBJECT_KERNEL)
		return driver.cuKernelGetParamInfo(code->real, index, offset, size);
	return driver.cuFuncGetParamInfo(code->real, index, offset, size);
}

/* Gives @call each parameter's place, if it is not NULL. */
static CUresult read_params(struct handle *code, struct call *call)
{
	size_t offset, size, end = 0;
	CUresult ret;

	for (size_t i = 0; i <= PROTO_MAX_PARAM_BYTES; i++) {
		/* The first may load the code, which waits for the context's streams. */
		ret = SELDOM_BLOCKING(read_param(code, i, &offset, &size));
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
	/* A launch needs no current context if its stream has one, but this question does. */
	struct handle *context = call->context ?: context_of(call->handle[0]) ?: context_any();

	handle_hold(call, context);
	context_switch(context);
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

	return BLOCKING(driver.cuOccupancyMaxPotentialBlockSizeWithFlags((int *)arg[0],
			(int *)arg[1], (CUfunction)arg[2], NULL, arg[3], (int)arg[4], arg[5]));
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
	ret = SELDOM_BLOCKING(run_launch(&launch, code->real));
	if (!ret)
		stream_account(call->handle[1], code, 1, 0);
	return ret;
}

/* A captured launch is checked like any other, and does not run. */
static CUresult launch_into_capture(struct launch *launch, CUfunction function)
{
	CUresult ret = CUDA_SUCCESS;
	CUgraph graph = NULL;
	CUstream stream;

	if (driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))
		return ret;
	launch->config.hStream = stream;
	if (!driver.cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED)) {
		ret = run_launch(launch, function);
		driver.cuStreamEndCapture(stream, &graph);
	}
	if (graph)
		driver.cuGraphDestroy(graph);
	driver.cuStreamDestroy_v2(stream);
	return ret == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED ? CUDA_SUCCESS : ret;
}

CUresult launch_rehearse(const struct call *call)
{
	/* Describing a launch uses up its payload. */
	struct call copy = *call;
	struct launch launch;

	context_switch(queue_context(call->queue));
	return launch_describe(&copy, call->handle[0], &launch) ?:
	       SELDOM_BLOCKING(launch_into_capture(&launch, call->handle[0]->real));
}

bool job_needs_old_tuning(const struct call *job, const struct call *call)
{
	bool of_kernel = call->number == CALL_cuKernelSetAttribute;
	CUfunction_attribute attribute = call->arg[of_kernel ? 0 : 1];
	const struct proto_launch *wire = (const struct proto_launch *)job->payload;
	int value = (int)call->arg[of_kernel ? 1 : 2];

	if (job->number != CALL_launch ||
	    handle_root(job->handle[0]) != handle_root(call->handle[of_kernel ? 2 : 0]))
		return false;
	/* Programs set these two before each launch. One is a hint, and the other a limit. */
	if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
		return false;
	return attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
	       job->state != JOB_PARKED || job->payload_size < sizeof(*wire) ||
	       (int64_t)wire->shared_size > value;
}
