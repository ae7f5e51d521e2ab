// SPDX-License-Identifier: MIT
/* Each thread's stack of contexts. */
#include "current.h"
#include "instance.h"
#include "lock.h"
#include "nvidia/per_thread.h"

#define STACK_DEPTH 64

static __thread CUcontext stack[STACK_DEPTH];
static __thread unsigned int depth;
__thread CUstream default_stream;

CUcontext shown_context(void)
{
	return depth ? stack[depth - 1] : NULL;
}

CUcontext current_context(void)
{
	return depth ? shown_context()->primary ?: shown_context() : NULL;
}

CUcontext context_behind(CUcontext ctx)
{
	return object_is(ctx, KIND_GREEN) ? ctx->primary : ctx;
}

CUresult context_status(CUcontext ctx)
{
	if (!ctx)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!ctx->active)
		return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	return ctx->error ?: instance_check_lazily();
}

CUresult lock_context(void)
{
	return lock_library() ?: context_status(current_context());
}

CUresult context_push(CUcontext ctx)
{
	if (depth == STACK_DEPTH)
		return CUDA_ERROR_OUT_OF_MEMORY;
	stack[depth++] = ctx;
	return CUDA_SUCCESS;
}

void context_pop(void)
{
	depth -= depth > 0;
}
