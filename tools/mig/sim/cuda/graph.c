// SPDX-License-Identifier: MIT
/* Building graphs. */
#include <string.h>

#include "copy.h"
#include "current.h"
#include "function.h"
#include "graph.h"
#include "launch.h"
#include "lock.h"
#include "module.h"
#include "node.h"
#include "nvidia/edges.h"
#include "object.h"
#include "operation.h"

CUresult cuGraphCreate(CUgraph *graph, unsigned int flags)
{
	locked_result ret = lock_library() ?: require(graph && !flags);

	return ret ?: graph_new(graph, NULL);
}

CUresult cuGraphDestroy(CUgraph graph)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH);

	ret = ret ?: require(!graph->object.parent);
	if (!ret && graph->origin)
		return CUDA_ERROR_ILLEGAL_STATE;
	if (!ret)
		object_destroy(graph);
	return ret;
}

CUresult check_context(CUcontext ctx)
{
	return object_is(ctx, KIND_CONTEXT) ? context_status(ctx) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult prepare_node(const CUDA_KERNEL_NODE_PARAMS *params, struct operation **op)
{
	CUcontext ctx = current_context();

	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	if (object_is(params->func, KIND_FUNCTION))
		ctx = params->func->module->ctx;
	else if (!params->func && params->ctx)
		ctx = params->ctx;
	return check_context(ctx) ?: prepare_kernel(ctx, params, op);
}

const CUDA_KERNEL_NODE_PARAMS *upgrade(const CUDA_KERNEL_NODE_PARAMS_v1 *old,
				       CUDA_KERNEL_NODE_PARAMS *new)
{
	return old ? memcpy(new, old, sizeof(*old)) : NULL;
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				 size_t nr_deps, const CUDA_KERNEL_NODE_PARAMS *params)
{
	struct operation *op;
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: prepare_node(params, &op);

	return ret ?: graph_add_node(node, graph, deps, nr_deps, op);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			      size_t nr_deps, const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
	return cuGraphAddKernelNode_v2(node, graph, deps, nr_deps,
				       upgrade(params, &(CUDA_KERNEL_NODE_PARAMS){}));
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			      size_t nr_deps, const CUDA_MEMCPY3D *copy_params, CUcontext ctx)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: check_context(ctx);
	struct operation *op;

	return ret ?: prepare_copy(copy_params, &op) ?:
	       graph_add_node(node, graph, deps, nr_deps, op);
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			      size_t nr_deps, const CUDA_MEMSET_NODE_PARAMS *params, CUcontext ctx)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: check_context(ctx);
	struct operation *op;

	return ret ?: prepare_fill(params, &op) ?:
	       graph_add_node(node, graph, deps, nr_deps, op);
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			     size_t nr_deps)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH);

	return ret ?: graph_add_node(node, graph, deps, nr_deps, operation_new(DO_NOTHING, 0));
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				size_t nr_deps)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(!nr_deps || (from && to));

	for (size_t i = 0; !ret && i < nr_deps; i++)
		ret = graph_add_edge(graph, from[i], to[i]);
	return ret;
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				   const CUgraphEdgeData *edges, size_t nr_deps)
{
	if (!edges_are_plain(edges, nr_deps))
		return CUDA_ERROR_NOT_SUPPORTED;
	return cuGraphAddDependencies(graph, from, to, nr_deps);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				   size_t nr_deps)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(!nr_deps || (from && to));

	for (size_t i = 0; !ret && i < nr_deps; i++)
		ret = require(is_node_of(to[i], graph) &&
			      nodes_remove(&to[i]->dependencies, from[i]));
	return ret;
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				      const CUgraphEdgeData *edges, size_t nr_deps)
{
	return require(edges_are_plain(edges, nr_deps)) ?:
	       cuGraphRemoveDependencies(graph, from, to, nr_deps);
}
