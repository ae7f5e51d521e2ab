// SPDX-License-Identifier: MIT
/* Contexts. */
#include "capture.h"
#include "current.h"
#include "instance.h"
#include "lock.h"
#include "object.h"
#include "queue.h"
#include "stream.h"

#define MAX_THREAD_STACK (512 << 10)

static CUcontext primary;
static unsigned int primary_users, primary_flags;

/* A context can still be asked about and destroyed after a fault. */
static CUresult lock_named(CUcontext ctx)
{
	CUresult ret = lock_library();

	ctx = context_behind(ctx);
	if (!ret && (!ctx || !object_is(ctx, KIND_CONTEXT)))
		return CUDA_ERROR_INVALID_CONTEXT;
	return ret ?: (ctx->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

static CUresult check_flags(unsigned int flags)
{
	return require(flags <= CU_CTX_FLAGS_MASK &&
		       __builtin_popcount(flags & CU_CTX_SCHED_MASK) <= 1);
}

static CUresult activate(CUcontext *slot, unsigned int flags)
{
	static unsigned long long last_id;
	CUresult ret = instance_check();
	CUcontext ctx;

	if (ret)
		return ret;
	ctx = *slot ?: object_new(KIND_CONTEXT, sizeof(*ctx), NULL);
	if (!ctx)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*slot = ctx;
	*ctx = (struct CUctx_st){
		.object = ctx->object,
		.flags = flags,
		.id = ++last_id,
		.limits = { 1024, 1 << 20, 8 << 20, 2, 2048, 64 },
	};
	ret = stream_new(ctx, 0, &ctx->legacy);
	ctx->active = !ret;
	return ret;
}

static void deactivate(CUcontext ctx)
{
	queue_wait_context(ctx);
	ctx->active = false;
	while (!TAILQ_EMPTY(&ctx->object.children))
		object_destroy(TAILQ_FIRST(&ctx->object.children));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *ctx, CUdevice device)
{
	locked_result ret = lock_device(device) ?: require(ctx);

	if (!ret && !(primary && primary->active))
		ret = activate(&primary, primary_flags | CU_CTX_MAP_HOST);
	if (ret)
		return ret;
	primary_users++;
	return GIVE(ctx, primary);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
	locked_result ret = lock_device(device);

	if (ret || !primary_users)
		return ret ?: CUDA_ERROR_INVALID_CONTEXT;
	if (!--primary_users) {
		deactivate(primary);
		primary_flags = 0;
	}
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
	locked_result ret = lock_device(device);

	if (ret)
		return ret;
	if (primary)
		deactivate(primary);
	primary_flags = 0;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned int flags)
{
	locked_result ret = lock_device(device) ?: check_flags(flags) ?:
			    require(!(flags & CU_CTX_MAP_HOST));

	if (ret)
		return ret;
	primary_flags = flags;
	if (primary)
		primary->flags = flags | CU_CTX_MAP_HOST;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int *flags, int *active)
{
	locked_result ret = lock_device(device);

	ret = ret ?: GIVE(flags, primary_flags);
	return ret ?: GIVE(active, primary && primary->active);
}

CUresult cuCtxCreate_v2(CUcontext *ctx, unsigned int flags, CUdevice device)
{
	locked_result ret = lock_device(device) ?: require(ctx) ?: check_flags(flags);
	CUcontext new = NULL;

	ret = ret ?: activate(&new, flags) ?: context_push(new);
	return ret ?: GIVE(ctx, new);
}

CUresult cuCtxCreate_v3(CUcontext *ctx, CUexecAffinityParam *params_array, int nr_params,
			unsigned int flags, CUdevice device)
{
	if (nr_params)
		return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
	return cuCtxCreate_v2(ctx, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext *ctx, CUctxCreateParams *params, unsigned int flags,
			CUdevice device)
{
	if (params && params->cigParams)
		return CUDA_ERROR_NOT_SUPPORTED;
	return cuCtxCreate_v3(ctx, NULL, params ? params->numExecAffinityParams : 0, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
	locked_result ret = ctx ? lock_named(ctx) : lock_library() ?: CUDA_ERROR_INVALID_VALUE;

	if (ret || context_behind(ctx) == primary)
		return ret ?: CUDA_ERROR_INVALID_CONTEXT;
	deactivate(ctx);
	if (current_context() == ctx)
		context_pop();
	return CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext *ctx, unsigned int flags)
{
	locked_result ret = lock_context() ?: require(ctx && !flags);

	if (!ret)
		current_context()->attachments++;
	return ret ?: GIVE(ctx, shown_context());
}

static bool drop_attachment(CUcontext ctx)
{
	locked_result ret = lock_named(ctx);

	if (ret || !context_behind(ctx)->attachments)
		return false;
	context_behind(ctx)->attachments--;
	return true;
}

CUresult cuCtxDetach(CUcontext ctx)
{
	if (ctx != shown_context())
		return CUDA_ERROR_INVALID_CONTEXT;
	return drop_attachment(ctx) ? CUDA_SUCCESS : cuCtxDestroy_v2(ctx);
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
	locked_result ret = ctx ? lock_named(ctx) : lock_library() ?: CUDA_ERROR_INVALID_VALUE;

	return ret ?: context_push(ctx);
}

CUresult cuCtxPopCurrent_v2(CUcontext *ctx)
{
	locked_result ret = lock_library();

	if (ret || !current_context())
		return ret ?: CUDA_ERROR_INVALID_CONTEXT;
	if (ctx)
		*ctx = shown_context();
	context_pop();
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
	locked_result ret = ctx && ctx != primary ? lock_named(ctx) : lock_library();

	if (ret)
		return ret;
	context_pop();
	return ctx ? context_push(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *ctx)
{
	locked_result ret = lock_library();

	return ret ?: GIVE(ctx, shown_context());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
	locked_result ret = lock_named(ctx ?: current_context());

	return ret ?: GIVE(device, 0);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetFlags(unsigned int *flags)
{
	locked_result ret = lock_named(current_context());

	return ret ?: GIVE(flags, current_context()->flags);
}

CUresult cuCtxSetFlags(unsigned int flags)
{
	CUcontext ctx = current_context();
	locked_result ret = lock_named(ctx) ?: check_flags(flags);

	if (ret)
		return ret;
	ctx->flags = (flags & ~CU_CTX_MAP_HOST) | (ctx->flags & CU_CTX_MAP_HOST);
	if (ctx == primary)
		primary_flags ^= (primary_flags ^ flags) & CU_CTX_SYNC_MEMOPS;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctx_id)
{
	CUcontext which = ctx ?: current_context();
	locked_result ret = lock_named(which);

	return ret ?: GIVE(ctx_id, which->id);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned int *version)
{
	locked_result ret = lock_named(ctx ?: current_context());

	return ret ?: GIVE(version, 3020);
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
	CUcontext which = ctx ?: current_context();
	locked_result ret = lock_named(which) ?: refuse_unsafe();

	which = context_behind(which);
	return ret ?: capture_forbid_all(which) ?: queue_wait_context(which);
}

CUresult cuCtxSynchronize(void)
{
	return cuCtxSynchronize_v2(NULL);
}

static CUresult check_limit(CUlimit limit)
{
	if (limit > CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
		return require(limit < CU_LIMIT_MAX) ?: CUDA_ERROR_UNSUPPORTED_LIMIT;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit)
{
	locked_result ret = lock_context() ?: check_limit(limit);

	return ret ?: GIVE(pvalue, current_context()->limits[limit]);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?: check_limit(limit);

	ret = ret ?: require(limit != CU_LIMIT_STACK_SIZE || value <= MAX_THREAD_STACK);
	if (ret || value > instance.memory)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	current_context()->limits[limit] = value;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *pconfig)
{
	locked_result ret = lock_context();

	return ret ?: GIVE(pconfig, current_context()->cache_config);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?:
			    require(config <= CU_FUNC_CACHE_PREFER_EQUAL);

	if (!ret)
		current_context()->cache_config = config;
	return ret;
}

/* The banks of shared memory have had one size since Maxwell. */
CUresult cuCtxGetSharedMemConfig(CUsharedconfig *config)
{
	locked_result ret = lock_context();

	return ret ?: GIVE(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config)
{
	locked_result ret = lock_context();

	return ret ?: require(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
}

/* There is no cache and no profiler here, so these three only want a context. */
CUresult cuCtxResetPersistingL2Cache(void)
{
	locked_result ret = lock_context();

	return ret;
}

CUresult cuProfilerStart(void)
{
	return cuCtxResetPersistingL2Cache();
}

CUresult cuProfilerStop(void)
{
	return cuCtxResetPersistingL2Cache();
}
