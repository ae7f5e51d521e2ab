/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <err.h>
#include <stdlib.h>

#include "cuda_api.h"

#define CHECK(call) check(call, #call)

static inline void check(CUresult result, const char *call)
{
	const char *name;

	if (result)
		errx(EXIT_FAILURE, "%s: %s", call, cuGetErrorName(result, &name) ? "?" : name);
}

static inline void start_cuda(void)
{
	CUcontext context;

	CHECK(cuInit(0));
	CHECK(cuDevicePrimaryCtxRetain(&context, 0));
	CHECK(cuCtxSetCurrent(context));
}
