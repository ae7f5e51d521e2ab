// SPDX-License-Identifier: MIT
/* Stream capture. Every mode behaves as the relaxed one. */
#include "capture.h"
#include "current.h"
#include "lock.h"
#include "node.h"
#include "object.h"
#include "operation.h"
#include "queue.h"

static unsigned int nr_captures;

/* Ends the capture in every stream that takes part. */
static CUresult finish(CUgraph graph)
{
	CUstream stream = NULL, origin = graph->origin;
	bool joined = true;

	while ((stream = next_child(origin->ctx, KIND_STREAM, stream))) {
		if (stream->capture == graph) {
			joined &= stream == origin || stream->joined == stream->captured;
			stream->capture = NULL;
		}
	}
	origin->capture = NULL;
	graph->origin = NULL;
	nr_captures--;
	if (graph->spoiled)
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	return joined ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

void capture_abandon(CUstream stream)
{
	CUgraph graph = stream->capture;

	if (graph && graph->origin == stream) {
		finish(graph);
		object_destroy(graph);
	}
	stream->capture = NULL;
}

CUresult capture_add(CUstream stream, struct operation *op)
{
	if (stream->capture->spoiled) {
		operation_free(op);
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	}
	stream->captured++;
	return graph_append(stream->capture, op);
}

/* The capturing stream that the legacy @stream would have to wait for. */
static CUstream find_implicit(CUstream stream)
{
	CUstream other = NULL;

	if (!nr_captures || stream != stream->ctx->legacy)
		return NULL;
	while ((other = next_child(stream->ctx, KIND_STREAM, other)))
		if (other->capture && !(other->flags & CU_STREAM_NON_BLOCKING))
			break;
	return other;
}

CUresult capture_forbid(CUstream stream)
{
	CUstream capturing = stream->capture ? stream : find_implicit(stream);

	if (!capturing)
		return CUDA_SUCCESS;
	capturing->capture->spoiled = true;
	return capturing == stream ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED :
				     CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

CUresult capture_forbid_all(CUcontext ctx)
{
	CUresult ret = CUDA_SUCCESS;
	CUstream stream = NULL;

	while (nr_captures && (stream = next_child(ctx, KIND_STREAM, stream)))
		if (stream->capture)
			ret = capture_forbid(stream);
	return ret;
}

CUresult capture_join(CUstream stream, CUgraph graph)
{
	if (!graph->origin || graph->origin->ctx != stream->ctx || stream == stream->ctx->legacy)
		return CUDA_ERROR_CAPTURED_EVENT;
	if (stream->capture && stream->capture != graph)
		return CUDA_ERROR_STREAM_CAPTURE_MERGE;
	if (!stream->capture)
		stream->joined = stream->captured;
	stream->capture = graph;
	return CUDA_SUCCESS;
}

CUresult capture_start(CUstream stream)
{
	CUresult ret;

	if (stream == stream->ctx->legacy)
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	ret = stream->capture ? CUDA_ERROR_ILLEGAL_STATE : graph_new(&stream->capture);
	if (ret)
		return ret;
	stream->capture->origin = stream;
	nr_captures++;
	return CUDA_SUCCESS;
}

CUresult capture_finish(CUstream stream, CUgraph *result)
{
	CUgraph graph = stream->capture;
	CUresult ret;

	if (!graph)
		return CUDA_ERROR_ILLEGAL_STATE;
	if (graph->origin != stream)
		return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
	ret = finish(graph);
	if (result)
		*result = ret ? NULL : graph;
	if (ret || !result)
		object_destroy(graph);
	return ret;
}

CUresult capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
	if (find_implicit(stream))
		return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
	if (!stream->capture)
		return GIVE(status, CU_STREAM_CAPTURE_STATUS_NONE);
	return GIVE(status, stream->capture->spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED :
						       CU_STREAM_CAPTURE_STATUS_ACTIVE);
}
