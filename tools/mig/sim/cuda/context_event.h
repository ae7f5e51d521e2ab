/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Has a new stream wait for the events that its context waits for. */
CUresult event_hold_up_new(CUstream stream);
