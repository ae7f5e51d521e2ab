/* SPDX-License-Identifier: MIT */
/* Whether this process has started CUDA. */
#pragma once

#include "cuda_api.h"

/* What every function but a few checks first. */
CUresult api_enter(void);
