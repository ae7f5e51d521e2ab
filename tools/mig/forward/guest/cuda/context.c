// SPDX-License-Identifier: MIT
/* Contexts. Each thread's stack is kept here, and every command names its top. */
#include "forward/guest/guest.h"

#define MAX_DEPTH 64

/* The worker makes and destroys one context at a time. */
static pthread_mutex_t lifecycle_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread uint64_t stack[MAX_DEPTH];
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

uint64_t context_current(void)
{
	return depth ? stack[depth - 1] : 0;
}

/* The primary context keeps its handle while it is inactive. */
static bool is_context(CUcontext context)
{
	bool known;

	pthread_mutex_lock(&mirror_lock);
	known = object_find(id_of(context), OBJECT_CONTEXT);
	pthread_mutex_unlock(&mirror_lock);
	return known || id_of(context) == PRIMARY_CONTEXT_ID;
}

static CUresult push(CUcontext context)
{
	if (!is_context(context))
		return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
	if (depth == MAX_DEPTH)
		return CUDA_ERROR_OUT_OF_MEMORY;
	stack[depth++] = id_of(context);
	return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *context)
{
	if (context)
		*context = (CUcontext)context_current();
	if (!depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	depth--;
	return CUDA_SUCCESS;
}

static CUresult set_current(CUcontext context)
{
	if (context && !is_context(context))
		return CUDA_ERROR_INVALID_CONTEXT;
	pop(NULL);
	if (context)
		stack[depth++] = id_of(context);
	return CUDA_SUCCESS;
}

static CUresult get_current(CUcontext *context)
{
	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	*context = (CUcontext)context_current();
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
	return API(push(ctx));
}

CUresult cuCtxPopCurrent_v2(CUcontext *ctx)
{
	return API(pop(ctx));
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
	return API(set_current(ctx));
}

CUresult cuCtxGetCurrent(CUcontext *ctx)
{
	return API(get_current(ctx));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *ctx, CUdevice device)
{
	return API(ONE_AT_A_TIME(FORWARD(primary_retain, id_of(ctx), device)));
}

static CUresult release_primary(CUdevice device)
{
	bool destroyed = false;
	CUresult ret = FORWARD(primary_release, id_of(&destroyed), device);

	if (destroyed)
		mirror_remove(PRIMARY_CONTEXT_ID, OBJECT_CONTEXT);
	return ret;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
	return API(ONE_AT_A_TIME(release_primary(device)));
}

static CUresult reset_primary(CUdevice device)
{
	CUresult ret = FORWARD(primary_reset, device);

	if (!device)
		mirror_remove(PRIMARY_CONTEXT_ID, OBJECT_CONTEXT);
	return ret;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
	return API(ONE_AT_A_TIME(reset_primary(device)));
}

static CUresult create(CUcontext *context, unsigned int flags, CUdevice device, bool special)
{
	if (special)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (depth == MAX_DEPTH)
		return CUDA_ERROR_OUT_OF_MEMORY;
	return ONE_AT_A_TIME(FORWARD(context_create, id_of(context), flags, device)) ?:
	       push(*context);
}

CUresult cuCtxCreate_v2(CUcontext *ctx, unsigned int flags, CUdevice device)
{
	return API(create(ctx, flags, device, false));
}

CUresult cuCtxCreate_v3(CUcontext *ctx, CUexecAffinityParam *params, int nr_params,
			unsigned int flags, CUdevice device)
{
	return API(create(ctx, flags, device, nr_params));
}

CUresult cuCtxCreate_v4(CUcontext *ctx, CUctxCreateParams *params, unsigned int flags,
			CUdevice device)
{
	return API(create(ctx, flags, device,
			  params && (params->numExecAffinityParams || params->cigParams)));
}

static CUresult destroy(CUcontext context)
{
	CUresult ret;

	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	ret = FORWARD(context_destroy, id_of(context));
	if (id_of(context) == PRIMARY_CONTEXT_ID)
		return ret;
	mirror_remove(id_of(context), OBJECT_CONTEXT);
	if (context_current() == id_of(context))
		pop(NULL);
	return ret;
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
	return API(ONE_AT_A_TIME(destroy(ctx)));
}

/* Without cuCtxAttach, a context has one reference. */
CUresult cuCtxDetach(CUcontext ctx)
{
	return API(id_of(ctx) == context_current() ? ONE_AT_A_TIME(destroy(ctx)) :
						     CUDA_ERROR_INVALID_CONTEXT);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *id)
{
	return API(FORWARD(cuCtxGetId, id_of(ctx) ?: context_current(), id_of(id)));
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned int *version)
{
	return API(FORWARD(cuCtxGetApiVersion, id_of(ctx) ?: context_current(), id_of(version)));
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
	int unwanted;

	return API(FORWARD(cuCtxGetStreamPriorityRange, id_of(least ?: &unwanted),
			   id_of(greatest ?: &unwanted)));
}
