/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Turns a CUfunction, or a CUkernel in its place, into a function of @ctx. */
CUresult resolve_function(CUcontext ctx, CUfunction *function);
