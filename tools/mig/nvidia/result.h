/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Stores a call's result where its caller asked. */
#define GIVE(pointer, value) ({ \
	typeof(pointer) to_ = (pointer); \
	if (to_) \
		*to_ = (value); \
	to_ ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; \
})

/* For messages: unlike cuGetErrorName(), this has words for any number. */
const char *result_name(CUresult result);
/* cuGetErrorName() and cuGetErrorString(). */
CUresult result_get_name(CUresult error, const char **str);
CUresult result_get_description(CUresult error, const char **str);
