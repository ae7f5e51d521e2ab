/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

CUresult prepare_memory_ops(const CUstreamBatchMemOpParams *batch, unsigned int count,
			    unsigned int flags, struct operation **op);
