// SPDX-License-Identifier: MIT
/* Adds a node of any type to a graph, or changes one there or in an executable graph. */
#include "capture.h"
#include "condition.h"
#include "copy.h"
#include "forward/wire/payload.h"
#include "forward/worker/core/callback.h"
#include "graph.h"
#include "hooks.h"
#include "memory_op.h"
#include "pool.h"

/* A node as the driver takes it. */
struct driver_node {
	CUgraphNodeParams params;
	/* The function, kernel, event, graph or condition that it names. */
	struct handle *object;
	struct driver_launch launch;
	CUstreamBatchMemOpParams ops[PROTO_MAX_MEMORY_OPS];
};

static CUresult describe_kernel(struct command *command, struct handle *graph,
				const struct proto_node *wire, const void *bytes, size_t size,
				struct driver_node *to)
{
	struct handle *code = to->object;

	if (!code || (code->object.kind != KIND_FUNCTION && code->object.kind != KIND_KERNEL))
		return CUDA_ERROR_INVALID_HANDLE;
	if (wire->shape.nr_attributes)
		return CUDA_ERROR_INVALID_VALUE;
	return launch_describe(&to->launch, code, &wire->shape, NULL, bytes, size) ?:
	       kernel_describe(command, graph, code, &to->launch, (void *)&to->params.kernel);
}

/* What a graph keeps alive must be of its own context, so that each context can end. */
static CUresult check_object(struct command *command, struct handle *graph, struct handle *object,
			     uint16_t kind)
{
	struct handle *context;
	CUresult ret;

	if (!object || object->object.kind != kind)
		return CUDA_ERROR_INVALID_VALUE;
	context = context_of(handle_root(object));
	ret = graph_give_context(command, graph, handle_root(object));
	return ret ?:
	       !context || context == command->home ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult describe_memory_ops(struct command *command, const void *bytes, size_t size,
				    struct driver_node *to)
{
	size_t count = size / sizeof(struct proto_memory_op);

	if (count > PROTO_MAX_MEMORY_OPS)
		return CUDA_ERROR_INVALID_VALUE;
	to->params.memOp = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){
		command->home->real, count, to->ops, 0,
	};
	return memory_ops_describe(command, bytes, count, to->ops);
}

static CUresult describe_work(struct command *command, struct handle *graph,
			      const struct proto_node *wire, const void *bytes, size_t size,
			      struct driver_node *to)
{
	CUgraphNodeParams *params = &to->params;
	struct object *range = object_find_overlap(wire->value, 1);

	switch (wire->type) {
	case CU_GRAPH_NODE_TYPE_MEMCPY:
		params->memcpy.copyCtx = command->home->real;
		return copy_describe(command, &wire->copy, &params->memcpy.copyParams) ?:
		       graph_use_held(graph, command);
	case CU_GRAPH_NODE_TYPE_MEMSET:
		params->memset.ctx = command->home->real;
		return fill_describe(command, &wire->fill, (void *)&params->memset);
	case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
		return describe_memory_ops(command, bytes, size, to);
	case CU_GRAPH_NODE_TYPE_HOST:
		params->host.fn = callback_host_function;
		params->host.userData = (void *)wire->value;
		return CUDA_SUCCESS;
	case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		params->alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
		params->alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
		params->alloc.bytesize = wire->value;
		return CUDA_SUCCESS;
	case CU_GRAPH_NODE_TYPE_CONDITIONAL:
		return condition_for_node(graph, wire, &params->conditional, &to->object);
	case CU_GRAPH_NODE_TYPE_MEM_FREE:
		params->free.dptr = wire->value;
		command_hold(command, to_handle(range));
		return range && range->kind == KIND_GRAPH_MEMORY ? CUDA_SUCCESS :
								   CUDA_ERROR_INVALID_VALUE;
	default:
		return CUDA_ERROR_NOT_SUPPORTED;
	}
}

static CUresult describe(struct command *command, struct handle *graph,
			 const struct proto_node *wire, const void *bytes, size_t size,
			 struct driver_node *to)
{
	to->params = (CUgraphNodeParams){ .type = wire->type, .reserved1 = {} };
	to->object = handle_find(wire->object, ANY_KIND);
	command_hold(command, to->object);
	switch (wire->type) {
	case CU_GRAPH_NODE_TYPE_KERNEL:
		return describe_kernel(command, graph, wire, bytes, size, to);
	case CU_GRAPH_NODE_TYPE_GRAPH:
		to->params.graph.graph = real_of(to->object);
		return check_object(command, graph, to->object, KIND_GRAPH);
	case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
	case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		/* The two have their event in the same place. */
		to->params.eventWait.event = real_of(to->object);
		return check_object(command, graph, to->object, KIND_EVENT);
	case CU_GRAPH_NODE_TYPE_EMPTY:
		return CUDA_SUCCESS;
	default:
		return graph_give_context(command, graph, NULL) ?:
		       describe_work(command, graph, wire, bytes, size, to);
	}
}

/* With @added, the node's work counts towards what one launch does. */
static void keep_what_it_names(struct handle *graph, const struct driver_node *node, bool added)
{
	const CUDA_MEMCPY3D *copy = &node->params.memcpy.copyParams;
	CUgraphNodeType type = node->params.type;

	if (type == CU_GRAPH_NODE_TYPE_KERNEL)
		graph_add_work(graph, node->object, 0, added, 0);
	else if (type == CU_GRAPH_NODE_TYPE_MEMCPY && added)
		graph_add_work(graph, NULL, 0, 0, copy->WidthInBytes * copy->Height * copy->Depth);
	else if (type == CU_GRAPH_NODE_TYPE_GRAPH && added)
		graph_add_graph(graph, node->object);
	else if (type == CU_GRAPH_NODE_TYPE_GRAPH)
		graph_use_all(graph, node->object);
	else if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT || type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
		graph_use_event(graph, node->object);
}

CUresult node_add(struct command *command, CUgraphNode *node, CUdeviceptr *address,
		  struct handle *graph, size_t nr_deps, const CUgraphNode *deps,
		  const CUgraphEdgeData *edges, const struct proto_node *wire, const void *bytes,
		  size_t size)
{
	struct driver_node described;
	CUresult ret = describe(command, graph, wire, bytes, size, &described);

	context_switch(command->home);
	ret = ret ?: driver.cuGraphAddNode_v2(node, graph->real, deps, edges, nr_deps,
					      &described.params);
	if (ret)
		return ret;
	keep_what_it_names(graph, &described, true);
	if (wire->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
		command->created = handle_get(KIND_NODE, *node, 0, command->home, graph);
		condition_adopt(described.object, command->created, &described.params.conditional);
	}
	if (wire->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
		*address = described.params.alloc.dptr;
		graph_memory_add(*address, wire->value);
	}
	return CUDA_SUCCESS;
}

/* The driver is about to end a node, or the graph in it, which no other call may be using. */
static bool is_shared(const struct object *object, unsigned int own_users)
{
	for_each_owned(each, object) {
		if (each->object->kind == KIND_CAPTURE || is_shared(each->object, 0))
			return true;
		own_users++;
	}
	return object->users > own_users;
}

static void hide_child_graph(struct handle *node)
{
	for_each_owned(each, &node->object)
		object_hide(each->object);
}

CUresult node_set(struct command *command, uint64_t *root, struct handle *exec, struct handle *node,
		  const struct proto_node *wire, const void *bytes, size_t size)
{
	struct handle *graph = exec ?: handle_root(node);
	struct driver_node described;
	CUresult ret;

	if (wire->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (exec)
		backlog_wait_for_all(command, job_changes_object);
	ret = describe(command, graph, wire, bytes, size, &described);
	if (ret || node->object.hidden)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	if (!exec && wire->type == CU_GRAPH_NODE_TYPE_GRAPH && is_shared(&node->object, 1))
		return CUDA_ERROR_ILLEGAL_STATE;
	context_switch(command->home);
	ret = exec ? driver.cuGraphExecNodeSetParams(exec->real, node->real, &described.params) :
		     driver.cuGraphNodeSetParams(node->real, &described.params);
	if (!exec && wire->type == CU_GRAPH_NODE_TYPE_GRAPH)
		hide_child_graph(node);
	if (!ret)
		keep_what_it_names(graph, &described, false);
	*root = graph->object.id;
	return ret;
}

CUresult node_destroy(struct command *command, struct handle *node)
{
	bool is_captured = ((struct graph *)handle_root(node))->lent;
	CUresult ret = is_captured || is_shared(&node->object, 1) ? CUDA_ERROR_ILLEGAL_STATE :
		       driver.cuGraphDestroyNode(node->real);

	if (!ret)
		object_hide(&node->object);
	return ret;
}

CUresult node_enable(struct command *command, struct handle *exec, struct handle *node,
		     unsigned int enabled)
{
	backlog_wait_for_all(command, job_changes_object);
	return node->object.hidden ? CUDA_ERROR_INVALID_VALUE :
				     driver.cuGraphNodeSetEnabled(exec->real, node->real, enabled);
}
