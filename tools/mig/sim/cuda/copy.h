/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_COPY_H
#define MIG_CUDA_COPY_H

#include "operation.h"

CUresult prepare_copy(const CUDA_MEMCPY3D *copy, struct operation **op);
CUresult prepare_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct operation **op);

#endif
