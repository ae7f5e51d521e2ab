/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* @wire has room for PROTO_MAX_MEMORY_OPS. */
CUresult memory_ops_encode(struct proto_memory_op *wire, const CUstreamBatchMemOpParams *ops,
			   unsigned int count);
