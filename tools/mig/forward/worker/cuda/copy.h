/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/* Both fail unless every byte is in the window's data, a slab or the guest's device memory. */
CUresult copy_describe(struct command *command, const struct proto_copy *wire, CUDA_MEMCPY3D *copy);
CUresult fill_describe(struct command *command, const struct proto_fill *wire,
		       CUDA_MEMSET_NODE_PARAMS *fill);
/* Makes a copy on @stream, whatever jobs that has, and waits for it. */
CUresult copy_at_once(struct command *command, const struct proto_copy *wire, struct queue *stream);
