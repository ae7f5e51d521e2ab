/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

/*
 * @graph is the one that a new node is for, or NULL. For a graph in a node, this makes an
 * operation that has no graph yet.
 */
CUresult prepare_any(CUgraph graph, CUgraphNodeParams *params, struct operation **op);
