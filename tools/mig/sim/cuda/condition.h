/* SPDX-License-Identifier: MIT */
#pragma once

#include "node.h"

/* Its context owns it, since an executable graph can outlive the graph that it was made for. */
struct condition {
	struct object object;
	/* The outermost one. */
	CUgraph graph;
	/* The program's handle. As in NVIDIA's driver, each outermost graph counts from 1. */
	unsigned int graph_number;
	uint64_t number;
	uint32_t value, initial;
	bool starts_afresh, has_node;
	CUgraphConditionalNodeType type;
	unsigned int nr_bodies;
	CUgraph *bodies;
};

CUgraph outermost(CUgraph graph);
/* It can then be found until it is destroyed. */
CUresult condition_list(struct condition *condition);
struct condition *condition_find(unsigned int graph_number, uint64_t number);
/* The @op holds the condition. In an executable graph it also holds the bodies, as another. */
CUresult prepare_condition(CUgraph graph, const CUDA_CONDITIONAL_NODE_PARAMS *params,
			   struct operation **op);
/* Gives a new @node its bodies. */
CUresult condition_attach(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *params);
CUresult condition_describe(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *params);
/* What a launch of its graph begins with, or NULL for want of memory. */
struct operation *condition_reset(struct object *condition);
