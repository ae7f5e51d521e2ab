// SPDX-License-Identifier: MIT
/* The nodes of a graph, whether they are added or captured. */
#include <stdlib.h>

#include "lock.h"
#include "node.h"
#include "object.h"
#include "operation.h"

static void node_destroy(void *object)
{
	CUgraphNode node = object;

	operation_free(node->op);
	free(node->dependencies);
}

static bool is_node_of(CUgraphNode node, CUgraph graph)
{
	return object_is(node, KIND_NODE) && node->object.parent == &graph->object;
}

static CUresult depend(CUgraphNode node, CUgraphNode on)
{
	CUgraphNode *grown;

	for (size_t i = 0; i < node->nr_dependencies; i++)
		if (node->dependencies[i] == on)
			return CUDA_ERROR_INVALID_VALUE;
	grown = reallocarray(node->dependencies, node->nr_dependencies + 1, sizeof(CUgraphNode));
	if (!grown)
		return CUDA_ERROR_OUT_OF_MEMORY;
	grown[node->nr_dependencies++] = on;
	node->dependencies = grown;
	return CUDA_SUCCESS;
}

CUresult graph_add_node(CUgraphNode *result, CUgraph graph, const CUgraphNode *deps,
			size_t nr_deps, struct operation *op)
{
	CUgraphNode node = op ? object_new(KIND_NODE, sizeof(*node), graph) : NULL;
	CUresult ret = require(result && (deps || !nr_deps));

	if (!node) {
		operation_free(op);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	node->object.destroy = node_destroy;
	node->op = op;
	for (size_t i = 0; !ret && i < nr_deps; i++)
		ret = require(deps[i] != node && is_node_of(deps[i], graph)) ?:
		      depend(node, deps[i]);
	if (ret) {
		object_destroy(node);
		return ret;
	}
	graph->nr_nodes++;
	return GIVE(result, node);
}

CUresult graph_append(CUgraph graph, struct operation *op)
{
	CUgraphNode node, last = graph->last_captured;
	CUresult ret = graph_add_node(&node, graph, &last, !!last, op);

	if (!ret)
		graph->last_captured = node;
	return ret;
}

CUresult graph_new(CUgraph *graph)
{
	*graph = object_new(KIND_GRAPH, sizeof(**graph), NULL);
	return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult graph_add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to)
{
	return require(from != to && is_node_of(from, graph) && is_node_of(to, graph)) ?:
	       depend(to, from);
}
