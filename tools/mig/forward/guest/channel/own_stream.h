/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Replaces CU_STREAM_PER_THREAD, which the worker does not know, by this thread's own stream. */
CUresult stream_resolve(uint64_t *stream);
/* The id of a stream's context, or 0. Takes the mirrors' lock. */
uint64_t context_of_stream(uint64_t stream);
