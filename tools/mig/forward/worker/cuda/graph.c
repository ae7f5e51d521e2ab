// SPDX-License-Identifier: MIT
/*
 * Graphs and stream capture. A graph belongs to the context in which it was made or, if there
 * was none, to the first that it needs.
 */
#include <stdlib.h>

#include "forward/worker/worker.h"

/* Graphs and executable graphs. */
static unsigned int nr_graphs;
static unsigned int nr_captures;
/* Where the work of streams that have joined a capture is counted. */
static struct handle *last_capture;

bool graphs_exist(void)
{
	return nr_graphs || nr_captures;
}

bool captures_exist(void)
{
	return nr_captures;
}

static void end_capture(struct handle *stream)
{
	nr_captures -= stream->capturing;
	stream->capturing = false;
	if (last_capture == stream)
		last_capture = NULL;
}

void graph_count(struct handle *handle, int change)
{
	if (handle->object.kind == OBJECT_GRAPH || handle->object.kind == OBJECT_EXEC)
		nr_graphs += change;
	else if (handle->object.kind == OBJECT_STREAM)
		end_capture(handle);
}

bool stream_is_capturing(struct handle *stream)
{
	CUstreamCaptureStatus status;

	return nr_captures && stream && !driver.cuStreamIsCapturing(stream->real, &status) &&
	       status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void add_to_graph(struct handle *graph, struct handle *code, uint64_t launches,
			 uint64_t bytes)
{
	if (code)
		handle_root(code)->in_graph = true;
	if (graph) {
		graph->launches += launches;
		graph->copied_bytes += bytes;
	}
}

void stream_account(struct handle *stream, struct handle *code, uint64_t launches, uint64_t bytes)
{
	if (stream_is_capturing(stream))
		add_to_graph(stream->capturing ? stream : last_capture, code, launches, bytes);
	else
		activity_add(launches, bytes);
}

/* Waits until the driver has taken all such jobs, even those that come meanwhile. */
static void wait_for_all(struct call *call, job_filter *filter)
{
	call->sequence = UINT64_MAX;
	backlog_wait(call, filter);
}

CUresult serve_capture_begin(struct call *call)
{
	struct handle *stream = call->handle[0];
	CUresult ret;

	if (!stream)
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	wait_for_all(call, job_in_order);
	/* The other modes tie a capture to a thread, and commands move between threads here. */
	ret = driver.cuStreamBeginCapture_v2(stream->real, CU_STREAM_CAPTURE_MODE_RELAXED);
	if (ret)
		return ret;
	nr_captures += !stream->capturing;
	stream->capturing = true;
	stream->launches = 0;
	stream->copied_bytes = 0;
	last_capture = stream;
	return CUDA_SUCCESS;
}

CUresult serve_capture_end(struct call *call)
{
	struct handle *stream = call->handle[0];
	CUgraph graph = NULL;
	CUresult ret;

	if (!stream)
		return CUDA_ERROR_ILLEGAL_STATE;
	if (stream->capturing)
		wait_for_all(call, job_in_stream);
	ret = driver.cuStreamEndCapture(stream->real, &graph);
	if (!ret && graph) {
		call->made = handle_get(OBJECT_GRAPH, graph, 0, context_of(stream), NULL);
		add_to_graph(call->made, NULL, stream->launches, stream->copied_bytes);
	}
	if (!stream_is_capturing(stream))
		end_capture(stream);
	return ret;
}

static CUresult need_context(const struct call *call, struct handle *graph, struct handle *code)
{
	struct handle *context = (code ? context_of(code) : NULL) ?: call->context ?: context_any();

	if (!context_of(graph) && context)
		handle_join_context(graph, context);
	return context_of(graph) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* Turns the next ids in the payload into nodes of @graph, in place. */
static CUgraphNode *take_nodes(struct call *call, struct handle *graph, size_t count)
{
	void **nodes = count <= PROTO_MAX_UPLOAD ? call_take(call, count * sizeof(*nodes)) : NULL;

	for (size_t i = 0; nodes && i < count; i++) {
		struct handle *node = to_handle(object_find((uintptr_t)nodes[i], OBJECT_NODE));

		if (!node || parent_of(node) != graph)
			return NULL;
		nodes[i] = node->real;
	}
	return (CUgraphNode *)nodes;
}

static CUresult describe_kernel(struct call *call, struct handle *graph, struct handle *code,
				struct launch *launch, CUDA_KERNEL_NODE_PARAMS *params)
{
	const CUlaunchConfig *c = &launch->config;
	bool kernel = code->object.kind == OBJECT_KERNEL;
	CUresult ret = need_context(call, graph, code);

	if (!ret && !kernel && context_of(code) != context_of(graph))
		return CUDA_ERROR_NOT_SUPPORTED;
	ret = ret ?: launch_describe(call, code, launch);
	if (ret)
		return ret;
	*params = (CUDA_KERNEL_NODE_PARAMS){
		kernel ? NULL : code->real, c->gridDimX, c->gridDimY, c->gridDimZ,
		c->blockDimX, c->blockDimY, c->blockDimZ, c->sharedMemBytes, NULL, launch->extra,
		kernel ? code->real : NULL, kernel ? context_of(graph)->real : NULL,
	};
	add_to_graph(NULL, code, 0, 0);
	return CUDA_SUCCESS;
}

CUresult serve_add_empty_node(struct call *call)
{
	struct handle *graph = call->handle[1];
	CUgraphNode *deps = take_nodes(call, graph, call->arg[2]);

	if (!deps)
		return CUDA_ERROR_INVALID_VALUE;
	return driver.cuGraphAddEmptyNode((CUgraphNode *)call->arg[0], graph->real, deps,
					  call->arg[2]);
}

CUresult serve_add_kernel_node(struct call *call)
{
	struct handle *graph = call->handle[1];
	CUgraphNode *deps = take_nodes(call, graph, call->arg[2]);
	CUDA_KERNEL_NODE_PARAMS params;
	struct launch launch;
	CUresult ret;

	if (!deps)
		return CUDA_ERROR_INVALID_VALUE;
	ret = describe_kernel(call, graph, call->handle[3], &launch, &params) ?:
	      driver.cuGraphAddKernelNode_v2((CUgraphNode *)call->arg[0], graph->real, deps,
					     call->arg[2], &params);
	add_to_graph(graph, NULL, !ret, 0);
	return ret;
}

CUresult serve_add_copy_node(struct call *call)
{
	struct handle *graph = call->handle[1];
	CUgraphNode *deps = take_nodes(call, graph, call->arg[2]);
	CUDA_MEMCPY3D copy;
	CUresult ret;

	if (!deps)
		return CUDA_ERROR_INVALID_VALUE;
	ret = need_context(call, graph, NULL) ?: copy_describe(call, &copy) ?:
	      driver.cuGraphAddMemcpyNode((CUgraphNode *)call->arg[0], graph->real, deps,
					  call->arg[2], &copy, context_of(graph)->real);
	if (!ret)
		add_to_graph(graph, NULL, 0, copy.WidthInBytes * copy.Height * copy.Depth);
	return ret;
}

CUresult serve_add_fill_node(struct call *call)
{
	struct handle *graph = call->handle[1];
	CUgraphNode *deps = take_nodes(call, graph, call->arg[2]);
	CUDA_MEMSET_NODE_PARAMS fill;

	if (!deps)
		return CUDA_ERROR_INVALID_VALUE;
	return need_context(call, graph, NULL) ?: fill_describe(call, &fill) ?:
	       driver.cuGraphAddMemsetNode((CUgraphNode *)call->arg[0], graph->real, deps,
					   call->arg[2], &fill, context_of(graph)->real);
}

CUresult serve_add_dependencies(struct call *call)
{
	struct handle *graph = call->handle[0];
	CUgraphNode *from = take_nodes(call, graph, call->arg[1]);
	CUgraphNode *to = take_nodes(call, graph, call->arg[1]);

	if (!from || !to)
		return CUDA_ERROR_INVALID_VALUE;
	return driver.cuGraphAddDependencies(graph->real, from, to, call->arg[1]);
}

CUresult serve_graph_nodes(struct call *call)
{
	struct handle *graph = call->handle[0];
	CUgraphNode *nodes;
	size_t count = 0;
	CUresult ret = driver.cuGraphGetNodes(graph->real, NULL, &count);

	if (ret || !count)
		return ret;
	nodes = xcalloc(count, sizeof(CUgraphNode));
	ret = driver.cuGraphGetNodes(graph->real, nodes, &count);
	for (size_t i = 0; !ret && i < count; i++) {
		struct handle *node;

		if (handles_exhausted()) {
			ret = CUDA_ERROR_OUT_OF_MEMORY;
			break;
		}
		node = handle_get(OBJECT_NODE, nodes[i], 0, context_of(graph), graph);
		*(uint64_t *)call_give(call, sizeof(uint64_t)) = node->object.id;
	}
	free(nodes);
	return ret;
}

CUresult serve_cuGraphInstantiateWithFlags(struct call *call)
{
	struct handle *graph = call->handle[1];
	CUgraphExec exec;
	CUresult ret;

	if (!call->context || need_context(call, graph, NULL))
		return CUDA_ERROR_INVALID_CONTEXT;
	context_switch(context_of(graph));
	ret = driver.cuGraphInstantiateWithFlags(&exec, graph->real, call->arg[2]);
	if (ret)
		return ret;
	call->made = handle_get(OBJECT_EXEC, exec, 0, context_of(graph), NULL);
	add_to_graph(call->made, NULL, graph->launches, graph->copied_bytes);
	return CUDA_SUCCESS;
}

CUresult serve_set_kernel_node(struct call *call)
{
	struct handle *exec = call->handle[0];
	CUDA_KERNEL_NODE_PARAMS params;
	struct launch launch;

	wait_for_all(call, job_of_exec);
	return describe_kernel(call, exec, call->handle[2], &launch, &params) ?:
	       driver.cuGraphExecKernelNodeSetParams_v2(exec->real, call->handle[1]->real, &params);
}

CUresult serve_set_copy_node(struct call *call)
{
	struct handle *exec = call->handle[0];
	CUDA_MEMCPY3D copy;

	wait_for_all(call, job_of_exec);
	return copy_describe(call, &copy) ?:
	       driver.cuGraphExecMemcpyNodeSetParams(exec->real, call->handle[1]->real, &copy,
						     context_of(exec)->real);
}

CUresult serve_cuGraphLaunch(struct call *call)
{
	struct handle *exec = call->handle[0];
	CUresult ret = SELDOM_BLOCKING(driver.cuGraphLaunch(exec->real, (CUstream)call->arg[1]));

	if (!ret)
		stream_account(call->handle[1], NULL, exec->launches, exec->copied_bytes);
	return ret;
}
