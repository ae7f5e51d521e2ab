// SPDX-License-Identifier: MIT
/* Lists of a graph's nodes and edges. */
#include <string.h>

#include "lock.h"
#include "node.h"

/* The caller's arrays, each of which may be NULL, and how many rows there are so far. */
struct list {
	CUgraphNode *first, *second;
	CUgraphEdgeData *edges;
	size_t *room, count;
};

static CUresult list_begin(struct list *list)
{
	if (!list->room || (list->first ? !*list->room : list->second || list->edges))
		return CUDA_ERROR_INVALID_VALUE;
	if (list->first)
		memset(list->first, 0, *list->room * sizeof(CUgraphNode));
	if (list->second)
		memset(list->second, 0, *list->room * sizeof(CUgraphNode));
	if (list->edges)
		memset(list->edges, 0, *list->room * sizeof(*list->edges));
	return CUDA_SUCCESS;
}

static void list_add(struct list *list, CUgraphNode first, CUgraphNode second)
{
	if (list->first && list->count == *list->room)
		return;
	if (list->first)
		list->first[list->count] = first;
	if (list->second)
		list->second[list->count] = second;
	list->count++;
}

static CUresult list_nodes(CUgraph graph, bool only_roots, struct list list)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: list_begin(&list);

	if (ret)
		return ret;
	for_each_node(node, graph)
		if (!only_roots || !node->dependencies.count)
			list_add(&list, node, NULL);
	return GIVE(list.room, list.count);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
	return list_nodes(graph, false, (struct list){ nodes, .room = count });
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
	return list_nodes(graph, true, (struct list){ nodes, .room = count });
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
			    CUgraphEdgeData *edges, size_t *count)
{
	struct list list = { from, to, edges, .room = count };
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: require(!from == !to) ?:
			    list_begin(&list);

	if (ret)
		return ret;
	for_each_node(node, graph)
		for (size_t i = 0; i < node->dependencies.count; i++)
			list_add(&list, node->dependencies.list[i], node);
	return GIVE(count, list.count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
	return cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
				       size_t *count)
{
	struct list list = { nodes, NULL, edges, .room = count };
	locked_result ret = lock_graph(node, KIND_NODE) ?: list_begin(&list);

	for (size_t i = 0; !ret && i < node->dependencies.count; i++)
		list_add(&list, node->dependencies.list[i], NULL);
	return ret ?: GIVE(count, list.count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
	return cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes,
					 CUgraphEdgeData *edges, size_t *count)
{
	struct list list = { nodes, NULL, edges, .room = count };
	locked_result ret = lock_graph(node, KIND_NODE) ?: list_begin(&list);

	if (ret)
		return ret;
	for_each_node(other, node->object.parent)
		if (nodes_have(&other->dependencies, node))
			list_add(&list, other, NULL);
	return GIVE(count, list.count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
	return cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
	locked_result ret = lock_graph(node, KIND_NODE);

	return ret ?: GIVE(type, node_type(node));
}

CUresult cuGraphNodeGetContainingGraph(CUgraphNode node, CUgraph *graph)
{
	locked_result ret = lock_graph(node, KIND_NODE);

	return ret ?: GIVE(graph, (CUgraph)node->object.parent);
}

CUresult cuGraphGetId(CUgraph graph, unsigned int *id)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH);

	return ret ?: GIVE(id, graph->number);
}

CUresult cuGraphNodeGetLocalId(CUgraphNode node, unsigned int *id)
{
	locked_result ret = lock_graph(node, KIND_NODE);

	return ret ?: GIVE(id, node->number);
}

CUresult cuGraphNodeGetToolsId(CUgraphNode node, unsigned long long *id)
{
	locked_result ret = lock_graph(node, KIND_NODE);

	return ret ?: GIVE(id,
			   (uint64_t)((CUgraph)node->object.parent)->number << 32 | node->number);
}
