/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Draws a graph in Graphviz's language, from what the public calls say of it. */
CUresult dot_print(CUgraph graph, const char *path, unsigned int flags);
