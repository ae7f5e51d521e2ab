/* SPDX-License-Identifier: MIT */
#ifndef MIG_PROTO_RESULT_H
#define MIG_PROTO_RESULT_H

#include "cuda_api.h"

/* For messages: unlike cuGetErrorName(), this has words for any number. */
const char *result_name(CUresult result);

#endif
