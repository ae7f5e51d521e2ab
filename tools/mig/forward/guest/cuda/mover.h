/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* Returns CUDA_ERROR_NOT_SUPPORTED if the worker has no fences. */
CUresult mover_queue(const struct proto_copy *copy, CUstream stream);
