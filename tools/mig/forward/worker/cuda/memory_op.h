/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/* Fails unless each operation is known, and its word is in memory that a fill could name. */
CUresult memory_ops_describe(struct command *command, const struct proto_memory_op *wire,
			     unsigned int count, CUstreamBatchMemOpParams *ops);
