/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_KERNEL_H
#define MIG_CUDA_KERNEL_H

#include "cuda_api.h"

/* Turns a CUfunction, or a CUkernel in its place, into a function of @ctx. */
CUresult resolve_function(CUcontext ctx, CUfunction *function);

#endif
