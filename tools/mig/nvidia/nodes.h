/* SPDX-License-Identifier: MIT */
/* Each type of node has calls of its own, which come down to those for a CUgraphNodeParams. */
#pragma once

#include <string.h>

#include "cuda_api.h"

#define NODE(kind, ...) (&(CUgraphNodeParams){ .type = CU_GRAPH_NODE_TYPE_##kind, __VA_ARGS__ })

/* These give NULL for NULL. The first takes a struct that the member's own type starts with. */
#define NODE_FROM(kind, member, from) \
	node_fill(NODE(kind), offsetof(CUgraphNodeParams, member), from, sizeof(*(from)))
#define COPY_NODE(from, context) \
	((from) ? NODE(MEMCPY, .memcpy = { .copyCtx = (context), *(from) }) : NULL)
#define FILL_NODE(from, context) \
	node_fill(NODE(MEMSET, .memset.ctx = (context)), offsetof(CUgraphNodeParams, memset), \
		  from, sizeof(*(from)))

static inline CUgraphNodeParams *node_fill(CUgraphNodeParams *to, size_t offset, const void *from,
					   size_t size)
{
	if (from)
		memcpy((char *)to + offset, from, size);
	return from ? to : NULL;
}

/* Reads the start of a member with @get, if @node is of that kind. */
#define NODE_READ(get, node, kind, member, to) \
	node_read(get, node, CU_GRAPH_NODE_TYPE_##kind, offsetof(CUgraphNodeParams, member), to, \
		  sizeof(__typeof__(*(to))))

static inline CUresult node_read(cuGraphNodeGetParams_fn *get, CUgraphNode node,
				 CUgraphNodeType type, size_t offset, void *to, size_t size)
{
	CUgraphNodeParams params;
	CUresult ret = to ? get(node, &params) : CUDA_ERROR_INVALID_VALUE;

	if (ret || params.type != type)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	memcpy(to, (char *)&params + offset, size);
	return CUDA_SUCCESS;
}
