// SPDX-License-Identifier: MIT
/* Functions, kernels and their launches. */
#include <string.h>
#include <sys/param.h>

#include "capture.h"
#include "context.h"
#include "forward/wire/payload.h"
#include "forward/worker/core/channel.h"
#include "hooks.h"
#include "launch.h"

/* A function or a kernel. */
struct code {
	struct handle handle;
	bool params_known;
	uint32_t params_size;
};

const struct handle_ops code_ops = { .size = sizeof(struct code) };

static CUresult read_param(const struct handle *code, size_t index, size_t *offset, size_t *size)
{
	if (code->object.kind == KIND_KERNEL)
		return driver.cuKernelGetParamInfo(code->real, index, offset, size);
	return driver.cuFuncGetParamInfo(code->real, index, offset, size);
}

/* Gives @command each parameter's place, if it is not NULL. */
static CUresult read_params(struct handle *code, struct command *command)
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
		if (command)
			*(struct proto_param *)command_give(command, sizeof(struct proto_param)) =
				(struct proto_param){ offset, size };
	}
	if (end > PROTO_MAX_PARAM_BYTES)
		return CUDA_ERROR_NOT_SUPPORTED;
	((struct code *)code)->params_size = end;
	((struct code *)code)->params_known = true;
	return CUDA_SUCCESS;
}

CUresult launch_give_params(struct command *command, struct handle *code, void **params,
			    void **extra)
{
	const char *buffer = NULL;
	size_t offset, size, end = 0;
	char *bytes;

	for (; !params && extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
		buffer = extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ? extra[1] : buffer;
	for (size_t i = 0; i < PROTO_MAX_PARAM_BYTES && !read_param(code, i, &offset, &size); i++)
		end = MAX(end, offset + size);
	if (end > PROTO_MAX_PARAM_BYTES)
		return CUDA_ERROR_NOT_SUPPORTED;
	bytes = command_give(command, end);
	for (size_t i = 0; (params || buffer) && !read_param(code, i, &offset, &size); i++)
		memcpy(bytes + offset, params ? params[i] : buffer + offset, size);
	return CUDA_SUCCESS;
}

CUresult function_params(struct command *command, struct handle *code)
{
	/* A launch needs no current context if its stream has one, but this question does. */
	struct handle *context = command->context ?: command->home ?: context_any();

	command_hold(command, context);
	context_switch(context);
	/* Otherwise the launch would place the library's variables, and launches are not logged. */
	if (channel.movable && code->object.kind == KIND_KERNEL)
		BLOCKING(driver.cuKernelGetFunction(&(CUfunction){ NULL }, code->real));
	return read_params(code, command);
}

CUresult function_name(struct command *command, struct handle *code)
{
	const char *name;
	CUresult ret = code->object.kind == KIND_KERNEL ?
			       driver.cuKernelGetName(&name, code->real) :
			       driver.cuFuncGetName(&name, code->real);

	if (!ret)
		command_give_copy(command, name, strlen(name) + 1);
	return ret;
}

CUresult function_module(struct command *command, CUmodule *module, struct handle *function)
{
	struct handle *root = handle_root(function);
	CUresult ret = driver.cuFuncGetModule(module, function->real);

	if (!ret)
		command->created = root->object.kind == KIND_MODULE ? root :
				   handle_get(KIND_MODULE, *module, 0, context_of(function), root);
	return ret;
}

static CUlaunchConfig config_of(const struct proto_launch *shape,
				const CUlaunchAttribute *attributes)
{
	return (CUlaunchConfig){
		shape->grid[0], shape->grid[1], shape->grid[2],
		shape->block[0], shape->block[1], shape->block[2],
		shape->shared_size, NULL, (void *)attributes, shape->nr_attributes,
	};
}

CUresult cluster_occupancy(struct command *command, int *answer, bool largest, struct handle *code,
			   struct handle *stream, const struct proto_launch *shape,
			   const CUlaunchAttribute *attributes)
{
	cuOccupancyMaxActiveClusters_fn *ask = largest ? driver.cuOccupancyMaxPotentialClusterSize :
							 driver.cuOccupancyMaxActiveClusters;
	CUlaunchConfig config = config_of(shape, attributes);

	config.hStream = real_of(stream);
	return SELDOM_BLOCKING(ask(answer, code->real, &config));
}

CUresult launch_describe(struct driver_launch *launch, struct handle *code,
			 const struct proto_launch *shape, const CUlaunchAttribute *attributes,
			 const void *params, size_t size)
{
	CUresult ret = ((struct code *)code)->params_known ? CUDA_SUCCESS : read_params(code, NULL);

	if (ret || size != ((struct code *)code)->params_size)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	*launch = (struct driver_launch){
		.config = config_of(shape, attributes),
		.params_size = size,
		.buffer = {
			CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)params,
			CU_LAUNCH_PARAM_BUFFER_SIZE, &launch->params_size,
			CU_LAUNCH_PARAM_END,
		},
		.extra = size ? launch->buffer : NULL,
	};
	return CUDA_SUCCESS;
}

static CUresult run_launch(const struct driver_launch *launch, CUfunction function)
{
	const CUlaunchConfig *c = &launch->config;

	if (c->numAttrs)
		return driver.cuLaunchKernelEx(c, function, NULL, launch->extra);
	return driver.cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
				     c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream,
				     NULL, launch->extra);
}

CUresult launch_code(struct command *command, struct handle *code, struct handle *stream,
		     const struct proto_launch *shape, const CUlaunchAttribute *attributes,
		     const void *params, size_t size)
{
	struct driver_launch launch;
	CUresult ret = launch_describe(&launch, code, shape, attributes, params, size);

	if (ret)
		return ret;
	launch.config.hStream = real_of(stream);
	ret = SELDOM_BLOCKING(run_launch(&launch, code->real));
	if (!ret)
		stream_account(command->queue, code, 1, 0);
	return ret;
}

/* A captured launch is checked like any other, and does not run. */
static CUresult launch_into_capture(struct driver_launch *launch, CUfunction function)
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

/* Finds what the driver would say of a launch that wants a reply, but has to be parked. */
CUresult launch_rehearse(struct command *command, struct handle *code, struct handle *stream,
			 const struct proto_launch *shape, const CUlaunchAttribute *attributes,
			 const void *params, size_t size)
{
	struct driver_launch launch;

	if (command->slot == PROTO_NO_SLOT || !command->queue || !backlog_would_park(command))
		return CUDA_SUCCESS;
	context_switch(queue_context(command->queue));
	return launch_describe(&launch, code, shape, attributes, params, size) ?:
	       SELDOM_BLOCKING(launch_into_capture(&launch, code->real));
}

static bool job_needs_old_value(const struct command *job, const struct command *command)
{
	const struct cuFuncSetAttribute_args *set = command->args;
	const struct launch_args *launch = job->args;

	if (job->handler->call->number != CALL_launch ||
	    handle_root(launch->code) != handle_root(set->hfunc))
		return false;
	/* Programs set these two before each launch. One is a hint, and the other a limit. */
	if (set->attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
		return false;
	return set->attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
	       job->state != JOB_PARKED || (int64_t)launch->shape->shared_size > set->value;
}

CUresult await_older_launches(struct command *command, struct handle *code,
			      CUfunction_attribute attribute, int value)
{
	struct cuFuncSetAttribute_args set = { code, attribute, value };

	backlog_wait(&(struct command){ .args = &set }, job_needs_old_value);
	return CUDA_SUCCESS;
}
