// SPDX-License-Identifier: MIT
/* Executable graphs. Launching one queues its nodes in an order that their dependencies allow. */
#include "capture.h"
#include "copy.h"
#include "current.h"
#include "graph.h"
#include "lock.h"
#include "node.h"
#include "pool.h"
#include "queue.h"
#include "stream.h"

struct step {
	CUgraphNode node;
	struct operation *op;
	/* A digest of the places of its dependencies, in their order. */
	uint64_t shape;
};

struct CUgraphExec_st {
	struct object object;
	unsigned long long flags;
	size_t nr_steps;
	struct step steps[];
};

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
	for (size_t i = 0; i < node->dependencies.count; i++)
		if (!node->dependencies.list[i]->place)
			return false;
	return !node->place;
}

static uint64_t shape_of(CUgraphNode node)
{
	uint64_t shape = 0;

	for (size_t i = 0; i < node->dependencies.count; i++)
		shape = (shape + node->dependencies.list[i]->place) * 0x100000001b3;
	return shape;
}

static CUresult sort_nodes(CUgraphExec exec, CUgraph graph)
{
	CUgraphNode node = NULL;
	size_t before;

	while ((node = next_child(graph, KIND_NODE, node)))
		node->place = 0;
	do {
		before = exec->nr_steps;
		while ((node = next_child(graph, KIND_NODE, node))) {
			struct step *step = &exec->steps[exec->nr_steps];

			if (!can_place(node))
				continue;
			node->place = ++exec->nr_steps;
			*step = (struct step){
				object_get(node), operation_clone(node->op), shape_of(node),
			};
			if (!step->op)
				return CUDA_ERROR_OUT_OF_MEMORY;
		}
	} while (exec->nr_steps > before);
	/* Any that are left form a cycle. */
	return require(exec->nr_steps == graph->nr_nodes);
}

static CUresult exec_new(CUgraphExec *result, CUgraph graph, void *ctx)
{
	size_t size = sizeof(**result) + graph->nr_nodes * sizeof(struct step);
	CUgraphExec exec = object_new(KIND_EXEC, size, ctx);
	CUresult ret;

	if (!exec)
		return CUDA_ERROR_OUT_OF_MEMORY;
	exec->object.release = exec_release;
	ret = sort_nodes(exec, graph);
	if (ret)
		object_destroy(exec);
	return ret ?: GIVE(result, exec);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: refuse_unsafe() ?:
			    require(exec && flags < BIT(4)) ?:
			    require(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));

	ret = ret ?: context_status(current_context()) ?: exec_new(exec, graph, current_context());
	if (!ret)
		(*exec)->flags = flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
	return ret;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph,
				      CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
	CUresult ret;

	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	ret = cuGraphInstantiateWithFlags(exec, graph,
					  params->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
	params->hErrNode_out = NULL;
	params->result_out = ret ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
	return ret;
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
	locked_result ret = lock_graph(exec, KIND_EXEC);

	return ret ?: GIVE(flags, exec->flags);
}

static CUgraphExecUpdateResultInfo compare(CUgraphExec old, CUgraphExec new)
{
	CUgraphExecUpdateResultInfo info = {};

	info.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
	if (old->nr_steps != new->nr_steps)
		return info;
	for (size_t i = 0; i < old->nr_steps; i++) {
		info.errorNode = new->steps[i].node;
		if (old->steps[i].shape != new->steps[i].shape)
			return info;
	}
	info.result = CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
	for (size_t i = 0; i < old->nr_steps; i++) {
		info.errorNode = new->steps[i].node;
		if (old->steps[i].op->kind != new->steps[i].op->kind)
			return info;
	}
	return (CUgraphExecUpdateResultInfo){};
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *result)
{
	locked_result ret = lock_graph(exec, KIND_EXEC) ?: require(object_is(graph, KIND_GRAPH));
	CUgraphExecUpdateResultInfo info = {};
	CUgraphExec new;

	GIVE(result, info);
	ret = ret ?: exec_new(&new, graph, NULL);
	if (ret)
		return ret;
	info = compare(exec, new);
	for (size_t i = 0; !info.result && i < exec->nr_steps; i++) {
		struct operation *old = exec->steps[i].op;

		exec->steps[i].op = new->steps[i].op;
		new->steps[i].op = old;
	}
	object_destroy(new);
	GIVE(result, info);
	return info.result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *node,
			   CUgraphExecUpdateResult *result)
{
	CUgraphExecUpdateResultInfo info;
	CUresult ret = cuGraphExecUpdate_v2(exec, graph, &info);

	GIVE(node, info.errorNode);
	GIVE(result, info.result);
	return ret;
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

static CUresult check_memory_is_free(CUgraphExec exec)
{
	for (size_t i = 0; i < exec->nr_steps; i++) {
		const struct operation *op = exec->steps[i].op;

		if (op->kind == DO_ALLOCATE && !((struct region *)op->held[0])->freed)
			return require(exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
	}
	return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: require(object_is(exec, KIND_EXEC));

	ret = ret ?: capture_forbid(stream) ?: check_memory_is_free(exec);
	if (ret)
		return ret;
	object_get(exec);
	object_get(stream);
	for (size_t i = 0; !ret && i < exec->nr_steps; i++) {
		graph_memory_launch(exec->steps[i].op);
		ret = queue_submit(stream, operation_clone(exec->steps[i].op));
	}
	object_put(stream);
	object_put(exec);
	return ret;
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
	locked_result ret = lock_graph(exec, KIND_EXEC) ?: refuse_unsafe();

	if (!ret)
		object_destroy(exec);
	return ret;
}
