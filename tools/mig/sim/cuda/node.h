/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"
#include "operation.h"

/* A set, in the order of insertion. Each edge is an ordinary one. */
struct nodes {
	CUgraphNode *list;
	CUgraphEdgeData *edges;
	size_t count;
};

struct attributes {
	int priority;
	CUlaunchMemSyncDomain domain;
	CUsynchronizationPolicy policy;
};

/* Its parent, if it has one, is the node that it is in. */
struct CUgraph_st {
	struct object object;
	size_t nr_nodes;
	unsigned int number, nr_ever_added;
	/* Those that were made for it and have no node yet, and all that were. */
	unsigned int nr_loose_conditions, nr_conditions;
	/* While it is being captured. */
	CUstream origin;
	uint64_t id;
	CUstreamCaptureMode mode;
	const void *thread;
	bool spoiled;
	/* The program made it, so a capture that fails leaves it. */
	bool given;

	LIST_ENTRY(CUgraph_st) capturing;
};

struct CUgraphNode_st {
	struct object object;
	struct operation *op;
	struct nodes dependencies;
	CUcontext ctx;
	unsigned int number;
	struct attributes attributes;
	/* What it is a copy of, and the last pointers to its parameters that it gave out. */
	CUgraphNode original;
	void **pointers;
	/* Scratch space for a walk of the graph. */
	size_t place;
};

#define for_each_node(each, graph) \
	for (CUgraphNode each = NULL; (each = next_child(graph, KIND_NODE, each));)

bool nodes_have(const struct nodes *set, CUgraphNode node);
CUresult nodes_add(struct nodes *set, const CUgraphNode *nodes, size_t count);
bool nodes_remove(struct nodes *set, CUgraphNode node);
void nodes_clear(struct nodes *set);

/* Graph calls report a bad handle as a bad value. */
CUresult lock_graph(const void *handle, enum kind kind);
CUresult graph_new(CUgraph *graph, CUgraphNode parent);
/* Graphs and executable graphs are numbered together. */
unsigned int next_graph_number(void);
CUgraphNodeType node_type(CUgraphNode node);
/* The graph that is in @node, or NULL. */
CUgraph node_graph(CUgraphNode node);
bool is_node_of(CUgraphNode node, CUgraph graph);
/* Takes @op. */
CUresult graph_add_node(CUgraphNode *result, CUgraph graph, const CUgraphNode *deps,
			size_t nr_deps, struct operation *op);
CUresult graph_add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to);
