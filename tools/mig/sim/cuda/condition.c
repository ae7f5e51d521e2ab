// SPDX-License-Identifier: MIT
/* Conditional nodes, and the conditions that kernels set. */
#include <stdlib.h>

#include "condition.h"
#include "current.h"
#include "graph.h"

#define MAX_BODIES 1024

CUgraph outermost(CUgraph graph)
{
	return graph->object.parent ? outermost((CUgraph)graph->object.parent->parent) : graph;
}

static void release(void *object)
{
	struct condition *condition = object;

	object_put(condition->graph);
	free(condition->bodies);
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
					CUcontext ctx, unsigned int initial, unsigned int flags)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(handle && flags <= 1) ?:
			    check_context(context_behind(ctx));
	struct condition *condition;

	if (ret)
		return ret;
	condition = object_new(KIND_CONDITION, sizeof(*condition), context_behind(ctx));
	if (!condition)
		return CUDA_ERROR_OUT_OF_MEMORY;
	condition->object.release = release;
	condition->graph = object_get(outermost(graph));
	condition->graph->nr_loose_conditions++;
	condition->initial = initial;
	condition->starts_afresh = flags;
	condition->graph_number = condition->graph->number;
	condition->number = ++condition->graph->nr_conditions;
	return condition_list(condition) ?: GIVE(handle, condition->number);
}

CUresult prepare_condition(CUgraph graph, const CUDA_CONDITIONAL_NODE_PARAMS *p,
			   struct operation **op)
{
	static const unsigned int most[] = { 2, 1, MAX_BODIES };
	struct condition *condition = graph ? condition_find(outermost(graph)->number, p->handle) :
					      NULL;
	CUresult ret = check_context(context_behind(p->ctx)) ?:
		       require(condition && !condition->has_node &&
			       p->type < ARRAY_SIZE(most) && p->size && p->size <= most[p->type]);

	*op = ret ? NULL : operation_new(DO_CONDITION, 0);
	return *op ? GIVE(&(*op)->held[0], object_get(condition)) : ret ?: CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult condition_attach(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *params)
{
	struct condition *condition = (struct condition *)node->op->held[0];
	CUresult ret = require(condition->graph == outermost((CUgraph)node->object.parent));

	if (ret)
		return ret;
	free(condition->bodies);
	condition->bodies = calloc(params->size, sizeof(CUgraph));
	if (!condition->bodies)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (unsigned int i = 0; !ret && i < params->size; i++)
		ret = graph_new(&condition->bodies[i], node);
	if (ret)
		return ret;
	condition->has_node = true;
	condition->type = params->type;
	condition->nr_bodies = params->size;
	condition->graph->nr_loose_conditions--;
	return GIVE(&params->phGraph_out, condition->bodies);
}

CUresult condition_describe(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *params)
{
	struct condition *c = (struct condition *)node->op->held[0];

	return GIVE(params, ((CUDA_CONDITIONAL_NODE_PARAMS){
		c->number, c->type, c->nr_bodies, c->bodies, (CUcontext)c->object.parent,
	}));
}

static CUresult run_reset(CUcontext ctx, const struct operation *op)
{
	struct condition *condition = (struct condition *)op->held[0];
	locked_result ret = lock_library();

	if (condition->starts_afresh)
		condition->value = condition->initial;
	return ret;
}

struct operation *condition_reset(struct object *condition)
{
	struct operation *op = operation_new(DO_CONDITION, 0);

	if (op) {
		op->held[0] = object_get(condition);
		op->run = run_reset;
	}
	return op;
}
