// SPDX-License-Identifier: MIT
/* Executable graphs. Launching one queues its nodes in an order that their dependencies allow. */
#include "capture.h"
#include "condition.h"
#include "copy.h"
#include "current.h"
#include "event.h"
#include "graph.h"
#include "lock.h"
#include "node.h"
#include "node_params.h"
#include "pool.h"
#include "queue.h"
#include "stream.h"
#include "user_object.h"

struct step {
	CUgraphNode node;
	struct operation *op;
	/* A digest of the places of its dependencies, in their order. */
	uint64_t shape;
	bool disabled;
};

struct CUgraphExec_st {
	struct object object;
	unsigned long long flags;
	/* Its own, and that of the outermost graph that it was made or updated from. */
	unsigned int number, source;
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

static CUresult exec_new(CUgraphExec *result, CUgraph graph, void *ctx);

/* The graph in a node becomes an executable one, which lasts as long as the step's @op. */
static CUresult nest(CUgraphExec exec, struct operation *op, CUgraph graph)
{
	CUgraphExec inner;
	CUresult ret = exec_new(&inner, graph, NULL);

	if (ret)
		return ret;
	ret = holds_copy(exec, inner);
	op->held[0] = object_get(inner);
	object_destroy(inner);
	return ret;
}

static CUgraphExec inner_of(const struct operation *op)
{
	return op->kind == DO_GRAPH ? (CUgraphExec)op->held[0] : NULL;
}

/* A child graph, or all of a conditional node's bodies. */
static CUgraphExec below(const struct operation *op)
{
	return op->kind == DO_CONDITION ? (CUgraphExec)op->held[1] : inner_of(op);
}

static bool suits_a_body(CUgraphExec exec)
{
	for (size_t i = 0; i < exec->nr_steps; i++) {
		const struct operation *op = exec->steps[i].op;

		if (inner_of(op) ? !suits_a_body(inner_of(op)) :
				   op->kind > DO_FILL && op->kind != DO_CONDITION)
			return false;
	}
	return true;
}

/* Without the lock, as a stream runs any operation. */
static CUresult run_step(CUcontext ctx, const struct step *step, const struct operation *around)
{
	struct operation *op;
	CUresult ret;

	sim_lock();
	op = operation_clone(step->op);
	ret = op ? context_status(ctx) : CUDA_ERROR_OUT_OF_MEMORY;
	sim_unlock();
	if (!ret && op->run && !step->disabled) {
		op->nr_sms = around->nr_sms;
		op->conditions_of = around->conditions_of;
		ret = op->run(ctx, op);
	}
	for (size_t i = 0; !ret && inner_of(op) && i < inner_of(op)->nr_steps; i++)
		ret = run_step(ctx, &inner_of(op)->steps[i], around);
	sim_lock();
	operation_free(op);
	sim_unlock();
	return ret;
}

static CUresult run_condition(CUcontext ctx, const struct operation *op)
{
	const struct condition *condition = (struct condition *)op->held[0];
	CUgraphExec bodies = (CUgraphExec)op->held[1];
	CUresult ret = CUDA_SUCCESS;
	uint32_t choice;

	do {
		sim_lock();
		choice = condition->type == CU_GRAPH_COND_TYPE_SWITCH ? condition->value :
									!condition->value;
		sim_unlock();
		if (choice < bodies->nr_steps)
			ret = run_step(ctx, &bodies->steps[choice], op);
	} while (!ret && !choice && condition->type == CU_GRAPH_COND_TYPE_WHILE);
	return ret;
}

/* The bodies become the steps of an executable graph, which the node's @op holds. */
static CUresult nest_bodies(CUgraphExec exec, struct operation *op)
{
	const struct condition *condition = (struct condition *)op->held[0];
	size_t size = condition->nr_bodies * sizeof(struct step);
	CUgraphExec all = object_new(KIND_EXEC, sizeof(*all) + size, NULL);
	CUresult ret = CUDA_SUCCESS;

	if (!all)
		return CUDA_ERROR_OUT_OF_MEMORY;
	all->object.release = exec_release;
	op->held[1] = object_get(all);
	op->run = run_condition;
	while (!ret && all->nr_steps < condition->nr_bodies) {
		struct operation *body = operation_new(DO_GRAPH, 0);

		all->steps[all->nr_steps].op = body;
		ret = body ? nest(exec, body, condition->bodies[all->nr_steps++]) :
			     CUDA_ERROR_OUT_OF_MEMORY;
	}
	ret = ret ?: require(suits_a_body(all));
	object_destroy(all);
	return ret;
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
				object_get(node), operation_clone(node->op), shape_of(node), false,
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
	exec->number = next_graph_number();
	exec->source = outermost(graph)->number;
	ret = sort_nodes(exec, graph) ?: holds_copy(exec, graph);
	for (struct step *step = exec->steps; !ret && step < exec->steps + exec->nr_steps; step++)
		if (step->op->kind == DO_GRAPH)
			ret = nest(exec, step->op, node_graph(step->node));
		else if (step->op->kind == DO_CONDITION)
			ret = nest_bodies(exec, step->op);
	if (ret)
		object_destroy(exec);
	return ret ?: GIVE(result, exec);
}

static bool is_conditional(const struct object *node)
{
	return node && ((CUgraphNode)node)->op->kind == DO_CONDITION;
}

static bool has_instance(CUcontext ctx, CUgraphNode node)
{
	for (CUgraphExec exec = NULL; ctx && (exec = next_child(ctx, KIND_EXEC, exec));)
		for (size_t i = 0; i < exec->nr_steps; i++)
			if (exec->steps[i].node == node)
				return true;
	return false;
}

/* A condition has one value, so its graph can have only one instance at a time. */
static CUresult check_conditions(CUgraph graph)
{
	if (is_conditional(graph->object.parent))
		return CUDA_ERROR_NOT_SUPPORTED;
	for_each_node(node, graph) {
		if (!is_conditional(&node->object))
			continue;
		if (has_instance(current_context(), node))
			return CUDA_ERROR_NOT_SUPPORTED;
		break;
	}
	return require(!graph->nr_loose_conditions);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: refuse_unsafe() ?:
			    require(exec && flags < BIT(4)) ?:
			    require(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));

	ret = ret ?: check_conditions(graph);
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

CUresult cuGraphExecGetId(CUgraphExec exec, unsigned int *id)
{
	locked_result ret = lock_graph(exec, KIND_EXEC);

	return ret ?: GIVE(id, exec->number);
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
	info = (CUgraphExecUpdateResultInfo){};
	for (size_t i = 0; !info.result && i < old->nr_steps; i++)
		if (inner_of(old->steps[i].op))
			info = compare(inner_of(old->steps[i].op), inner_of(new->steps[i].op));
	return info;
}

static void swap_operations(CUgraphExec a, CUgraphExec b)
{
	for (size_t i = 0; i < a->nr_steps; i++) {
		struct operation *op = a->steps[i].op;

		if (inner_of(op)) {
			swap_operations(inner_of(op), inner_of(b->steps[i].op));
			continue;
		}
		a->steps[i].op = b->steps[i].op;
		b->steps[i].op = op;
	}
}

static CUresult update(CUgraphExec root, CUgraphExec exec, CUgraph graph,
		       CUgraphExecUpdateResultInfo *info)
{
	CUgraphExec new;
	CUresult ret = exec_new(&new, graph, NULL);

	if (ret)
		return ret;
	*info = compare(exec, new);
	ret = info->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : holds_copy(root, new);
	if (!ret)
		swap_operations(exec, new);
	if (!ret && exec == root)
		root->source = new->source;
	object_destroy(new);
	return ret;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *result)
{
	locked_result ret = lock_graph(exec, KIND_EXEC) ?: require(object_is(graph, KIND_GRAPH));
	CUgraphExecUpdateResultInfo info = {};

	ret = ret ?: update(exec, exec, graph, &info);
	GIVE(result, info);
	return ret;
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

static struct step *find_step(CUgraphExec exec, CUgraphNode node)
{
	struct step *found = NULL, *end = exec->steps + exec->nr_steps;

	for (struct step *step = exec->steps; !found && step < end; step++) {
		if (node && step->node == node && !node->object.destroyed)
			return step;
		found = below(step->op) ? find_step(below(step->op), node) : NULL;
	}
	return found;
}

/* Takes @op. */
static CUresult replace_step(CUgraphExec exec, CUgraphNode node, struct operation *op)
{
	struct step *step = find_step(exec, node);
	CUresult ret = require(step && step->op->kind == op->kind);

	operation_free(ret ? op : step->op);
	return ret ?: GIVE(&step->op, op);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
	locked_result ret = lock_graph(exec, KIND_EXEC) ?: require(params);
	struct step *step = ret ? NULL : find_step(exec, node);
	struct operation *op;

	ret = ret ?: require(step && params->type == node_type(node));
	if (ret || step->op->kind == DO_ALLOCATE || step->op->kind == DO_FREE ||
	    step->op->kind == DO_CONDITION)
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	if (!inner_of(step->op))
		return prepare_any(NULL, params, &op) ?: replace_step(exec, node, op);
	return require(object_is(params->graph.graph, KIND_GRAPH) &&
		       !update(exec, inner_of(step->op), params->graph.graph,
			       &(CUgraphExecUpdateResultInfo){}));
}

static CUresult lock_switchable(CUgraphExec exec, CUgraphNode node, struct step **step)
{
	CUresult ret = lock_graph(exec, KIND_EXEC);
	enum operation_kind kind;

	*step = ret ? NULL : find_step(exec, node);
	kind = *step ? (*step)->op->kind : DO_NOTHING;
	return ret ?: require(kind == DO_KERNEL || kind == DO_COPY || kind == DO_FILL);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned int enabled)
{
	struct step *step;
	locked_result ret = lock_switchable(exec, node, &step);

	return ret ?: GIVE(&step->disabled, !enabled);
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned int *enabled)
{
	struct step *step;
	locked_result ret = lock_switchable(exec, node, &step);

	return ret ?: GIVE(enabled, !step->disabled);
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
			return require(exec->flags &
				       CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
	}
	return CUDA_SUCCESS;
}

static struct operation *copy_to_launch(const struct operation *op, unsigned int source)
{
	struct operation *copy = operation_clone(op);

	if (copy)
		copy->conditions_of = source;
	return copy;
}

static CUresult submit_steps(CUgraphExec exec, unsigned int source, CUstream stream)
{
	CUresult ret = CUDA_SUCCESS;

	for (struct step *step = exec->steps; !ret && step < exec->steps + exec->nr_steps; step++) {
		const struct operation *op = step->op;

		graph_memory_launch(op);
		if (inner_of(op))
			ret = submit_steps(inner_of(op), source, stream);
		else if (op->kind == DO_RECORD || op->kind == DO_AWAIT)
			ret = event_launch(stream, op);
		else if (!step->disabled)
			ret = queue_submit(stream, copy_to_launch(op, source));
	}
	return ret;
}

static CUresult reset_conditions(CUgraphExec exec, CUstream stream)
{
	CUresult ret = CUDA_SUCCESS;

	for (struct step *step = exec->steps; !ret && step < exec->steps + exec->nr_steps; step++) {
		if (step->op->kind == DO_CONDITION)
			ret = queue_submit(stream, condition_reset(step->op->held[0]));
		if (!ret && below(step->op))
			ret = reset_conditions(below(step->op), stream);
	}
	return ret;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: require(object_is(exec, KIND_EXEC));

	ret = ret ?: capture_forbid(stream) ?: check_memory_is_free(exec);
	if (ret)
		return ret;
	object_get(exec);
	object_get(stream);
	ret = reset_conditions(exec, stream) ?: submit_steps(exec, exec->source, stream) ?:
	      holds_extend(exec, stream);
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
