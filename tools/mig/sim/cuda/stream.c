// SPDX-License-Identifier: MIT
/* Streams and host callbacks. */
#include "capture.h"
#include "current.h"
#include "follow.h"
#include "lock.h"
#include "nvidia/edges.h"
#include "nvidia/per_thread.h"
#include "object.h"
#include "operation.h"
#include "queue.h"
#include "refuse.h"
#include "stream.h"

#define GREATEST_PRIORITY (-5)

static void stream_destroy(void *stream)
{
	capture_abandon(stream);
	nodes_clear(&((CUstream)stream)->frontier);
}

CUresult stream_new(CUcontext ctx, unsigned int flags, CUstream *result)
{
	static unsigned long long last_id;
	CUstream stream = object_new(KIND_STREAM, sizeof(*stream), ctx);

	if (!stream)
		return CUDA_ERROR_OUT_OF_MEMORY;
	stream->object.destroy = stream_destroy;
	stream->ctx = ctx;
	stream->id = ++last_id;
	stream->flags = flags;
	STAILQ_INIT(&stream->operations);
	*result = stream;
	return CUDA_SUCCESS;
}

static CUresult find_own_stream(CUcontext ctx, CUstream *stream)
{
	static __thread char identity;
	CUresult ret;

	*stream = NULL;
	while ((*stream = next_child(ctx, KIND_STREAM, *stream)))
		if ((*stream)->thread == &identity)
			return CUDA_SUCCESS;
	ret = stream_new(ctx, 0, stream);
	if (!ret)
		(*stream)->thread = &identity;
	return ret ?: stream_follow_context(*stream);
}

CUresult lock_stream(CUstream *stream)
{
	CUresult ret;

	*stream = *stream ?: default_stream;
	if (shown_context() != current_context() &&
	    (uintptr_t)*stream <= (uintptr_t)CU_STREAM_PER_THREAD)
		*stream = shown_context()->legacy;
	if ((uintptr_t)*stream > (uintptr_t)CU_STREAM_PER_THREAD)
		return lock_handle(*stream, KIND_STREAM) ?: context_status((*stream)->ctx);
	ret = lock_context();
	if (ret)
		return ret;
	if (*stream == CU_STREAM_PER_THREAD)
		return find_own_stream(current_context(), stream);
	*stream = current_context()->legacy;
	return CUDA_SUCCESS;
}

CUresult stream_submit(CUstream stream, struct operation *op)
{
	CUresult ret;

	if (stream->capture)
		return capture_add(stream, op);
	ret = capture_forbid(stream);
	if (ret)
		operation_free(op);
	return ret ?: refuse_on_request(op) ?: queue_submit(stream, op);
}

int nearest_priority(int priority)
{
	return priority > 0 ? 0 : priority > GREATEST_PRIORITY ? priority : GREATEST_PRIORITY;
}

CUresult cuCtxGetStreamPriorityRange(int *least_priority, int *greatest_priority)
{
	locked_result ret = lock_context();

	if (!ret && least_priority)
		*least_priority = 0;
	if (!ret && greatest_priority)
		*greatest_priority = GREATEST_PRIORITY;
	return ret;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned int flags, int priority)
{
	locked_result ret = lock_context() ?:
			    require(stream && flags <= CU_STREAM_NON_BLOCKING);

	ret = ret ?: stream_new(current_context(), flags, stream);
	if (!ret)
		(*stream)->attributes.priority = nearest_priority(priority);
	if (!ret && shown_context() != current_context())
		(*stream)->green = shown_context();
	return ret ?: stream_follow_context(*stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
	locked_result ret = lock_handle(stream, KIND_STREAM);

	if (!ret)
		object_destroy(stream);
	return ret;
}

CUresult cuStreamQuery(CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: refuse_unsafe() ?: capture_forbid(stream);

	return ret ?: (queue_is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
}

CUresult cuStreamSynchronize(CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: refuse_unsafe() ?: capture_forbid(stream);

	return ret ?: queue_wait_stream(stream);
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *user_data,
			     unsigned int flags)
{
	CUstream stream = handle;
	locked_result ret = lock_stream(&stream) ?: require(callback && !flags);
	struct operation *op;

	ret = ret ?: capture_forbid(stream);
	if (ret)
		return ret;
	op = operation_new(DO_HOST, 0);
	if (op)
		op->host = (typeof(op->host)){ NULL, callback, handle, user_data };
	return queue_submit(stream, op);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn fn, void *user_data)
{
	locked_result ret = lock_stream(&stream) ?: require(fn);
	struct operation *op;

	if (ret)
		return ret;
	op = operation_new(DO_HOST, 0);
	if (op)
		op->host = (typeof(op->host)){ .function = fn, .data = user_data };
	return stream_submit(stream, op);
}

CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn fn, void *user_data, unsigned int mode)
{
	return require(mode <= CU_HOST_TASK_SPINWAIT) ?: cuLaunchHostFunc(stream, fn, user_data);
}

static CUresult refuse_if_capturing(CUstream stream)
{
	return stream->capture ? capture_forbid(stream) : CUDA_SUCCESS;
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *device)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: GIVE(device, 0);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned int *flags)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: refuse_if_capturing(stream) ?: GIVE(flags, stream->flags);
}

CUresult cuStreamGetPriority(CUstream stream, int *priority)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: GIVE(priority, stream->attributes.priority);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: refuse_if_capturing(stream) ?: GIVE(id, stream->id);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *ctx)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: GIVE(ctx, stream->green ?: stream->ctx);
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *ctx, CUgreenCtx *green_ctx)
{
	locked_result ret = lock_stream(&stream);

	if (!ret)
		GIVE(green_ctx, (CUgreenCtx)stream->green);
	return ret ?: GIVE(ctx, stream->ctx);
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
	locked_result ret = lock_stream(&stream) ?: require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);

	return ret ?: capture_start(stream, NULL, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *deps,
				     const CUgraphEdgeData *edges, size_t nr_deps,
				     CUstreamCaptureMode mode)
{
	locked_result ret = lock_stream(&stream) ?: require(object_is(graph, KIND_GRAPH)) ?:
			    require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED && (deps || !nr_deps));

	for (size_t i = 0; !ret && i < nr_deps; i++)
		ret = require(is_node_of(deps[i], graph));
	if (!ret && !edges_are_plain(edges, nr_deps))
		return CUDA_ERROR_NOT_SUPPORTED;
	return ret ?: capture_start(stream, graph, mode) ?:
	       capture_depend(stream, deps, nr_deps, true);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: capture_finish(stream, graph);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: capture_status(stream, status);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
				   CUgraph *graph, const CUgraphNode **nodes,
				   const CUgraphEdgeData **edges, size_t *count)
{
	locked_result ret = lock_stream(&stream) ?: require(nodes || !edges) ?:
			    capture_status(stream, status);
	bool active = !ret && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
	struct nodes frontier = active ? stream->frontier : (struct nodes){};

	if (ret)
		return ret;
	GIVE(id, active ? stream->capture->id : 0);
	GIVE(graph, active ? stream->capture : NULL);
	GIVE(nodes, frontier.count ? frontier.list : NULL);
	GIVE(edges, frontier.count ? frontier.edges : NULL);
	GIVE(count, frontier.count);
	return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
				   CUgraph *graph, const CUgraphNode **nodes, size_t *count)
{
	return cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, NULL, count);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
	return cuStreamGetCaptureInfo_v3(stream, status, id, NULL, NULL, NULL, NULL);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, size_t count,
					   unsigned int flags)
{
	locked_result ret = lock_stream(&stream) ?: require(nodes || !count) ?:
			    require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);

	return ret ?: capture_depend(stream, nodes, count, flags);
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *nodes,
					      const CUgraphEdgeData *edges, size_t count,
					      unsigned int flags)
{
	if (!edges_are_plain(edges, count))
		return CUDA_ERROR_NOT_SUPPORTED;
	return cuStreamUpdateCaptureDependencies(stream, nodes, count, flags);
}
