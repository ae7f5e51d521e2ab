// SPDX-License-Identifier: MIT
/* Contexts. Each thread's stack is kept here. */
#include "forward/guest/channel/channel.h"
#include "hooks.h"
#include "lib/guard.h"

#define MAX_DEPTH 64

static struct {
	/* A worker creates and destroys one context at a time. */
	pthread_mutex_t lock;
	/* The primary context's, as the program has set them. The lock guards them. */
	unsigned int flags;
} devices[MAX_SLICES] = { [0 ... MAX_SLICES - 1] = { PTHREAD_MUTEX_INITIALIZER } };

#define lifecycle_lock	(devices[current_device].lock)
#define primary_flags	(devices[current_device].flags)

/* The contexts beneath the current one, starting with NULL. */
static __thread CUcontext beneath[MAX_DEPTH];
static __thread unsigned int depth;

/* The primary context keeps its handle while it is inactive. */
static bool is_context(CUcontext context)
{
	context = context_behind(context);
	guard_device(device_of_id(id_of(context)));
	guard_mirrors();
	return object_find(id_of(context), KIND_CONTEXT) ||
	       (id_of(context) == primary_context_id() && channel.in_use);
}

CUresult context_push(CUcontext context)
{
	if (!is_context(context))
		return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
	if (depth == MAX_DEPTH)
		return CUDA_ERROR_OUT_OF_MEMORY;
	beneath[depth++] = context_shown();
	context_become(context);
	return CUDA_SUCCESS;
}

CUresult context_pop(CUcontext *context)
{
	GIVE(context, context_shown());
	if (!depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	context_become(beneath[--depth]);
	return CUDA_SUCCESS;
}

CUresult context_set(CUcontext context)
{
	if (context && !is_context(context))
		return CUDA_ERROR_INVALID_CONTEXT;
	context_pop(NULL);
	return context ? context_push(context) : CUDA_SUCCESS;
}

/* They say how its threads wait. */
static CUresult keep_flags(uint64_t context, unsigned int flags)
{
	guard_mirrors();
	struct object *mirror = object_find(context, KIND_CONTEXT);

	if (mirror)
		mirror->flags = flags;
	return CUDA_SUCCESS;
}

CUresult primary_retain(CUcontext *context, CUdevice device)
{
	guard_mutex(&lifecycle_lock);
	return session_use() ?: FORWARD(cuDevicePrimaryCtxRetain, context, device) ?:
	       keep_flags(primary_context_id(), primary_flags);
}

CUresult context_borrow(void)
{
	return current_context ? CUDA_SUCCESS :
	       api_enter() ?: answers_forget(primary_retain(&current_context, 0));
}

/* Programs ask this of every device, to find those that they have used. */
CUresult primary_state_if_unused(unsigned int *flags, int *active)
{
	return channel.in_use ? CUDA_SUCCESS : ANSWER(GIVE(flags, 0) ?: GIVE(active, 0));
}

CUresult primary_set_flags(CUdevice device, unsigned int flags)
{
	guard_mutex(&lifecycle_lock);
	CUresult ret = session_use() ?: FORWARD(cuDevicePrimaryCtxSetFlags_v2, device, flags);

	if (!ret)
		primary_flags = flags;
	return ret ?: keep_flags(primary_context_id(), flags);
}

CUresult context_set_flags(unsigned int flags)
{
	guard_mutex(&lifecycle_lock);
	CUresult ret = FORWARD(cuCtxSetFlags, flags);

	if (!ret && id_of(current_context) == primary_context_id())
		primary_flags = flags;
	return ret ?: keep_flags(id_of(current_context), flags);
}

static void forget_primary(void)
{
	primary_flags = 0;
	mirror_remove(primary_context_id(), KIND_CONTEXT);
}

CUresult primary_release(CUdevice device)
{
	guard_mutex(&lifecycle_lock);
	bool destroyed = false;
	CUresult ret = channel.in_use ? FORWARD(primary_release, &destroyed, device) :
					CUDA_ERROR_INVALID_CONTEXT;

	if (destroyed)
		forget_primary();
	return ret;
}

CUresult primary_reset(CUdevice device)
{
	guard_mutex(&lifecycle_lock);
	CUresult ret = channel.in_use ? FORWARD(cuDevicePrimaryCtxReset_v2, device) : CUDA_SUCCESS;

	if (!device)
		forget_primary();
	return ret;
}

CUresult context_create(CUcontext *context, unsigned int flags, CUdevice device)
{
	guard_mutex(&lifecycle_lock);
	CUresult ret = depth == MAX_DEPTH ? CUDA_ERROR_OUT_OF_MEMORY :
		       session_use() ?: FORWARD(cuCtxCreate_v2, context, flags, device);

	if (ret)
		return ret;
	channel.last_context = id_of(*context);
	return keep_flags(id_of(*context), flags) ?: context_push(*context);
}

CUresult context_destroy(CUcontext context)
{
	guard_mutex(&lifecycle_lock);
	CUresult ret = context ? FORWARD(cuCtxDestroy_v2, context) : CUDA_ERROR_INVALID_VALUE;

	if (!context || id_of(context) == primary_context_id())
		return ret;
	mirror_remove(id_of(context), KIND_CONTEXT);
	if (current_context == context)
		context_pop(NULL);
	return ret;
}

/* Runs a call that means the current context, but in @context unless that is NULL. */
CUresult context_run_in(CUcontext context, CUresult (*run)(struct request *request),
			struct request *request)
{
	struct green_choice old_green = chosen_green;
	CUcontext old = current_context;
	CUresult ret;

	if (context)
		context_become(context);
	ret = run(request);
	current_context = old;
	chosen_green = old_green;
	return ret;
}
