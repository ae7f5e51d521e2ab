/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_RUN_H
#define MIG_CUDA_RUN_H

#include "operation.h"

CUresult run_kernel(CUcontext ctx, const struct operation *op);

#endif
