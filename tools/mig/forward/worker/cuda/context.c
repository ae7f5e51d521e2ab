// SPDX-License-Identifier: MIT
/* Contexts, and the pinning of the window, which has to belong to one of them. */
#include "capture.h"
#include "context.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/transfer.h"
#include "hooks.h"
#include "mark.h"
#include "nvidia/result.h"

/* These would have the driver write files. */
#define DUMP_FLAGS	(CU_CTX_COREDUMP_ENABLE | CU_CTX_USER_COREDUMP_ENABLE)
#define PRIMARY_ID	id_in_zone(PROTO_PRIMARY_CONTEXT, channel.zone)
#define WINDOW_DATA	((char *)channel.window + PROTO_DATA_OFFSET)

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
/* Posted when a context has been destroyed, with this result. */
static sem_t ended;
static CUresult end_result;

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
	return context->object.flags & (CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD);
}

/* Left to choose, the driver spins, and each sleeping guest thread would burn a host core. */
static unsigned int flags_for_driver(unsigned int flags)
{
	return flags & CU_CTX_SCHED_MASK ? flags : flags | CU_CTX_SCHED_BLOCKING_SYNC;
}

bool context_hurry(const struct handle *context, bool hurry)
{
	unsigned int flags = context->object.flags & CU_CTX_SCHED_MASK, others;

	/* Setting flags waits for other threads' calls, and those can wait for the guest. */
	if (role_calls_out || (hurry && flags) || driver.cuCtxGetFlags(&others))
		return false;
	flags = hurry ? CU_CTX_SCHED_SPIN : flags_for_driver(flags);
	return !driver.cuCtxSetFlags((others & ~CU_CTX_SCHED_MASK) | flags);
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

void context_cool_down(void)
{
	if (warm)
		driver.cuDevicePrimaryCtxRelease_v2(0);
	warm = false;
}

/* If this fails, copies still work, as from pageable memory. */
static void pin_window(void)
{
	static bool warned;
	CUresult ret;

	context_switch(contexts[0]);
	ret = driver.cuMemHostRegister_v2(WINDOW_DATA, channel.size - PROTO_DATA_OFFSET,
					  CU_MEMHOSTREGISTER_PORTABLE |
					  CU_MEMHOSTREGISTER_DEVICEMAP);
	if (ret && !warned)
		say("cannot pin the window (%s): copies will be slow", result_name(ret));
	warned |= ret;
}

static void add_context(struct command *command, CUcontext real, uint64_t id, unsigned int flags)
{
	driver_epoch++;
	command->created = handle_get(KIND_CONTEXT, real, id, NULL, NULL);
	command->created->object.flags = flags;
	contexts[nr_contexts++] = command->created;
	if (nr_contexts == 1)
		pin_window();
}

static bool has_capture(const struct handle *context)
{
	if (!object_count(KIND_CAPTURE))
		return false;
	for_each_owned(each, &context->object) {
		if (each->object->kind == KIND_CAPTURE)
			return true;
	}
	return false;
}

CUresult context_await(struct handle *context)
{
	context_switch(context);
	if (!has_capture(context))
		return BLOCKING(driver.cuCtxSynchronize());
	marks_await(context);
	return CUDA_SUCCESS;
}

CUresult contexts_await(void)
{
	CUresult ret = CUDA_SUCCESS, each;
	unsigned int count = nr_contexts;
	struct command waiter = {};
	uint64_t ids[MAX_CONTEXTS];

	for (unsigned int i = 0; i < count; i++)
		ids[i] = contexts[i]->object.id;
	for (unsigned int i = 0; i < count; i++) {
		struct handle *context = handle_find(ids[i], KIND_CONTEXT);

		if (!context)
			continue;
		command_hold(&waiter, context);
		each = context_await(context);
		ret = ret ?: each;
		command_release(&waiter);
	}
	return ret;
}

static void synchronize_all(void)
{
	backlog_wait(&(struct command){}, any_job);
	contexts_await();
}

struct handle *context_at(unsigned int index)
{
	return index < nr_contexts ? contexts[index] : NULL;
}

bool contexts_are_changing(void)
{
	return changing;
}

void contexts_transfer(struct transfer *transfer)
{
	TRANSFER(transfer, primary_users);
	TRANSFER(transfer, primary_flags);
	if (transfer->restoring && primary_flags &&
	    transfer_expect(transfer, !(primary_flags & DUMP_FLAGS)))
		driver.cuDevicePrimaryCtxSetFlags_v2(0, flags_for_driver(primary_flags));
}

static CUresult release(const struct handle *context)
{
	CUresult ret;

	if (context->object.id != PRIMARY_ID)
		return driver.cuCtxDestroy_v2(context->real);
	ret = driver.cuDevicePrimaryCtxRelease_v2(0);
	/* The Runtime inside another library keeps a reference, and so the guest's memory. */
	return ret ?: library_was_loaded() ? driver.cuDevicePrimaryCtxReset_v2(0) : CUDA_SUCCESS;
}

/* Pinning belongs to a context, so the window passes to the next when the first one goes. */
static void hand_on_window(void)
{
	struct handle *leaving = contexts[0];

	synchronize_all();
	/* The role is kept from here on, so that nothing uses the window while it is unpinned. */
	for (unsigned int i = 1; i < nr_contexts; i++) {
		context_switch(contexts[i]);
		if (!has_capture(contexts[i]))
			driver.cuCtxSynchronize();
	}
	context_switch(leaving);
	driver.cuMemHostUnregister(WINDOW_DATA);
	contexts[0] = contexts[nr_contexts - 1];
	contexts[nr_contexts - 1] = leaving;
	if (nr_contexts > 1)
		pin_window();
}

/* All that the context owned has gone by now. */
static CUresult end_context(struct handle *context)
{
	unsigned int index = 0;

	context_switch(context);
	BLOCKING(driver.cuCtxSynchronize());
	if (context == contexts[0])
		hand_on_window();
	context_switch(NULL);
	end_result = BLOCKING(release(context));
	driver_epoch++;

	while (contexts[index] != context)
		index++;
	contexts[index] = contexts[--nr_contexts];
	role_wake(&ended);
	return CUDA_SUCCESS;
}

const struct handle_ops context_ops = { sizeof(struct queue), end_context, queue_clear };

/* Waits until the context's last user, on whichever thread, has ended it. */
static CUresult destroy_context(struct command *command, struct handle *context)
{
	struct command waiter = { .context = context };

	changing = true;
	sem_init(&ended, 0, 0);
	backlog_wait(&waiter, job_in_context);
	object_hide(&context->object);
	command_release(command);
	role_wait(&ended);
	changing = false;
	return end_result;
}

static CUresult may_change(CUdevice device, unsigned int flags)
{
	if (device)
		return CUDA_ERROR_INVALID_DEVICE;
	if (flags & DUMP_FLAGS)
		return CUDA_ERROR_NOT_SUPPORTED;
	return changing ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

static struct handle *primary_context(void)
{
	return handle_find(PRIMARY_ID, KIND_CONTEXT);
}

CUresult primary_retain(struct command *command, CUcontext *context, CUdevice device)
{
	unsigned int flags = primary_flags;
	CUresult ret = may_change(device, 0);

	if (ret)
		return ret;
	command->created = primary_context();
	if (!command->created) {
		if (nr_contexts == MAX_CONTEXTS)
			return CUDA_ERROR_OUT_OF_MEMORY;
		changing = true;
		ret = BLOCKING(retain_primary(context, flags));
		changing = false;
		if (ret)
			return ret;
		context_cool_down();
		add_context(command, *context, PRIMARY_ID, flags);
	}
	primary_users++;
	return CUDA_SUCCESS;
}

static void destroy_primary(struct command *command)
{
	primary_flags = 0;
	if (primary_context())
		destroy_context(command, primary_context());
}

CUresult primary_release(struct command *command, bool *destroyed, CUdevice device)
{
	CUresult ret = may_change(device, 0);

	if (ret || !primary_users)
		return ret ?: CUDA_ERROR_INVALID_CONTEXT;
	*destroyed = !--primary_users;
	if (*destroyed)
		destroy_primary(command);
	return CUDA_SUCCESS;
}

CUresult primary_reset(struct command *command, CUdevice device)
{
	CUresult ret = may_change(device, 0);

	if (ret)
		return ret;
	context_cool_down();
	destroy_primary(command);
	return driver.cuDevicePrimaryCtxReset_v2(0);
}

CUresult primary_set_flags(struct command *command, CUdevice device, unsigned int flags)
{
	CUresult ret;

	if (flags & DUMP_FLAGS)
		return CUDA_ERROR_NOT_SUPPORTED;
	ret = SELDOM_BLOCKING(driver.cuDevicePrimaryCtxSetFlags_v2(device,
								   flags_for_driver(flags)));
	if (ret)
		return ret;
	primary_flags = flags;
	if (primary_context())
		primary_context()->object.flags = flags;
	return CUDA_SUCCESS;
}

/* The guest has not asked for the worker's way of waiting, or for a warm context. */
CUresult primary_state(struct command *command, CUdevice device, unsigned int *flags, int *active)
{
	*flags = primary_flags;
	*active = !!primary_context();
	return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult restore_waiting_flags(struct command *command, unsigned int *flags)
{
	if (command->context)
		*flags ^= (*flags ^ command->context->object.flags) & CU_CTX_SCHED_MASK;
	return CUDA_SUCCESS;
}

CUresult context_set_flags(struct command *command, unsigned int flags)
{
	CUresult ret = flags & DUMP_FLAGS ? CUDA_ERROR_NOT_SUPPORTED :
		       SELDOM_BLOCKING(driver.cuCtxSetFlags(flags_for_driver(flags)));

	if (ret || !command->context)
		return ret;
	command->context->object.flags = flags;
	/* This is the only flag that the driver also shows as the device's. */
	if (command->context == primary_context())
		primary_flags ^= (primary_flags ^ flags) & CU_CTX_SYNC_MEMOPS;
	return CUDA_SUCCESS;
}

CUresult context_create(struct command *command, CUcontext *context, unsigned int flags,
			CUdevice device)
{
	CUresult ret = may_change(device, flags);

	if (ret || nr_contexts == MAX_CONTEXTS)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	context_cool_down();
	changing = true;
	ret = BLOCKING(driver.cuCtxCreate_v2(context, flags_for_driver(flags), 0));
	changing = false;
	if (ret)
		return ret;
	driver.cuCtxPopCurrent_v2(&(CUcontext){ NULL });
	add_context(command, *context, 0, flags);
	return CUDA_SUCCESS;
}

CUresult context_destroy(struct command *command, struct handle *context)
{
	if (context == primary_context())
		return CUDA_ERROR_INVALID_CONTEXT;
	return may_change(0, 0) ?: destroy_context(command, context);
}

/* The guest asks for this before it reuses pinned memory. */
CUresult quiesce(struct command *command)
{
	command->reports = true;
	synchronize_all();
	return CUDA_SUCCESS;
}

void context_transfer(struct transfer *transfer, struct handle *context)
{
	TRANSFER(transfer, context->object.flags);
	queue_transfer(transfer, context);
}
