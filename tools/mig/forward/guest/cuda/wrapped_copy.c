// SPDX-License-Identifier: MIT
/*
 * Nodes that copy the guest's own memory. To the worker each is a child graph, which bounce.c
 * fills. The program is shown the copy that it asked for.
 */
#include "bounce.h"
#include "copy.h"
#include "graph_mirror.h"
#include "hooks.h"

/* Its id is made from its node's, and the outermost graph owns it. */
struct wrapped_copy {
	struct object object;
	CUDA_MEMCPY_NODE_PARAMS params;
};

const struct mirror_ops wrapped_copy_ops = { .size = sizeof(struct wrapped_copy) };

static uint64_t id_for(CUgraphNode node)
{
	return LOCAL_ID | LOCAL_ID >> 1 | id_of(node);
}

static bool recall(CUgraphNode node, CUDA_MEMCPY_NODE_PARAMS *params)
{
	guard_mirrors();
	struct wrapped_copy *copy = (void *)object_find(id_for(node), KIND_WRAPPED_COPY);

	if (copy)
		GIVE(params, copy->params);
	return copy;
}

/* @graph is needed only the first time. */
static CUresult remember(CUgraphNode node, CUgraph graph, const CUDA_MEMCPY_NODE_PARAMS *params)
{
	guard_mirrors();
	struct object model = { KIND_WRAPPED_COPY, .id = id_for(node) };
	struct wrapped_copy *copy = (void *)object_find(model.id, KIND_WRAPPED_COPY);
	struct object *root = copy || !graph ? NULL : graph_root(id_of(graph));

	if (root)
		mirror_add(&model, 0, root->id, &copy);
	return copy ? GIVE(&copy->params, *params) : CUDA_ERROR_OUT_OF_MEMORY;
}

static bool is_copy(const CUgraphNodeParams *params)
{
	return params && params->type == CU_GRAPH_NODE_TYPE_MEMCPY;
}

/* Unless @child stays NULL, the caller destroys it. */
static CUresult wrap(CUgraph *child, const CUgraphNodeParams *params)
{
	struct proto_copy wire;

	return copy_encode_for_guest(&params->memcpy.copyParams, &wire) ?:
	       FORWARD(cuGraphCreate, child, 0) ?: bounce_graph(&wire, *child, node_add);
}

static CUresult drop(CUgraph child, CUresult ret)
{
	if (child)
		FORWARD(cuGraphDestroy, child);
	return ret;
}

CUresult any_node_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
		      const CUgraphEdgeData *edges, size_t nr_deps, CUgraphNodeParams *params)
{
	CUgraph child = NULL;
	CUresult ret;

	if (!is_copy(params) || !copy_needs_guest(&params->memcpy.copyParams))
		return node_add(node, graph, deps, edges, nr_deps, params);
	ret = wrap(&child, params) ?:
	      node_add(node, graph, deps, edges, nr_deps, NODE(GRAPH, .graph.graph = child)) ?:
	      remember(*node, graph, &params->memcpy);
	return drop(child, ret);
}

CUresult any_copy_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
		      const CUDA_MEMCPY3D *params, CUcontext context)
{
	if (params && copy_needs_guest(params))
		return any_node_add(node, graph, deps, NULL, nr_deps, COPY_NODE(params, context));
	return add_copy_node(node, graph, deps, nr_deps, params);
}

CUresult any_node_set(CUgraphExec exec, CUgraphNode node, const CUgraphNodeParams *params)
{
	CUgraph child = NULL;
	CUresult ret;

	if (!recall(node, NULL))
		return node_set(exec, node, params);
	if (!is_copy(params))
		return CUDA_ERROR_INVALID_VALUE;
	ret = wrap(&child, params) ?: node_set(exec, node, NODE(GRAPH, .graph.graph = child));
	return drop(child, ret || exec ? ret : remember(node, NULL, &params->memcpy));
}

CUresult any_copy_set(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *params,
		      CUcontext context)
{
	if (exec && recall(node, NULL))
		return any_node_set(exec, node, COPY_NODE(params, context));
	return set_copy_node(exec, node, params);
}

CUresult any_node_get(CUgraphNode node, CUgraphNodeParams *params)
{
	CUDA_MEMCPY_NODE_PARAMS copy;

	return recall(node, &copy) ? GIVE(params, *NODE(MEMCPY, .memcpy = copy)) :
				     node_get(node, params);
}

CUresult any_node_type(CUgraphNode node, CUgraphNodeType *type)
{
	return recall(node, NULL) ? GIVE(type, CU_GRAPH_NODE_TYPE_MEMCPY) :
				    FORWARD(cuGraphNodeGetType, node, type);
}

CUresult any_node_in_clone(CUgraphNode *found, CUgraphNode node, CUgraph clone)
{
	CUDA_MEMCPY_NODE_PARAMS copy;

	return FORWARD(cuGraphNodeFindInClone, found, node, clone) ?:
	       recall(node, &copy) ? remember(*found, clone, &copy) : CUDA_SUCCESS;
}

CUresult any_node_destroy(CUgraphNode node)
{
	CUresult ret = node_destroy(node);

	if (!ret)
		mirror_remove(id_for(node), KIND_WRAPPED_COPY);
	return ret;
}
