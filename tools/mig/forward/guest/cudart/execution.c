// SPDX-License-Identifier: MIT
/* Contexts that a program names: execution contexts, and those of peers. */
#include "hooks.h"

/* Starts it if need be, and leaves the thread's device and context as they were. */
static cudaError_t primary_of(CUcontext *primary, int device)
{
	CUcontext current = context_current();
	int chosen;
	cudaError_t ret = device_get(&chosen) ?: device_set(device);

	if (ret)
		return ret;
	*primary = context_current();
	return device_set(chosen) ?: DRIVER(cuCtxSetCurrent, current);
}

cudaError_t execution_of_device(cudaExecutionContext_t *context, int device)
{
	return context ? primary_of((CUcontext *)context, device) : cudaErrorInvalidValue;
}

cudaError_t execution_create(cudaExecutionContext_t *context, cudaDevResourceDesc_t partition,
			     int device, unsigned int flags)
{
	CUgreenCtx green;

	if (!context || !partition || flags)
		return cudaErrorInvalidValue;
	return device_check(device) ?:
	       DRIVER(cuGreenCtxCreate, &green, (CUdevResourceDesc)partition, device,
		      CU_GREEN_CTX_DEFAULT_STREAM) ?:
	       DRIVER(cuCtxFromGreenCtx, (CUcontext *)context, green);
}

/* A green context is that of its default stream. For any other context @green becomes NULL. */
static cudaError_t green_of(CUgreenCtx *green, cudaExecutionContext_t context)
{
	cudaError_t ret = DRIVER(cuCtxPushCurrent_v2, (CUcontext)context);

	if (ret)
		return ret;
	ret = DRIVER(cuStreamGetGreenCtx, CU_STREAM_LEGACY, green);
	DRIVER(cuCtxPopCurrent_v2, &(CUcontext){ NULL });
	return ret;
}

cudaError_t execution_destroy(cudaExecutionContext_t context)
{
	CUgreenCtx green;

	return green_of(&green, context) ?:
	       green ? DRIVER(cuGreenCtxDestroy, green) : cudaErrorInvalidValue;
}

cudaError_t execution_id(cudaExecutionContext_t context, unsigned long long *id)
{
	CUgreenCtx green;

	return green_of(&green, context) ?: green ? DRIVER(cuGreenCtxGetId, green, id) :
						    DRIVER(cuCtxGetId, (CUcontext)context, id);
}

/* A green context's streams never wait for the default one, whatever the flags say. */
cudaError_t execution_stream_create(cudaStream_t *stream, cudaExecutionContext_t context,
				    unsigned int flags, int priority)
{
	CUgreenCtx green;
	cudaError_t ret = green_of(&green, context) ?:
			  DRIVER(cuCtxPushCurrent_v2, (CUcontext)context);

	if (ret)
		return ret;
	ret = DRIVER(cuStreamCreateWithPriority, stream,
		     green ? flags | CU_STREAM_NON_BLOCKING : flags, priority);
	DRIVER(cuCtxPopCurrent_v2, &(CUcontext){ NULL });
	return ret;
}

cudaError_t peer_access(int device, bool enable, unsigned int flags)
{
	CUcontext peer;
	cudaError_t ret = primary_of(&peer, device);

	return ret ?: enable ? DRIVER(cuCtxEnablePeerAccess, peer, flags) :
			       DRIVER(cuCtxDisablePeerAccess, peer);
}
