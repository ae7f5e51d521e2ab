/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* Captures a copy that the GPU cannot make alone. An end off the device is a pointer. */
CUresult bounce_capture(const struct proto_copy *copy, CUstream stream);
/* Adds the nodes that make such a copy to @graph, which is empty. @add adds a host node. */
CUresult bounce_graph(const struct proto_copy *copy, CUgraph graph, cuGraphAddNode_v2_fn *add);
