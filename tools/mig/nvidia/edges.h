/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Whether each edge of a graph, if there are any, is an ordinary dependency. */
static inline bool edges_are_plain(const CUgraphEdgeData *edges, size_t count)
{
	for (size_t i = 0; edges && i < count; i++) {
		if (edges[i].from_port || edges[i].to_port || edges[i].type)
			return false;
	}
	return true;
}
