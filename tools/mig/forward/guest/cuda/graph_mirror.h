/* SPDX-License-Identifier: MIT */
/* Both need the mirrors' lock, and fail only for want of memory. */
#pragma once

#include "forward/wire/object.h"

/* The mirror of an executable graph, or of the outermost graph that a graph is in. */
struct object *graph_root(uint64_t id);
/* For a graph or a capture whose launches the worker may refuse, or has to put in order. */
bool graph_make_launches_wait(struct object *graph);
