/* SPDX-License-Identifier: MIT */
/* Whether this process has started CUDA. */
#pragma once

#include "cuda_api.h"

/* What every function but a few checks first. */
CUresult api_enter(void);
/* Opens the current device's channel for good, so that it can have contexts. */
CUresult session_use(void);
/*
 * Calls @function with the channel open, on a slice that is not in use. A nested call must be for
 * the same slice.
 */
CUresult session_visit(CUresult (*function)(void *data), void *data);
