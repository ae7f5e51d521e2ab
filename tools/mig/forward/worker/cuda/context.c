// SPDX-License-Identifier: MIT
/* Contexts, and the pinning of the window, which has to belong to one of them. */
#include "forward/worker/worker.h"

/* These would have the driver write files. */
#define DUMP_FLAGS	(CU_CTX_COREDUMP_ENABLE | CU_CTX_USER_COREDUMP_ENABLE)
#define MAX_CONTEXTS	64

/* The first has the window pinned. */
static struct handle *contexts[MAX_CONTEXTS];
static unsigned int nr_contexts;
/* The guest's references. The worker holds one of the driver's while the context is active. */
static unsigned int primary_users;
/* As the guest set them. The driver forgets them when the context ends. */
static unsigned int primary_flags;
static bool warm;
/* A context is being made or destroyed. The guest's library does that one at a time. */
static bool changing;
/* Counts those changes, after which no thread trusts its @current. */
static unsigned int epoch = 1;
static __thread unsigned int current_epoch;
static __thread struct handle *current;

void context_switch(struct handle *context)
{
	if (current == context && current_epoch == epoch)
		return;
	driver.cuCtxSetCurrent(context ? context->real : NULL);
	current = context;
	current_epoch = epoch;
}

struct handle *context_any(void)
{
	for (unsigned int i = 0; i < nr_contexts; i++) {
		if (!contexts[i]->object.hidden)
			return contexts[i];
	}
	return NULL;
}

bool context_spins(const struct handle *context)
{
	return context->flags & (CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD);
}

/* Left to choose, the driver spins, and each sleeping guest thread would burn a host core. */
static unsigned int flags_for_driver(unsigned int flags)
{
	return flags & CU_CTX_SCHED_MASK ? flags : flags | CU_CTX_SCHED_BLOCKING_SYNC;
}

static CUresult retain_primary(CUcontext *context, unsigned int flags)
{
	return driver.cuDevicePrimaryCtxSetFlags_v2(0, flags_for_driver(flags)) ?:
	       driver.cuDevicePrimaryCtxRetain(context, 0);
}

/* Making a context takes a large part of a second, which can overlap the guest's boot. */
void context_warm_up(void)
{
	CUcontext context;

	warm = !retain_primary(&context, 0);
}

static void cool_down(void)
{
	if (warm)
		driver.cuDevicePrimaryCtxRelease_v2(0);
	warm = false;
}

static void *window_data(void)
{
	return (char *)channel.window + PROTO_DATA_OFFSET;
}

/* If this fails, copies still work, as from pageable memory. */
static void pin_window(void)
{
	static bool warned;
	CUresult ret;

	context_switch(contexts[0]);
	ret = driver.cuMemHostRegister_v2(window_data(), channel.size - PROTO_DATA_OFFSET,
					  CU_MEMHOSTREGISTER_PORTABLE |
					  CU_MEMHOSTREGISTER_DEVICEMAP);
	if (ret && !warned)
		say("cannot pin the window (%s): copies will be slow", result_name(ret));
	warned |= ret;
}

static void add_context(struct call *call, CUcontext real, uint64_t id, unsigned int flags)
{
	epoch++;
	call->made = handle_get(OBJECT_CONTEXT, real, id, NULL, NULL);
	call->made->flags = flags;
	contexts[nr_contexts++] = call->made;
	if (nr_contexts == 1)
		pin_window();
}

/* The driver would keep these, with pointers to the context. */
static void destroy_graphs_and_linkers(struct handle *context)
{
	struct object *object;

	LIST_FOREACH(object, &context->object.owned[OWNER_CONTEXT], siblings[OWNER_CONTEXT]) {
		if (object->kind == OBJECT_EXEC)
			driver.cuGraphExecDestroy(to_handle(object)->real);
		else if (object->kind == OBJECT_GRAPH)
			driver.cuGraphDestroy(to_handle(object)->real);
		else if (object->kind == OBJECT_LINK)
			driver.cuLinkDestroy(to_handle(object)->real);
	}
}

/* Waits for the work of every context that can still be found. */
static void synchronize_all(struct call *call)
{
	unsigned int count = nr_contexts;
	uint64_t ids[MAX_CONTEXTS];
	struct call holder = {};

	for (unsigned int i = 0; i < count; i++)
		ids[i] = contexts[i]->object.id;
	backlog_wait(call, any_job);
	for (unsigned int i = 0; i < count; i++) {
		struct handle *context = to_handle(object_find(ids[i], OBJECT_CONTEXT));

		if (!context)
			continue;
		handle_hold(&holder, context);
		context_switch(context);
		BLOCKING(driver.cuCtxSynchronize());
		handles_release(&holder);
	}
}

static CUresult release(const struct handle *context)
{
	if (context->object.id == PRIMARY_CONTEXT_ID)
		return driver.cuDevicePrimaryCtxRelease_v2(0);
	return driver.cuCtxDestroy_v2(context->real);
}

/* Pinning belongs to a context, so the window passes to the next when the first one goes. */
static void hand_on_window(struct call *call)
{
	struct handle *leaving = contexts[0];

	synchronize_all(call);
	/* The role is kept from here on, so that nothing uses the window while it is unpinned. */
	for (unsigned int i = 1; i < nr_contexts; i++) {
		context_switch(contexts[i]);
		driver.cuCtxSynchronize();
	}
	context_switch(leaving);
	driver.cuMemHostUnregister(window_data());
	contexts[0] = contexts[nr_contexts - 1];
	contexts[nr_contexts - 1] = leaving;
	if (nr_contexts > 1)
		pin_window();
}

static CUresult destroy_context(struct call *call, struct handle *context)
{
	unsigned int index = 0;
	CUresult ret;

	changing = true;
	call->context = context;
	backlog_wait(call, job_in_context);
	handle_retire(call, context);
	context_switch(context);
	BLOCKING(driver.cuCtxSynchronize());
	if (context == contexts[0])
		hand_on_window(call);
	context_switch(context);
	destroy_graphs_and_linkers(context);
	context_switch(NULL);
	ret = BLOCKING(release(context));
	epoch++;

	while (contexts[index] != context)
		index++;
	contexts[index] = contexts[--nr_contexts];
	changing = false;
	return ret;
}

static CUresult may_change(uintptr_t device, uintptr_t flags)
{
	if ((CUdevice)device)
		return CUDA_ERROR_INVALID_DEVICE;
	if (flags & DUMP_FLAGS)
		return CUDA_ERROR_NOT_SUPPORTED;
	return changing ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

static struct handle *primary_context(void)
{
	return to_handle(object_find(PRIMARY_CONTEXT_ID, OBJECT_CONTEXT));
}

CUresult serve_primary_retain(struct call *call)
{
	CUresult ret = may_change(call->arg[1], 0);
	unsigned int flags = primary_flags;
	CUcontext real;

	if (ret)
		return ret;
	call->made = primary_context();
	if (!call->made) {
		if (nr_contexts == MAX_CONTEXTS)
			return CUDA_ERROR_OUT_OF_MEMORY;
		changing = true;
		ret = BLOCKING(retain_primary(&real, flags));
		changing = false;
		if (ret)
			return ret;
		cool_down();
		add_context(call, real, PRIMARY_CONTEXT_ID, flags);
	}
	primary_users++;
	return CUDA_SUCCESS;
}

static CUresult destroy_primary(struct call *call)
{
	struct handle *context = primary_context();

	primary_flags = 0;
	handle_hold(call, context);
	return context ? destroy_context(call, context) : CUDA_SUCCESS;
}

CUresult serve_primary_release(struct call *call)
{
	CUresult ret = may_change(call->arg[1], 0);

	if (ret)
		return ret;
	if (!primary_users)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (--primary_users)
		return CUDA_SUCCESS;
	call->reply.out[0] = true;
	destroy_primary(call);
	return CUDA_SUCCESS;
}

CUresult serve_primary_reset(struct call *call)
{
	CUresult ret = may_change(call->arg[0], 0);

	if (ret)
		return ret;
	cool_down();
	destroy_primary(call);
	return driver.cuDevicePrimaryCtxReset_v2(0);
}

CUresult serve_cuDevicePrimaryCtxSetFlags_v2(struct call *call)
{
	unsigned int flags = call->arg[1];
	CUresult ret;

	if (flags & DUMP_FLAGS)
		return CUDA_ERROR_NOT_SUPPORTED;
	ret = driver.cuDevicePrimaryCtxSetFlags_v2((CUdevice)call->arg[0], flags_for_driver(flags));
	if (ret)
		return ret;
	primary_flags = flags;
	if (primary_context())
		primary_context()->flags = flags;
	return CUDA_SUCCESS;
}

CUresult serve_cuDevicePrimaryCtxGetState(struct call *call)
{
	/* The guest has not asked for the worker's way of waiting, or for a warm context. */
	call->reply.out[0] = primary_flags;
	call->reply.out[1] = !!primary_context();
	return (CUdevice)call->arg[0] ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult serve_cuCtxGetFlags(struct call *call)
{
	unsigned int *flags = (unsigned int *)call->arg[0];
	CUresult ret = driver.cuCtxGetFlags(flags);

	if (call->context)
		*flags = (*flags & ~CU_CTX_SCHED_MASK) | (call->context->flags & CU_CTX_SCHED_MASK);
	return ret;
}

CUresult serve_context_create(struct call *call)
{
	CUresult ret = may_change(call->arg[2], call->arg[1]);
	CUcontext real;

	if (ret)
		return ret;
	if (nr_contexts == MAX_CONTEXTS)
		return CUDA_ERROR_OUT_OF_MEMORY;
	cool_down();
	changing = true;
	ret = BLOCKING(driver.cuCtxCreate_v2(&real, flags_for_driver(call->arg[1]), 0));
	changing = false;
	if (ret)
		return ret;
	driver.cuCtxPopCurrent_v2(&(CUcontext){ NULL });
	add_context(call, real, 0, call->arg[1]);
	return CUDA_SUCCESS;
}

CUresult serve_context_destroy(struct call *call)
{
	if (call->handle[0] == primary_context())
		return CUDA_ERROR_INVALID_CONTEXT;
	return may_change(0, 0) ?: destroy_context(call, call->handle[0]);
}

/* Waits for the work of every context, before the guest reuses pinned memory. */
CUresult serve_quiesce(struct call *call)
{
	/* Synchronising would ruin a capture, during which a program may free only idle memory. */
	if (captures_exist())
		return CUDA_SUCCESS;
	call->reports = true;
	synchronize_all(call);
	return CUDA_SUCCESS;
}
