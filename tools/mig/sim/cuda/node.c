// SPDX-License-Identifier: MIT
/* The nodes of a graph, whether they are added or captured. */
#include <stdlib.h>
#include <string.h>

#include "current.h"
#include "lock.h"
#include "node.h"
#include "object.h"
#include "operation.h"
#include "queue.h"

bool nodes_have(const struct nodes *set, CUgraphNode node)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->list[i] == node)
			return true;
	return false;
}

CUresult nodes_add(struct nodes *set, const CUgraphNode *nodes, size_t count)
{
	CUgraphNode *grown = reallocarray(set->list, set->count + count + 1, sizeof(CUgraphNode));

	set->list = grown ?: set->list;
	free(set->edges);
	set->edges = calloc(set->count + count + 1, sizeof(*set->edges));
	if (!grown || !set->edges)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t i = 0; i < count; i++)
		if (!nodes_have(set, nodes[i]))
			set->list[set->count++] = nodes[i];
	return CUDA_SUCCESS;
}

bool nodes_remove(struct nodes *set, CUgraphNode node)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->list[i] == node) {
			memmove(set->list + i, set->list + i + 1,
				(--set->count - i) * sizeof(CUgraphNode));
			return true;
		}
	}
	return false;
}

void nodes_clear(struct nodes *set)
{
	free(set->list);
	free(set->edges);
	*set = (struct nodes){};
}

CUresult lock_graph(const void *handle, enum kind kind)
{
	return lock_library() ?: require(object_is(handle, kind));
}

static void node_destroy(void *object)
{
	CUgraphNode node = object;

	operation_free(node->op);
	object_put(node->original);
	free(node->pointers);
	nodes_clear(&node->dependencies);
}

bool is_node_of(CUgraphNode node, CUgraph graph)
{
	return object_is(node, KIND_NODE) && node->object.parent == &graph->object;
}

static CUresult depend(CUgraphNode node, CUgraphNode on)
{
	return require(!nodes_have(&node->dependencies, on)) ?:
	       nodes_add(&node->dependencies, &on, 1);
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
	node->ctx = graph->origin ? graph->origin->ctx : current_context();
	node->number = graph->nr_ever_added++;
	graph->nr_nodes++;
	return GIVE(result, node);
}

unsigned int next_graph_number(void)
{
	static unsigned int last;

	return ++last;
}

CUresult graph_new(CUgraph *graph, CUgraphNode parent)
{
	*graph = object_new(KIND_GRAPH, sizeof(**graph), parent);
	return *graph ? GIVE(&(*graph)->number, next_graph_number()) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUgraphNodeType node_type(CUgraphNode node)
{
	static const CUgraphNodeType types[] = {
		[DO_NOTHING] = CU_GRAPH_NODE_TYPE_EMPTY,
		[DO_KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,
		[DO_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
		[DO_FILL] = CU_GRAPH_NODE_TYPE_MEMSET,
		[DO_HOST] = CU_GRAPH_NODE_TYPE_HOST,
		[DO_WORDS] = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
		[DO_ALLOCATE] = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
		[DO_FREE] = CU_GRAPH_NODE_TYPE_MEM_FREE,
		[DO_RECORD] = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
		[DO_AWAIT] = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
		[DO_GRAPH] = CU_GRAPH_NODE_TYPE_GRAPH,
		[DO_CONDITION] = CU_GRAPH_NODE_TYPE_CONDITIONAL,
	};

	return types[node->op->kind];
}

CUgraph node_graph(CUgraphNode node)
{
	return next_child(node, KIND_GRAPH, NULL);
}

CUresult graph_add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to)
{
	return require(from != to && is_node_of(from, graph) && is_node_of(to, graph)) ?:
	       depend(to, from);
}
