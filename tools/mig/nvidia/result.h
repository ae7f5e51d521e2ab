/* SPDX-License-Identifier: MIT */
#ifndef MIG_PROTO_RESULT_H
#define MIG_PROTO_RESULT_H

#include "cuda_api.h"

/* For messages: unlike cuGetErrorName(), this has words for any number. */
const char *result_name(CUresult result);
/* cuGetErrorName() and cuGetErrorString(). */
CUresult result_get_name(CUresult error, const char **str);
CUresult result_get_description(CUresult error, const char **str);

#endif
