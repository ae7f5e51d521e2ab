/* SPDX-License-Identifier: MIT */
/* The guest's records of green contexts. green.h has the rest of what they give. */
#pragma once

#include "cuda_api.h"

/* Gives a new one the stream that stands for its default ones. */
void green_set_stream(CUgreenCtx handle, CUstream stream);
/* That stream, or NULL if there is no such green context. */
CUstream green_get_stream(CUgreenCtx handle);
bool green_was_ever_made(void);
