/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Has @stream wait for all that @other has been given so far. */
CUresult stream_follow(CUstream stream, CUstream other);
/* Has a new stream wait for the events that its context waits for. */
CUresult stream_follow_context(CUstream stream);
