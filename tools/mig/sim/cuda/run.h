/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

CUresult run_kernel(CUcontext ctx, const struct operation *op);
