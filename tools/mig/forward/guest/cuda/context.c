// SPDX-License-Identifier: MIT
/* Contexts. Each thread's stack is kept here. */
#include <pthread.h>

#include "hooks.h"

#define MAX_DEPTH 64

/* The worker creates and destroys one context at a time. */
static pthread_mutex_t lifecycle_lock = PTHREAD_MUTEX_INITIALIZER;
/* The contexts beneath the current one, starting with NULL. */
static __thread CUcontext beneath[MAX_DEPTH];
static __thread unsigned int depth;

#define ONE_AT_A_TIME(expression) ({ \
	pthread_mutex_lock(&lifecycle_lock); \
	unlock_lifecycle(expression); \
})

static CUresult unlock_lifecycle(CUresult result)
{
	pthread_mutex_unlock(&lifecycle_lock);
	return result;
}

/* The primary context keeps its handle while it is inactive. */
static bool is_context(CUcontext context)
{
	guard_mirrors();

	return object_find(id_of(context), KIND_CONTEXT) || id_of(context) == PROTO_PRIMARY_CONTEXT;
}

CUresult context_push(CUcontext context)
{
	if (!is_context(context))
		return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
	if (depth == MAX_DEPTH)
		return CUDA_ERROR_OUT_OF_MEMORY;
	beneath[depth++] = current_context;
	current_context = context;
	return CUDA_SUCCESS;
}

CUresult context_pop(CUcontext *context)
{
	if (context)
		*context = current_context;
	if (!depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	current_context = beneath[--depth];
	return CUDA_SUCCESS;
}

CUresult context_set(CUcontext context)
{
	if (context && !is_context(context))
		return CUDA_ERROR_INVALID_CONTEXT;
	context_pop(NULL);
	return context ? context_push(context) : CUDA_SUCCESS;
}

CUresult context_get(CUcontext *context)
{
	if (context)
		*context = current_context;
	return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult primary_retain(CUcontext *context, CUdevice device)
{
	return ONE_AT_A_TIME(FORWARD(cuDevicePrimaryCtxRetain, context, device));
}

static CUresult forget_primary_if(bool ended, CUresult result)
{
	if (ended)
		mirror_remove(PROTO_PRIMARY_CONTEXT, KIND_CONTEXT);
	return unlock_lifecycle(result);
}

CUresult primary_release(CUdevice device)
{
	bool destroyed = false;
	CUresult ret;

	pthread_mutex_lock(&lifecycle_lock);
	ret = FORWARD(primary_release, &destroyed, device);
	return forget_primary_if(destroyed, ret);
}

CUresult primary_reset(CUdevice device)
{
	pthread_mutex_lock(&lifecycle_lock);
	return forget_primary_if(!device, FORWARD(cuDevicePrimaryCtxReset_v2, device));
}

CUresult context_create(CUcontext *context, unsigned int flags, CUdevice device)
{
	if (depth == MAX_DEPTH)
		return CUDA_ERROR_OUT_OF_MEMORY;
	return ONE_AT_A_TIME(FORWARD(cuCtxCreate_v2, context, flags, device)) ?:
	       context_push(*context);
}

CUresult context_create_with(CUcontext *context, CUctxCreateParams *params, unsigned int flags,
			     CUdevice device)
{
	if (params && (params->numExecAffinityParams || params->cigParams))
		return CUDA_ERROR_NOT_SUPPORTED;
	return context_create(context, flags, device);
}

CUresult context_destroy(CUcontext context)
{
	CUresult ret;

	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	ret = ONE_AT_A_TIME(FORWARD(cuCtxDestroy_v2, context));
	if (id_of(context) == PROTO_PRIMARY_CONTEXT)
		return ret;
	mirror_remove(id_of(context), KIND_CONTEXT);
	if (current_context == context)
		context_pop(NULL);
	return ret;
}

/* Without cuCtxAttach, a context has one reference. */
CUresult context_detach(CUcontext context)
{
	return context == current_context ? context_destroy(context) : CUDA_ERROR_INVALID_CONTEXT;
}
