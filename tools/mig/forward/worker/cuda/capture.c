// SPDX-License-Identifier: MIT
/* Streams, and their capture into graphs. A capture is an object that its first stream owns. */
#include "capture.h"
#include "forward/worker/core/activity.h"
#include "forward/worker/core/deferred.h"
#include "forward/worker/core/progress.h"
#include "forward/worker/core/transfer.h"
#include "hooks.h"
#include "mark.h"
#include "topology.h"

static CUresult destroy_stream(struct handle *stream)
{
	mark_add_if_busy((struct queue *)stream);
	return SELDOM_BLOCKING(driver.cuStreamDestroy_v2(stream->real));
}

void queue_clear(struct handle *queue)
{
	deferred_forget(queue);
	progress_forget_queue(queue);
}

void queue_transfer(struct transfer *transfer, struct handle *handle)
{
	struct queue *queue = (struct queue *)handle;
	CUresult deferred = transfer_number(transfer, queue->deferred);

	if (transfer->restoring)
		deferred_add(queue, deferred);
	TRANSFER(transfer, queue->reported_elsewhere);
	if (transfer_number(transfer, queue->distrusted))
		progress_distrust(handle);
}

static CUresult destroy_graph(struct handle *graph)
{
	if (((struct graph *)graph)->lent)
		return CUDA_SUCCESS;
	return SELDOM_BLOCKING(driver.cuGraphDestroy(graph->real));
}

const struct handle_ops stream_ops = { sizeof(struct queue), destroy_stream, queue_clear };
const struct handle_ops graph_ops = { .size = sizeof(struct graph), .destroy = destroy_graph };
const struct handle_ops work_ops = { .size = sizeof(struct graph) };

/* A capture's parent is its stream. */
static struct handle *graph_root(struct handle *graph)
{
	return graph->object.kind == KIND_GRAPH ? handle_root(graph) : graph;
}

void graph_add_work(struct handle *graph, struct handle *code, uint64_t node, uint64_t launches,
		    uint64_t bytes)
{
	struct handle *root = code ? handle_root(code) : NULL;

	graph = graph_root(graph);
	/* The driver refuses another context's module, and that context must be able to end. */
	if (root && (!context_of(root) || context_of(root) == context_of(graph)))
		must_have_memory(object_use(&graph->object, &root->object, node));
	((struct graph *)graph)->launches += launches;
	((struct graph *)graph)->copied_bytes += bytes;
}

void graph_adopt(struct handle *graph, struct handle *context)
{
	if (context_of(graph) || !context)
		return;
	graph->object.context = &context->object;
	must_have_memory(object_own(&context->object, &graph->object));
}

void graph_use_event(struct handle *graph, struct handle *event)
{
	graph_add_work(graph, event, 0, 0, 0);
	((struct ordered *)event)->has_node = true;
	((struct ordered *)graph_root(graph))->has_node = true;
}

void graph_use_all(struct handle *graph, struct handle *other)
{
	other = graph_root(other);
	((struct ordered *)graph_root(graph))->has_node |= ((struct ordered *)other)->has_node;
	for_each_dependency(each, &other->object) {
		if (!each->owned)
			graph_add_work(graph, to_handle(each->on), 0, 0, 0);
	}
}

void graph_add_graph(struct handle *graph, struct handle *other)
{
	const struct graph *work = (const struct graph *)other;

	graph_add_work(graph, NULL, 0, work->launches, work->copied_bytes);
	graph_use_all(graph, other);
}

CUresult graph_use_held(struct handle *graph, const struct command *command)
{
	for (unsigned int i = 0; i < command->nr_held; i++) {
		struct handle *held = command_held(command, i);

		if (held->object.kind != KIND_ARRAY)
			continue;
		if (context_of(held) != context_of(graph_root(graph)))
			return CUDA_ERROR_NOT_SUPPORTED;
		graph_add_work(graph, held, 0, 0, 0);
	}
	return CUDA_SUCCESS;
}

struct handle *capture_of(const struct queue *stream)
{
	return stream && stream->capture ? handle_find(stream->capture, KIND_CAPTURE) : NULL;
}

void stream_account(struct queue *stream, struct handle *code, uint64_t launches, uint64_t bytes)
{
	if (capture_of(stream))
		graph_add_work(capture_of(stream), code, 0, launches, bytes);
	else
		activity_add(launches, bytes);
}

static void lend(struct handle *graph, struct handle *capture)
{
	if (!((struct graph *)graph)->lent)
		must_have_memory(object_own(&capture->object, &graph->object));
	((struct graph *)graph)->lent = true;
}

/* A capture into a graph that is in a node is owned by that graph too. */
static bool has_capture_within(const struct object *object)
{
	if (!object_count(KIND_CAPTURE))
		return false;
	for_each_owned(each, object) {
		if (each->object->kind == KIND_CAPTURE || has_capture_within(each->object))
			return true;
	}
	return false;
}

static CUresult get_ready_to_capture(struct command *command, struct handle *stream)
{
	if (!stream)
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	backlog_wait_for_all(command, job_in_order);
	if (!capture_of(command->queue))
		mark_add(command->queue);
	do
		backlog_wait_for_all(command, job_in_order);
	while (progress_await_look());
	context_switch(command->context);
	return CUDA_SUCCESS;
}

static CUresult add_capture(struct command *command, struct handle *stream)
{
	command->queue->capture = object_local_id();
	handle_get(KIND_CAPTURE, NULL, command->queue->capture, context_of(stream), stream);
	return CUDA_SUCCESS;
}

/* The other modes tie a capture to a thread, and commands move between threads here. */
CUresult capture_begin(struct command *command, struct handle *stream)
{
	return get_ready_to_capture(command, stream) ?:
	       driver.cuStreamBeginCapture_v2(stream->real, CU_STREAM_CAPTURE_MODE_RELAXED) ?:
	       add_capture(command, stream);
}

CUresult capture_begin_in(struct command *command, struct handle *stream, struct handle *graph,
			  size_t nr_deps, const CUgraphNode *deps, const CUgraphEdgeData *edges)
{
	CUresult ret = get_ready_to_capture(command, stream);

	if (ret || graph->object.hidden)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	if ((((struct graph *)graph)->lent && !parent_of(graph)) ||
	    has_capture_within(&graph->object) ||
	    (context_of(handle_root(graph)) ?: context_of(stream)) != context_of(stream))
		return CUDA_ERROR_NOT_SUPPORTED;
	ret = driver.cuStreamBeginCaptureToGraph(stream->real, graph->real, deps, edges, nr_deps,
						 CU_STREAM_CAPTURE_MODE_RELAXED) ?:
	      add_capture(command, stream);
	if (ret)
		return ret;
	graph_adopt(handle_root(graph), context_of(stream));
	if (parent_of(graph))
		must_have_memory(object_own(&graph->object, &capture_of(command->queue)->object));
	lend(graph, capture_of(command->queue));
	return CUDA_SUCCESS;
}

CUresult await_captured(struct command *command)
{
	if (capture_of(command->queue))
		backlog_wait_for_all(command, job_in_stream);
	return CUDA_SUCCESS;
}

CUresult graph_is_not_lent(struct command *command, struct handle *graph)
{
	return ((struct graph *)graph)->lent || has_capture_within(&graph->object) ?
	       CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

CUresult capture_info(struct command *command, struct handle *stream, CUstreamCaptureStatus *status,
		      uint64_t *id, uint64_t *graph_id)
{
	const CUgraphEdgeData *edges = NULL;
	const CUgraphNode *nodes = NULL;
	struct handle *capture, *graph;
	CUgraph real = NULL;
	size_t count = 0;
	CUresult ret;

	await_captured(command);
	capture = capture_of(command->queue);
	ret = driver.cuStreamGetCaptureInfo_v3(real_of(stream), status, id, &real, &nodes, &edges,
					       &count);
	if (ret || *status != CU_STREAM_CAPTURE_STATUS_ACTIVE || !capture || !real)
		return ret;
	LASTING(capture, id);
	graph = handle_get(KIND_GRAPH, real, 0, context_of(capture), NULL);
	lend(graph, capture);
	*graph_id = graph->object.id;
	ret = give_nodes(command, graph, nodes, count);
	command_give_copy(command, edges, count * sizeof(*edges));
	return ret;
}

CUresult capture_end(struct command *command, struct handle *stream, CUgraph *graph)
{
	CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
	struct handle *capture;
	CUresult ret;

	if (!stream)
		return CUDA_ERROR_ILLEGAL_STATE;
	await_captured(command);
	capture = capture_of(command->queue);
	/* Should it fail, the driver would destroy a graph that another stream is adding to. */
	if (capture && has_capture_within(&capture->object))
		return CUDA_ERROR_ILLEGAL_STATE;
	ret = driver.cuStreamEndCapture(stream->real, graph);
	driver.cuStreamIsCapturing(stream->real, &status);
	if (!capture)
		*graph = NULL;
	if (!capture || status)
		return ret;
	if (!ret && *graph) {
		command->created = handle_get(KIND_GRAPH, *graph, 0, context_of(stream), NULL);
		((struct graph *)command->created)->lent = parent_of(command->created);
		if (!parent_of(command->created))
			object_disown(&capture->object, &command->created->object);
		graph_add_graph(command->created, capture);
	}
	object_hide(&capture->object);
	/* If a command with no reply has failed, the graph may lack its work. */
	ret = deferred_report(command, context_of(stream)) ?: ret;
	if (ret && command->created && !parent_of(command->created))
		object_hide(&command->created->object);
	return ret;
}
