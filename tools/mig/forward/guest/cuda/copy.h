/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* For graphs, which cannot hold a copy that needs staging. */
CUresult copy_encode(const CUDA_MEMCPY3D *params, struct proto_copy *wire);
CUresult fill_encode(struct proto_fill *wire);
/* Whether it is a good copy that the GPU cannot make alone. The second leaves pointers in @wire. */
bool copy_needs_guest(const CUDA_MEMCPY3D *params);
CUresult copy_encode_for_guest(const CUDA_MEMCPY3D *params, struct proto_copy *wire);
