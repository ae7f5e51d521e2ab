/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_LAUNCH_H
#define MIG_CUDA_LAUNCH_H

#include "operation.h"

CUresult prepare_kernel(CUcontext ctx, const CUDA_KERNEL_NODE_PARAMS *params,
			struct operation **op);

#endif
