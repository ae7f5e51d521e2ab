// SPDX-License-Identifier: MIT
/* Stream capture. */
#include "capture.h"
#include "current.h"
#include "lock.h"
#include "node.h"
#include "object.h"
#include "operation.h"
#include "queue.h"

static LIST_HEAD(, CUgraph_st) captures;
/* Its address also tells this thread from the others. */
static __thread CUstreamCaptureMode thread_mode;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	CUstreamCaptureMode old = thread_mode;

	if (mode)
		thread_mode = *mode;
	return GIVE(mode, old);
}

CUresult refuse_unsafe(void)
{
	CUresult ret = CUDA_SUCCESS;
	CUgraph graph;

	LIST_FOREACH(graph, &captures, capturing) {
		if (graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
		    thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
			continue;
		if (graph->thread == &thread_mode ||
		    (graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
		     thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)) {
			graph->spoiled = true;
			ret = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
		}
	}
	return ret;
}

static void mark_nodes(const struct nodes *set)
{
	for (size_t i = 0; i < set->count; i++)
		set->list[i]->place = 1;
}

/* Marks what the first stream's next operation would wait for. Nodes follow their dependencies. */
static void mark_joined(CUgraph graph)
{
	CUgraphNode node = NULL;

	while ((node = next_child(graph, KIND_NODE, node)))
		node->place = 0;
	mark_nodes(&graph->origin->frontier);
	while ((node = previous_child(graph, node)))
		if (node->place)
			mark_nodes(&node->dependencies);
}

/* Ends the capture in every stream that takes part. */
static CUresult finish(CUgraph graph)
{
	CUstream stream = NULL, origin = graph->origin;
	bool joined = true;

	mark_joined(graph);
	while ((stream = next_child(origin->ctx, KIND_STREAM, stream))) {
		if (stream->capture != graph)
			continue;
		for (size_t i = 0; i < stream->frontier.count; i++)
			joined &= stream->frontier.list[i]->place;
		stream->capture = NULL;
	}
	origin->capture = NULL;
	graph->origin = NULL;
	LIST_REMOVE(graph, capturing);
	if (graph->spoiled)
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	return joined ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

void capture_abandon(CUstream stream)
{
	CUgraph graph = stream->capture;

	if (graph && graph->origin == stream) {
		finish(graph);
		object_destroy(graph->given ? NULL : graph);
	}
	stream->capture = NULL;
}

CUresult capture_add(CUstream stream, struct operation *op)
{
	CUgraphNode node;

	if (stream->capture->spoiled) {
		operation_free(op);
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	}
	return graph_add_node(&node, stream->capture, stream->frontier.list, stream->frontier.count,
			      op) ?: capture_depend(stream, &node, 1, true);
}

CUresult capture_depend(CUstream stream, const CUgraphNode *nodes, size_t count, bool replace)
{
	struct nodes old = stream->frontier;
	CUresult ret;

	if (!stream->capture)
		return CUDA_ERROR_ILLEGAL_STATE;
	if (stream->capture->spoiled)
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	for (size_t i = 0; i < count; i++)
		if (!is_node_of(nodes[i], stream->capture))
			return CUDA_ERROR_INVALID_VALUE;
	/* @nodes may be the stream's own list. */
	stream->frontier = (struct nodes){};
	ret = nodes_add(&stream->frontier, old.list, replace ? 0 : old.count) ?:
	      nodes_add(&stream->frontier, nodes, count);
	nodes_clear(&old);
	return ret;
}

/* The capturing stream that the legacy @stream would have to wait for. */
static CUstream find_implicit(CUstream stream)
{
	CUstream other = NULL;

	if (LIST_EMPTY(&captures) || stream != stream->ctx->legacy)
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

	while (!LIST_EMPTY(&captures) && (stream = next_child(ctx, KIND_STREAM, stream)))
		if (stream->capture)
			ret = capture_forbid(stream);
	return ret;
}

CUresult capture_join(CUstream stream, CUgraph graph, const struct nodes *frontier)
{
	if (!graph->origin || graph->origin->ctx != stream->ctx || stream == stream->ctx->legacy)
		return CUDA_ERROR_CAPTURED_EVENT;
	if (stream->capture && stream->capture != graph)
		return CUDA_ERROR_STREAM_CAPTURE_MERGE;
	if (!stream->capture)
		nodes_clear(&stream->frontier);
	stream->capture = graph;
	return nodes_add(&stream->frontier, frontier->list, frontier->count);
}

CUresult capture_start(CUstream stream, CUgraph given, CUstreamCaptureMode mode)
{
	static uint64_t last_id;
	CUresult ret;

	if (stream == stream->ctx->legacy)
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	if (stream->capture || (given && given->origin))
		return CUDA_ERROR_ILLEGAL_STATE;
	ret = given ? GIVE(&stream->capture, given) : graph_new(&stream->capture, NULL);
	if (ret)
		return ret;
	stream->capture->given = given;
	stream->capture->spoiled = false;
	stream->capture->origin = stream;
	stream->capture->id = ++last_id;
	stream->capture->mode = mode;
	stream->capture->thread = &thread_mode;
	nodes_clear(&stream->frontier);
	LIST_INSERT_HEAD(&captures, stream->capture, capturing);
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
	if (graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED && graph->thread != &thread_mode)
		ret = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
	if (result)
		*result = ret ? NULL : graph;
	if ((ret || !result) && !graph->given)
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
