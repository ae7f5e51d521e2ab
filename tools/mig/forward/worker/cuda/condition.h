/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/* Finds the condition that a new node of @graph names. Fails unless it was made for that graph. */
CUresult condition_for_node(struct handle *graph, const struct proto_node *wire,
			    CUDA_CONDITIONAL_NODE_PARAMS *params, struct handle **condition);
/* The driver has added such a node, and filled in its graphs. */
void condition_adopt(struct handle *condition, struct handle *node,
		     const CUDA_CONDITIONAL_NODE_PARAMS *params);
/* Adds the ids of its graphs to the reply. */
CUresult condition_read(struct command *command, struct handle *node, struct proto_node *wire);
