// SPDX-License-Identifier: MIT
/*
 * Stream capture. Commands move between a worker's threads, so there every capture is a relaxed
 * one. The other modes, which depend on the calling thread, are enforced here.
 */
#include <stdlib.h>

#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/own_stream.h"
#include "hooks.h"
#include "stream.h"

/* Its address also tells this thread from the others. */
static __thread CUstreamCaptureMode thread_mode;

CUresult capture_exchange_mode(CUstreamCaptureMode *mode)
{
	CUstreamCaptureMode old = thread_mode;

	if (!mode)
		return CUDA_ERROR_INVALID_VALUE;
	thread_mode = *mode;
	return GIVE(mode, old);
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
	if (capture->thread == &thread_mode)
		return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
	return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
	       thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

/* The first stream of the next such capture whose id is above @id, which is advanced. */
static CUstream next_forbidding(uint64_t *id)
{
	guard_mirrors();
	for_each_capture(capture) {
		if (capture->object.id > *id && !capture->object.hidden &&
		    capture->object.device == current_device && forbids_unsafe_calls(capture)) {
			*id = capture->object.id;
			return (CUstream)capture->object.parent->id;
		}
	}
	return NULL;
}

CUresult capture_refuse_unsafe(void)
{
	CUresult ret = CUDA_SUCCESS;
	uint64_t id = 0;
	CUstream stream;

	if (!nr_captures || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
		return ret;
	while ((stream = next_forbidding(&id))) {
		/* In any mode this is refused, and spoils the capture as the call has to. */
		FORWARD(cuStreamSynchronize, stream);
		ret = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	}
	return ret;
}

static CUresult begin(struct request *request, CUstreamCaptureMode mode, bool into_graph)
{
	CUresult ret = (unsigned int)mode > CU_STREAM_CAPTURE_MODE_RELAXED ?
		       CUDA_ERROR_INVALID_VALUE : request_run(request);

	guard_mirrors();
	ret = ret ?: capture_begin(request->stream, mode, &thread_mode);
	if (!ret)
		TAILQ_LAST(&captures, captures)->into_graph = into_graph;
	return ret;
}

CUresult stream_begin_capture(CUstream stream, CUstreamCaptureMode mode)
{
	return begin(&(struct request){ CALL(capture_begin, stream) }, mode, false);
}

CUresult stream_begin_capture_in(CUstream stream, CUgraph graph, const CUgraphNode *deps,
				 const CUgraphEdgeData *edges, size_t nr_deps,
				 CUstreamCaptureMode mode)
{
	struct request request = { CALL(capture_begin_in, stream, graph, nr_deps, deps, edges) };

	return begin(&request, mode, true);
}

/* The graph takes over the capture's host functions. */
static CUresult end_capture(uint64_t stream, CUgraph graph, bool *into_graph)
{
	guard_mirrors();
	struct capture *capture = (struct capture *)capture_of(stream);
	struct object *mirror = object_find(id_of(graph), KIND_GRAPH);

	if (!capture)
		return CUDA_SUCCESS;
	/* For a graph in a node, the outermost one does. */
	mirror = mirror && mirror->parent ? mirror->parent : mirror;
	*into_graph = capture->into_graph;
	object_hide(&capture->object);
	if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != &thread_mode)
		return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
	return !mirror || object_use_all(mirror, &capture->object) ? CUDA_SUCCESS :
								     CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult stream_end_capture(CUstream stream, CUgraph *result)
{
	CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
	bool into_graph = false;
	CUgraph graph = NULL;
	CUresult ret = FORWARD(cuStreamEndCapture, stream, &graph);

	/* Some failures end the capture, and others do not. */
	if (nr_captures)
		FORWARD(cuStreamIsCapturing, stream, &status);
	if (!status)
		ret = end_capture(stream_id(stream), graph, &into_graph) ?: ret;
	GIVE(result, ret ? NULL : graph);
	if (graph && !into_graph && (ret || !result))
		FORWARD(cuGraphDestroy, graph);
	return ret;
}

/* Frameworks ask before every allocation and every random number. */
static bool is_surely_not_capturing(CUstream stream)
{
	guard_mirrors();
	return !nr_captures && !settings.sync &&
	       (id_of(stream) <= id_of(CU_STREAM_PER_THREAD) ?
			object_find(id_of(current_context), KIND_CONTEXT) :
			object_find(id_of(stream), KIND_STREAM));
}

CUresult stream_capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
	return is_surely_not_capturing(stream) ? GIVE(status, CU_STREAM_CAPTURE_STATUS_NONE) :
						 FORWARD(cuStreamIsCapturing, stream, status);
}

/* The lists belong to the stream, and last until it is next asked. */
static void keep_dependencies(uint64_t stream, void *lists)
{
	guard_mirrors();
	struct participant *participant = (void *)object_find(stream, KIND_STREAM);

	free(participant ? participant->dependencies : lists);
	if (participant)
		participant->dependencies = lists;
}

CUresult stream_capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
			     CUgraph *graph, const CUgraphNode **nodes,
			     const CUgraphEdgeData **edges, size_t *count)
{
	uint64_t capture_id = 0, graph_id = 0;
	struct request request = {
		CALL(capture_info, stream, status, &capture_id, &graph_id), .want_data = true,
	};
	CUresult ret = !status || (edges && !nodes) ? CUDA_ERROR_INVALID_VALUE :
		       !is_surely_not_capturing(stream) ? request_run(&request) :
		       GIVE(status, CU_STREAM_CAPTURE_STATUS_NONE);
	size_t found = request.reply.data_size / (sizeof(CUgraphNode) + sizeof(CUgraphEdgeData));
	CUgraphNode *listed = found ? (CUgraphNode *)request.data : NULL;
	CUgraphEdgeData *data = found ? (CUgraphEdgeData *)(listed + found) : NULL;

	if (!ret && nodes && !edges && !edges_are_plain(data, found))
		ret = CUDA_ERROR_LOSSY_QUERY;
	if (ret || !nodes || !found)
		free(request.data);
	else
		keep_dependencies(request.stream, request.data);
	if (ret)
		return ret;
	GIVE(id, capture_id);
	GIVE(graph, (CUgraph)graph_id);
	GIVE(nodes, listed);
	GIVE(edges, data);
	GIVE(count, found);
	return CUDA_SUCCESS;
}
