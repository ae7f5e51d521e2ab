// SPDX-License-Identifier: MIT
/* Green contexts. */
#include "cuda_guest.h"
#include "forward/guest/channel/log.h"
#include "green_mirror.h"
#include "hooks.h"

CUresult green_create(CUgreenCtx *green, CUdevResourceDesc partition, CUdevice device,
		      unsigned int flags)
{
	struct request request = { CALL(cuGreenCtxCreate, green, partition, device, flags) };
	CUcontext primary;
	CUstream stream;
	CUresult ret = answers_forget(primary_retain(&primary, device));

	if (ret)
		return ret;
	ret = context_run_in(primary, request_run, &request);
	if (!ret) {
		ret = FORWARD(cuGreenCtxStreamCreate, &stream, *green, CU_STREAM_NON_BLOCKING, 0);
		if (ret)
			FORWARD(cuGreenCtxDestroy, *green);
		else
			green_set_stream(*green, stream);
	}
	if (ret)
		answers_forget(primary_release(device));
	return ret;
}

CUresult green_destroy(CUgreenCtx handle)
{
	CUstream stream = green_get_stream(handle);
	CUresult ret;

	if (!stream)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (handle == chosen_green.handle)
		context_pop(NULL);
	FORWARD(cuStreamDestroy_v2, stream);
	ret = FORWARD(cuGreenCtxDestroy, handle);
	return answers_forget(primary_release(0)) ?: ret;
}

CUresult green_stream_create(CUstream *stream, unsigned int flags, int priority)
{
	if (!flags)
		return unsupported("a stream of a green context cannot wait for the default one: "
				   "create it with CU_STREAM_NON_BLOCKING");
	return FORWARD(cuGreenCtxStreamCreate, stream, current_green, flags, priority);
}

CUresult stream_contexts(CUstream stream, CUcontext *context, CUgreenCtx *green)
{
	CUresult ret = stream_context(stream, context, green);

	if (ret || !green || !green_was_ever_made())
		return ret;
	return FORWARD(cuStreamGetGreenCtx, stream, green);
}

CUresult stream_shown_context(CUstream stream, CUcontext *context)
{
	CUgreenCtx green = NULL;
	CUresult ret = stream_contexts(stream, context, &green);

	return ret || !green ? ret : GIVE(context, (CUcontext)green);
}
