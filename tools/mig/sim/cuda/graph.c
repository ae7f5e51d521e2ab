// SPDX-License-Identifier: MIT
/* Graphs. Launching one queues its nodes in an order that their dependencies allow. */
#include <stdlib.h>
#include <string.h>

#include "capture.h"
#include "copy.h"
#include "current.h"
#include "function.h"
#include "launch.h"
#include "lock.h"
#include "module.h"
#include "node.h"
#include "nvidia/edges.h"
#include "object.h"
#include "operation.h"
#include "queue.h"
#include "stream.h"

struct step {
	CUgraphNode node;
	struct operation *op;
};

struct CUgraphExec_st {
	struct object object;
	size_t nr_steps;
	struct step steps[];
};

/* Graph calls report a bad handle as a bad value. */
static CUresult lock_graph(const void *handle, enum kind kind)
{
	return lock_library() ?: require(object_is(handle, kind));
}

CUresult cuGraphCreate(CUgraph *graph, unsigned int flags)
{
	locked_result ret = lock_library() ?: require(graph && !flags);

	return ret ?: graph_new(graph);
}

CUresult cuGraphDestroy(CUgraph graph)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(!graph->origin);

	if (!ret)
		object_destroy(graph);
	return ret;
}

static CUresult check_context(CUcontext ctx)
{
	return object_is(ctx, KIND_CONTEXT) ? context_status(ctx) : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult prepare_node(const CUDA_KERNEL_NODE_PARAMS *params, struct operation **op)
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

static const CUDA_KERNEL_NODE_PARAMS *upgrade(const CUDA_KERNEL_NODE_PARAMS_v1 *old,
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

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *nr_nodes)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(nr_nodes);

	if (ret)
		return ret;
	for (size_t i = 0; nodes && i < *nr_nodes; i++)
		nodes[i] = i < graph->nr_nodes ?
			   next_child(graph, KIND_NODE, i ? nodes[i - 1] : NULL) : NULL;
	if (!nodes || *nr_nodes > graph->nr_nodes)
		*nr_nodes = graph->nr_nodes;
	return CUDA_SUCCESS;
}

static void exec_release(void *object)
{
	CUgraphExec exec = object;

	for (size_t i = 0; i < exec->nr_steps; i++) {
		object_put(exec->steps[i].node);
		operation_free(exec->steps[i].op);
	}
}

static bool can_place(CUgraphNode node)
{
	for (size_t i = 0; i < node->nr_dependencies; i++)
		if (!node->dependencies[i]->placed)
			return false;
	return !node->placed;
}

static CUresult sort_nodes(CUgraphExec exec, CUgraph graph)
{
	CUgraphNode node = NULL;
	size_t before;

	while ((node = next_child(graph, KIND_NODE, node)))
		node->placed = false;
	do {
		before = exec->nr_steps;
		while ((node = next_child(graph, KIND_NODE, node))) {
			struct step *step = &exec->steps[exec->nr_steps];

			if (!can_place(node))
				continue;
			node->placed = true;
			*step = (struct step){ object_get(node), operation_clone(node->op) };
			exec->nr_steps++;
			if (!step->op)
				return CUDA_ERROR_OUT_OF_MEMORY;
		}
	} while (exec->nr_steps > before);
	/* Any that are left form a cycle. */
	return require(exec->nr_steps == graph->nr_nodes);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph graph, unsigned long long flags)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(result && flags < BIT(4));
	CUgraphExec exec;

	ret = ret ?: context_status(current_context());
	if (ret)
		return ret;
	exec = object_new(KIND_EXEC, sizeof(*exec) + graph->nr_nodes * sizeof(struct step),
			  current_context());
	if (!exec)
		return CUDA_ERROR_OUT_OF_MEMORY;
	exec->object.release = exec_release;
	ret = sort_nodes(exec, graph);
	if (ret)
		object_destroy(exec);
	return ret ?: GIVE(result, exec);
}

CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node,
			       char *log_buffer, size_t buffer_size)
{
	if (error_node)
		*error_node = NULL;
	if (log_buffer && buffer_size)
		log_buffer[0] = '\0';
	return cuGraphInstantiateWithFlags(exec, graph, 0);
}

/* Takes @op. */
static CUresult replace_step(CUgraphExec exec, CUgraphNode node, struct operation *op)
{
	for (struct step *step = exec->steps; step < exec->steps + exec->nr_steps; step++) {
		if (step->node == node && !node->object.destroyed && step->op->kind == op->kind) {
			operation_free(step->op);
			step->op = op;
			return CUDA_SUCCESS;
		}
	}
	operation_free(op);
	return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
					   const CUDA_KERNEL_NODE_PARAMS *params)
{
	struct operation *op;
	locked_result ret = lock_graph(exec, KIND_EXEC) ?: prepare_node(params, &op);

	return ret ?: replace_step(exec, node, op);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
					const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
	return cuGraphExecKernelNodeSetParams_v2(exec, node,
						 upgrade(params, &(CUDA_KERNEL_NODE_PARAMS){}));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
					const CUDA_MEMCPY3D *copy_params, CUcontext ctx)
{
	locked_result ret = lock_graph(exec, KIND_EXEC) ?: check_context(ctx);
	struct operation *op;

	return ret ?: prepare_copy(copy_params, &op) ?: replace_step(exec, node, op);
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: require(object_is(exec, KIND_EXEC));
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: require(object_is(exec, KIND_EXEC));

	ret = ret ?: capture_forbid(stream);
	if (ret)
		return ret;
	object_get(exec);
	object_get(stream);
	for (size_t i = 0; !ret && i < exec->nr_steps; i++)
		ret = queue_submit(stream, operation_clone(exec->steps[i].op));
	object_put(stream);
	object_put(exec);
	return ret;
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
	locked_result ret = lock_graph(exec, KIND_EXEC);

	if (!ret)
		object_destroy(exec);
	return ret;
}
