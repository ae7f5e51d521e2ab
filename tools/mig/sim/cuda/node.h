/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"
#include "operation.h"

struct CUgraph_st {
	struct object object;
	size_t nr_nodes;
	/* While it is being captured. */
	CUstream origin;
	CUgraphNode last_captured;
	bool spoiled;
};

struct CUgraphNode_st {
	struct object object;
	struct operation *op;
	CUgraphNode *dependencies;
	size_t nr_dependencies;
	/* While the graph is being sorted. */
	bool placed;
};

CUresult graph_new(CUgraph *graph);
CUresult graph_append(CUgraph graph, struct operation *op);
/* Takes @op. */
CUresult graph_add_node(CUgraphNode *result, CUgraph graph, const CUgraphNode *deps,
			size_t nr_deps, struct operation *op);
CUresult graph_add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to);
