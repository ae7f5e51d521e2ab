/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

CUresult prepare_kernel(CUcontext ctx, const CUDA_KERNEL_NODE_PARAMS *params,
			struct operation **op);
