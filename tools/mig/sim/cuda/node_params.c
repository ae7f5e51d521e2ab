// SPDX-License-Identifier: MIT
/* The calls that take a node of any type. */
#include <stdlib.h>

#include "clone.h"
#include "condition.h"
#include "copy.h"
#include "current.h"
#include "event.h"
#include "function.h"
#include "graph.h"
#include "memory_op.h"
#include "node_params.h"
#include "nvidia/edges.h"
#include "pool.h"

#define TYPE(name) CU_GRAPH_NODE_TYPE_##name

static CUresult prepare_plain(enum operation_kind kind, struct operation **op)
{
	*op = operation_new(kind, 0);
	return *op ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult prepare_host(const CUDA_HOST_NODE_PARAMS_v2 *params, struct operation **op)
{
	CUresult ret = require(params->fn) ?: prepare_plain(DO_HOST, op);

	if (!ret)
		(*op)->host.callback = NULL;
	return ret ?: GIVE(&(*op)->host.function, params->fn) ?:
	       GIVE(&(*op)->host.data, params->userData);
}

static CUresult check_allocation(const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *p)
{
	return require(p->bytesize && p->poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
		       p->poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
		       !p->poolProps.location.id) ?:
	       p->poolProps.handleTypes ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

CUresult prepare_any(CUgraph graph, CUgraphNodeParams *p, struct operation **op)
{
	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	switch (p->type) {
	case TYPE(KERNEL):
		return prepare_node((const CUDA_KERNEL_NODE_PARAMS *)&p->kernel, op);
	case TYPE(MEMCPY):
		return prepare_copy(&p->memcpy.copyParams, op);
	case TYPE(MEMSET):
		return prepare_fill((const CUDA_MEMSET_NODE_PARAMS *)&p->memset, op);
	case TYPE(HOST):
		return prepare_host(&p->host, op);
	case TYPE(GRAPH):
		return require(object_is(p->graph.graph, KIND_GRAPH)) ?:
		       prepare_plain(DO_GRAPH, op);
	case TYPE(EMPTY):
		return prepare_plain(DO_NOTHING, op);
	case TYPE(WAIT_EVENT):
		return prepare_event(DO_AWAIT, p->eventWait.event, op);
	case TYPE(EVENT_RECORD):
		return prepare_event(DO_RECORD, p->eventRecord.event, op);
	case TYPE(MEM_ALLOC):
		return check_allocation(&p->alloc) ?:
		       prepare_allocation(p->alloc.bytesize, &p->alloc.dptr, op);
	case TYPE(MEM_FREE):
		return prepare_free(p->free.dptr, op);
	case TYPE(BATCH_MEM_OP):
		return prepare_memory_ops(p->memOp.paramArray, p->memOp.count, p->memOp.flags, op);
	case TYPE(CONDITIONAL):
		return prepare_condition(graph, &p->conditional, op);
	default:
		return require(p->type <= TYPE(CONDITIONAL)) ?: CUDA_ERROR_NOT_SUPPORTED;
	}
}

static void remove_node(CUgraphNode node)
{
	CUgraph graph = (CUgraph)node->object.parent;

	for_each_node(other, graph)
		nodes_remove(&other->dependencies, node);
	graph->nr_nodes--;
	object_destroy(node);
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			   const CUgraphEdgeData *edges, size_t nr_deps, CUgraphNodeParams *params)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH);
	struct operation *op;

	if (!ret && !edges_are_plain(edges, nr_deps))
		return CUDA_ERROR_NOT_SUPPORTED;
	ret = ret ?: prepare_any(graph, params, &op) ?:
	      graph_add_node(node, graph, deps, nr_deps, op);
	if (ret)
		return ret;
	if (params->type == TYPE(GRAPH))
		ret = node_take_graph(*node, params->graph.graph);
	else if (params->type == TYPE(CONDITIONAL))
		ret = condition_attach(*node, &params->conditional);
	if (ret)
		remove_node(*node);
	return ret;
}

static bool has_memory_nodes(CUgraph graph)
{
	for_each_node(node, graph)
		if (node->op->kind == DO_ALLOCATE || node->op->kind == DO_FREE)
			return true;
	return false;
}

CUresult cuGraphDestroyNode(CUgraphNode node)
{
	locked_result ret = lock_graph(node, KIND_NODE);
	CUgraph graph = ret ? NULL : (CUgraph)node->object.parent;

	if (ret || has_memory_nodes(graph))
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	if (graph->origin)
		return CUDA_ERROR_ILLEGAL_STATE;
	remove_node(node);
	return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *params)
{
	locked_result ret = lock_graph(node, KIND_NODE) ?:
			    require(params && params->type == node_type(node));
	struct operation *op;

	if (ret || params->type == TYPE(MEM_ALLOC) || params->type == TYPE(MEM_FREE) ||
	    params->type == TYPE(CONDITIONAL))
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	if (params->type == TYPE(GRAPH))
		return node_take_graph(node, params->graph.graph);
	ret = prepare_any(NULL, params, &op);
	if (ret)
		return ret;
	operation_free(node->op);
	node->op = op;
	return CUDA_SUCCESS;
}

/* What a simulated library does in a capture has no function. */
static CUresult describe_kernel(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v3 *to)
{
	CUfunction function = (CUfunction)node->op->held[0];
	const uint32_t *grid = node->op->kernel.grid, *block = node->op->kernel.block;
	void **pointers;

	if (!function)
		return CUDA_ERROR_NOT_SUPPORTED;
	pointers = reallocarray(node->pointers, function->ptx->nr_params + 1, sizeof(void *));
	if (!pointers)
		return CUDA_ERROR_OUT_OF_MEMORY;
	node->pointers = pointers;
	for (uint32_t i = 0; i < function->ptx->nr_params; i++)
		pointers[i] = node->op->bytes + function->ptx->params[i].offset;
	*to = (CUDA_KERNEL_NODE_PARAMS_v3){
		function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
		node->op->kernel.shared, pointers, NULL, node->op->kernel.named_by, node->ctx,
	};
	return CUDA_SUCCESS;
}

static CUresult describe(CUgraphNode node, CUgraphNodeParams *to)
{
	struct operation *op = node->op;
	const struct region *region = (struct region *)op->held[0];

	switch (to->type) {
	case TYPE(KERNEL):
		return describe_kernel(node, &to->kernel);
	case TYPE(MEMCPY):
		to->memcpy.copyCtx = node->ctx;
		return GIVE(&to->memcpy.copyParams, op->given.copy);
	case TYPE(MEMSET):
		to->memset.ctx = node->ctx;
		return GIVE((CUDA_MEMSET_NODE_PARAMS *)&to->memset, op->given.fill);
	case TYPE(HOST):
		to->host.fn = op->host.function;
		return GIVE(&to->host.userData, op->host.data);
	case TYPE(GRAPH):
		return GIVE(&to->graph.graph, node_graph(node));
	case TYPE(WAIT_EVENT):
	case TYPE(EVENT_RECORD):
		return GIVE(&to->eventWait.event, (CUevent)op->held[0]);
	case TYPE(MEM_ALLOC):
		to->alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
		to->alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
		to->alloc.bytesize = region->range.size;
		return GIVE(&to->alloc.dptr, region->range.address);
	case TYPE(MEM_FREE):
		return GIVE(&to->free.dptr, region->range.address);
	case TYPE(BATCH_MEM_OP):
		return GIVE(&to->memOp, ((CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){
			node->ctx, op->size / sizeof(*to->memOp.paramArray), (void *)op->bytes, 0,
		}));
	case TYPE(CONDITIONAL):
		return condition_describe(node, &to->conditional);
	default:
		return CUDA_SUCCESS;
	}
}

CUresult cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams *params)
{
	locked_result ret = lock_graph(node, KIND_NODE) ?: require(params);

	if (ret)
		return ret;
	*params = (CUgraphNodeParams){ .type = node_type(node), .reserved1 = {} };
	return describe(node, params);
}
