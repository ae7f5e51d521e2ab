/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

CUresult prepare_copy(const CUDA_MEMCPY3D *copy, struct operation **op);
CUresult prepare_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct operation **op);
