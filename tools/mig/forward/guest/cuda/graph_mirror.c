// SPDX-License-Identifier: MIT
/* The guest's records of graphs. */
#include "graph_mirror.h"
#include "hooks.h"

/* A graph that a capture has lent has no mirror until it needs one. */
struct object *graph_root(uint64_t id)
{
	struct object *graph = object_find(id, ANY_KIND);

	if (!graph)
		mirror_add(&(struct object){ KIND_GRAPH, .id = id }, 0, 0, &graph);
	return graph && graph->parent ? graph->parent : graph;
}

/* They all use one object, which only tells them from the others. */
bool graph_make_launches_wait(struct object *graph)
{
	static struct object *token;

	if (!token)
		mirror_add(&(struct object){ KIND_GRAPH, .id = object_local_id() }, 0, 0, &token);
	return token && object_use(graph, token, 0);
}
