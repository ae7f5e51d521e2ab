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
	uint64_t attachments, nr_textures;
	/* A stream that waits for every event that the context has been told to wait for. */
	CUstream gate;
	/* Only a green context has these. Of the rest it has only its id and its legacy stream. */
	CUcontext primary;
	unsigned int nr_sms;
};

/* What the program has made current. The second gives the primary context for a green one. */
CUcontext shown_context(void);
CUcontext current_context(void);
/* The primary context if @ctx is a green one, and otherwise @ctx. It needs the lock. */
CUcontext context_behind(CUcontext ctx);
CUresult context_status(CUcontext ctx);
CUresult lock_context(void);
CUresult context_push(CUcontext ctx);
/* Does nothing if the stack is empty. */
void context_pop(void);
