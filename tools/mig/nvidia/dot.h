/* SPDX-License-Identifier: MIT */
#pragma once

#include "public_calls.h"

/* Draws a graph in Graphviz's language, from what the public calls say of it. */
CUresult dot_print(const struct public_calls *api, CUgraph graph, const char *path,
		   unsigned int flags);
