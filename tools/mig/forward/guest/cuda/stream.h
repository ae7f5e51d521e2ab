/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* The id that the worker knows @stream by. */
uint64_t stream_id(CUstream stream);
bool stream_is_capturing(CUstream stream);
/* Whether @stream is there, and runs what it is given instead of capturing it. */
bool stream_takes_work(CUstream stream);
/* For a stream of a green context it gives the primary one. @green_context always becomes NULL. */
CUresult stream_context(CUstream stream, CUcontext *context, CUgreenCtx *green_context);
