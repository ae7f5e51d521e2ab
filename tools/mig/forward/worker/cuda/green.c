// SPDX-License-Identifier: MIT
/*
 * Green contexts, and events for all of a context's streams. The primary context owns a green one
 * and its streams, and each of those streams keeps the green one alive.
 */
#include "capture.h"
#include "forward/worker/core/channel.h"
#include "hooks.h"
#include "nvidia/result.h"

CUresult green_create(struct command *command, CUgreenCtx *green, struct handle *partition,
		      CUdevice device, unsigned int flags)
{
	CUresult ret;

	if (!command->context ||
	    command->context->object.id != id_in_zone(PROTO_PRIMARY_CONTEXT, channel.zone))
		return CUDA_ERROR_INVALID_CONTEXT;
	ret = BLOCKING(driver.cuGreenCtxCreate(green, partition->real, device, flags));
	driver_epoch++;
	return ret;
}

/* Driver 550 has no call for this. */
CUresult green_stream_create(struct command *command, CUstream *stream, struct handle *green,
			     unsigned int flags, int priority)
{
	CUcontext inside;
	CUresult ret = flags == CU_STREAM_NON_BLOCKING ?
		       driver.cuCtxFromGreenCtx(&inside, green->real) : CUDA_ERROR_INVALID_VALUE;

	if (ret)
		return ret;
	driver_switch(inside);
	ret = driver.cuStreamCreateWithPriority(stream, flags, priority);
	context_switch(context_of(green));
	if (ret)
		return ret;
	command->created = handle_get(KIND_STREAM, *stream, 0, context_of(green), NULL);
	must_have_memory(object_use(&command->created->object, &green->object, 0));
	return CUDA_SUCCESS;
}

CUresult context_sms(struct command *command, unsigned int *count, CUexecAffinityType type)
{
	CUexecAffinityParam affinity = {};

	return driver.cuCtxGetExecAffinity(&affinity, type) ?:
	       GIVE(count, affinity.param.smCount.val);
}

CUresult await_context(struct command *command)
{
	if (!command->context)
		return CUDA_ERROR_INVALID_CONTEXT;
	backlog_wait(command, job_in_context);
	backlog_wait(command, job_changes_object);
	return command->ordered->handle.object.hidden ? CUDA_ERROR_INVALID_HANDLE :
							await_graph_events(command);
}

CUresult context_record(struct command *command, struct handle *stream, struct handle *event,
			struct handle *green)
{
	if (stream || context_of(event) != command->context)
		return CUDA_ERROR_INVALID_HANDLE;
	if (green)
		return SELDOM_BLOCKING(driver.cuGreenCtxRecordEvent(green->real, event->real));
	return SELDOM_BLOCKING(driver.cuCtxRecordEvent(command->context->real, event->real));
}

CUresult context_wait(struct command *command, struct handle *event, struct handle *green)
{
	if (green)
		return SELDOM_BLOCKING(driver.cuGreenCtxWaitEvent(green->real, event->real));
	return SELDOM_BLOCKING(driver.cuCtxWaitEvent(command->context->real, event->real));
}
