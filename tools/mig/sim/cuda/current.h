/* SPDX-License-Identifier: MIT */
#pragma once

#include "lock.h"
#include "object.h"

/* Never freed, because any thread's stack may still point to it. */
struct CUctx_st {
	struct object object;
	bool active;
	/* A kernel's fault, which every later call returns. */
	CUresult error;
	unsigned int flags;
	unsigned long long id;
	size_t limits[CU_LIMIT_MAX];
	size_t heap_used;
	CUfunc_cache cache_config;
	CUstream legacy;
	bool in_host_function;
};

CUcontext current_context(void);
CUresult context_status(CUcontext ctx);
CUresult lock_context(void);
CUresult context_push(CUcontext ctx);
/* Does nothing if the stack is empty. */
void context_pop(void);
