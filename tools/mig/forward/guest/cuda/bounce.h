/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* Captures a copy that the GPU cannot make by itself. An end that is not the device's is a pointer. */
CUresult bounce_capture(const struct proto_copy *copy, CUstream stream);
