// SPDX-License-Identifier: MIT
/*
 * Conditional nodes. Kernels take the driver's own number for a condition, so the guest has that
 * too. It means something only in its outermost graph, which owns it.
 */
#include <search.h>
#include <stdlib.h>

#include "capture.h"
#include "condition.h"
#include "graph.h"
#include "hooks.h"

#define MAX_BODIES 1024

/* The node that has it uses it. Only the newest drivers can say what such a node holds. */
struct condition {
	struct handle handle;
	uint64_t number;
	uint32_t type, nr_bodies;
	uint64_t *bodies;
};

static void *conditions;

static int by_name(const void *left, const void *right)
{
	const struct condition *a = left, *b = right;
	uintptr_t a_graph = (uintptr_t)parent_of(a), b_graph = (uintptr_t)parent_of(b);

	if (a_graph != b_graph)
		return a_graph < b_graph ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static void clear(struct handle *condition)
{
	struct handle **known = tfind(condition, &conditions, by_name);

	if (known && *known == condition)
		tdelete(condition, &conditions, by_name);
	free(((struct condition *)condition)->bodies);
}

const struct handle_ops condition_ops = { .size = sizeof(struct condition), .clear = clear };

CUresult condition_create(struct command *command, CUgraphConditionalHandle *number,
			  struct handle *graph, struct handle *context, unsigned int value,
			  unsigned int flags)
{
	struct handle *root = handle_root(graph);
	struct condition *condition;
	CUresult ret;

	graph_adopt(root, context);
	if (context_of(root) != context)
		return CUDA_ERROR_NOT_SUPPORTED;
	context_switch(context);
	ret = handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY :
	      driver.cuGraphConditionalHandleCreate(number, graph->real, context->real, value,
						    flags);
	if (ret)
		return ret;
	condition = handle_get(KIND_CONDITION, NULL, object_local_id(), context, root);
	condition->number = *number;
	tdelete(condition, &conditions, by_name);
	must_have_memory(tsearch(condition, &conditions, by_name));
	return CUDA_SUCCESS;
}

CUresult condition_for_node(struct handle *graph, const struct proto_node *wire,
			    CUDA_CONDITIONAL_NODE_PARAMS *params, struct handle **condition)
{
	struct condition key = {
		.handle.object.parent = &handle_root(graph)->object, .number = wire->value,
	};
	struct condition **found = tfind(&key, &conditions, by_name);

	if (!found || (*found)->bodies || wire->shape.grid[0] > CU_GRAPH_COND_TYPE_SWITCH ||
	    wire->shape.grid[1] > MAX_BODIES)
		return CUDA_ERROR_INVALID_VALUE;
	*condition = &(*found)->handle;
	*params = (CUDA_CONDITIONAL_NODE_PARAMS){
		wire->value, wire->shape.grid[0], wire->shape.grid[1], NULL,
		context_of(*condition)->real,
	};
	return CUDA_SUCCESS;
}

void condition_adopt(struct handle *handle, struct handle *node,
		     const CUDA_CONDITIONAL_NODE_PARAMS *params)
{
	struct condition *condition = (struct condition *)handle;

	condition->type = params->type;
	condition->nr_bodies = params->phGraph_out ? params->size : 0;
	condition->bodies = xcalloc(params->size + 1, sizeof(*condition->bodies));
	for (uint32_t i = 0; i < condition->nr_bodies; i++) {
		struct graph *body = handle_get(KIND_GRAPH, params->phGraph_out[i], 0,
						context_of(node), node);

		body->lent = true;
		body->is_conditional = true;
		condition->bodies[i] = body->ordered.handle.object.id;
	}
	must_have_memory(object_use(&node->object, &handle->object, 0));
}

CUresult condition_read(struct command *command, struct handle *node, struct proto_node *wire)
{
	for_each_dependency(each, &node->object) {
		struct condition *condition = (struct condition *)each->on;

		if (each->on->kind != KIND_CONDITION)
			continue;
		wire->value = condition->number;
		wire->shape.grid[0] = condition->type;
		wire->shape.grid[1] = condition->nr_bodies;
		command_give_copy(command, condition->bodies,
				  condition->nr_bodies * sizeof(*condition->bodies));
		return CUDA_SUCCESS;
	}
	return CUDA_ERROR_NOT_SUPPORTED;
}
