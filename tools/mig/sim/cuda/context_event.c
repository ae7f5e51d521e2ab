// SPDX-License-Identifier: MIT
/* Events for all of a context's streams. */
#include <stdlib.h>

#include "capture.h"
#include "current.h"
#include "event.h"
#include "follow.h"
#include "queue.h"
#include "stream.h"

static bool is_in(CUstream stream, CUcontext ctx)
{
	return ctx->primary ? stream->green == ctx : stream->ctx == ctx;
}

static CUresult lock_whole(CUcontext ctx)
{
	CUresult ret = lock_library();

	ctx = context_behind(ctx);
	if (ret || !object_is(ctx, KIND_CONTEXT))
		return ret ?: CUDA_ERROR_INVALID_CONTEXT;
	return context_status(ctx) ?: capture_forbid_all(ctx);
}

/* A stream that is made for it waits for all that are busy, and then records the event. */
CUresult cuCtxRecordEvent(CUcontext ctx, CUevent event)
{
	CUstream gathering, *busy = NULL;
	size_t count = 0;
	locked_result ret = lock_whole(ctx) ?:
			    stream_new(context_behind(ctx), CU_STREAM_NON_BLOCKING, &gathering);

	if (ret)
		return ret;
	ret = queue_list_busy(&busy, &count);
	for (size_t i = 0; i < count; i++) {
		if (!ret && is_in(busy[i], ctx))
			ret = stream_follow(gathering, busy[i]);
		object_put(busy[i]);
	}
	free(busy);
	ret = ret ?: event_record_in(gathering, event);
	object_destroy(gathering);
	return ret;
}

CUresult cuCtxWaitEvent(CUcontext ctx, CUevent event)
{
	locked_result ret = lock_whole(ctx);
	CUstream stream = NULL;

	if (!ret && !ctx->gate)
		ret = stream_new(context_behind(ctx), CU_STREAM_NON_BLOCKING, &ctx->gate);
	ret = ret ?: event_wait_in(ctx->gate, event);
	while (!ret && (stream = next_child(context_behind(ctx), KIND_STREAM, stream)))
		if (stream != ctx->gate && is_in(stream, ctx))
			ret = event_wait_in(stream, event);
	return ret;
}

CUresult cuGreenCtxRecordEvent(CUgreenCtx green, CUevent event)
{
	return cuCtxRecordEvent((CUcontext)green, event);
}

CUresult cuGreenCtxWaitEvent(CUgreenCtx green, CUevent event)
{
	return cuCtxWaitEvent((CUcontext)green, event);
}
