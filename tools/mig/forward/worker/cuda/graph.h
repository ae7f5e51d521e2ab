/* SPDX-License-Identifier: MIT */
#pragma once

#include "launch.h"

/* Sets @command's home to the context of @graph, which takes that of @code if it has none. */
CUresult graph_give_context(struct command *command, struct handle *graph, struct handle *code);
CUresult kernel_describe(struct command *command, struct handle *graph, struct handle *code,
			 const struct driver_launch *launch, CUDA_KERNEL_NODE_PARAMS *params);
