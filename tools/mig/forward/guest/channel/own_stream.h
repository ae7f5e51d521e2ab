/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Replaces CU_STREAM_PER_THREAD, which the worker does not know, by this thread's own stream. */
CUresult stream_resolve(uint64_t *stream);
/* The id of a stream's context, or 0. Takes the mirrors' lock. */
uint64_t context_of_stream(uint64_t stream);

/* The green context that the thread has made current. Its @stream stands for the default ones. */
extern __thread struct green_choice {
	CUgreenCtx handle;
	CUcontext primary;
	CUstream stream;
} chosen_green;

/* NULL too while a call is in another slice's context. */
#define current_green (chosen_green.primary == current_context ? chosen_green.handle : NULL)
