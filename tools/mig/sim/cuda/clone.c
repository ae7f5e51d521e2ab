// SPDX-License-Identifier: MIT
/* Copies of graphs: clones, and those in other graphs' nodes. */
#include "clone.h"
#include "lock.h"
#include "user_object.h"

static CUresult copy_node(CUgraph to, CUgraphNode node)
{
	CUgraph child = node_graph(node);
	CUgraphNode copy;
	CUresult ret;

	if (node->op->kind == DO_ALLOCATE || node->op->kind == DO_FREE ||
	    node->op->kind == DO_CONDITION)
		return CUDA_ERROR_NOT_SUPPORTED;
	ret = graph_add_node(&copy, to, NULL, 0, operation_clone(node->op));
	if (ret)
		return ret;
	copy->ctx = node->ctx;
	copy->attributes = node->attributes;
	copy->original = object_get(node);
	node->place = (uintptr_t)copy;
	return child ? node_take_graph(copy, child) : CUDA_SUCCESS;
}

static CUresult copy_graph(CUgraph *result, CUgraph graph, CUgraphNode parent)
{
	CUresult ret = graph_new(result, parent);

	if (ret)
		return ret;
	for_each_node(node, graph)
		ret = ret ?: copy_node(*result, node);
	for_each_node(node, graph)
		for (size_t i = 0; !ret && i < node->dependencies.count; i++)
			ret = graph_add_edge(*result,
					     (CUgraphNode)node->dependencies.list[i]->place,
					     (CUgraphNode)node->place);
	ret = ret ?: holds_copy(*result, graph);
	if (ret)
		object_destroy(*result);
	return ret;
}

static bool is_within(const struct object *object, CUgraph graph)
{
	return object && (object == &graph->object || is_within(object->parent, graph));
}

CUresult node_take_graph(CUgraphNode node, CUgraph graph)
{
	CUgraph old = node_graph(node), copy;
	CUresult ret = require(object_is(graph, KIND_GRAPH) && !is_within(&node->object, graph)) ?:
		       copy_graph(&copy, graph, node);

	if (!ret)
		object_destroy(old);
	return ret;
}

CUresult cuGraphClone(CUgraph *result, CUgraph graph)
{
	CUgraph clone;
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(result) ?:
			    copy_graph(&clone, graph, NULL);

	return ret ?: GIVE(result, clone);
}

CUresult cuGraphNodeFindInClone(CUgraphNode *result, CUgraphNode original, CUgraph clone)
{
	locked_result ret = lock_graph(clone, KIND_GRAPH) ?:
			    require(object_is(original, KIND_NODE));

	if (ret)
		return ret;
	for_each_node(node, clone)
		if (node->original == original)
			return GIVE(result, node);
	return CUDA_ERROR_INVALID_VALUE;
}
