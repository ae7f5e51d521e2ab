/* SPDX-License-Identifier: MIT */
#pragma once

#include "node.h"

/* Its context owns it, since an executable graph can outlive the graph that it was made for. */
struct condition {
	struct object object;
	/* The outermost one. */
	CUgraph graph;
	uint32_t value, initial;
	bool starts_afresh, has_node;
	CUgraphConditionalNodeType type;
	unsigned int nr_bodies;
	CUgraph *bodies;
};

/* The @op holds the condition. In an executable graph it also holds the bodies, as another. */
CUresult prepare_condition(const CUDA_CONDITIONAL_NODE_PARAMS *params, struct operation **op);
/* Gives a new @node its bodies. */
CUresult condition_attach(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *params);
CUresult condition_describe(CUgraphNode node, CUDA_CONDITIONAL_NODE_PARAMS *params);
/* What a launch of its graph begins with, or NULL for want of memory. */
struct operation *condition_reset(struct object *condition);
