/* SPDX-License-Identifier: MIT */
#pragma once

#include "node.h"

/* Gives @node a copy of @graph for its own, in place of any that it has. */
CUresult node_take_graph(CUgraphNode node, CUgraph graph);
