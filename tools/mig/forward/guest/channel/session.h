/* SPDX-License-Identifier: MIT */
/* Whether this process has started CUDA. */
#ifndef MIG_GUEST_SESSION_H
#define MIG_GUEST_SESSION_H

#include "cuda_api.h"

/* What every function but a few checks first. */
CUresult api_enter(void);

#endif
