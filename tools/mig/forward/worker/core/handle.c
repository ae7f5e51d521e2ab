// SPDX-License-Identifier: MIT
/*
 * The driver's handles never leave the worker, and none is destroyed while a call uses it:
 * a call holds each handle that it names, and with it the handle's owners.
 */
#include <limits.h>
#include <linux/futex.h>
#include <search.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "forward/worker/worker.h"

#define MAX_HANDLES BIT(20)

/* The visible handles, by kind and driver's pointer. */
static void *by_real;
static unsigned int nr_handles;
static uint64_t last_id = PRIMARY_CONTEXT_ID;

static int compare_real(const void *left, const void *right)
{
	const struct handle *a = left, *b = right;

	if (a->object.kind != b->object.kind)
		return a->object.kind < b->object.kind ? -1 : 1;
	return (uintptr_t)a->real < (uintptr_t)b->real ? -1 : a->real != b->real;
}

bool handles_exhausted(void)
{
	return nr_handles >= MAX_HANDLES;
}

static struct handle *handle_add(const struct handle *model, struct handle *context,
				 struct handle *parent)
{
	struct handle *handle = xcalloc(1, sizeof(*handle));

	*handle = *model;
	handle->queue.owner = handle;
	TAILQ_INIT(&handle->queue.jobs);
	handle->object.owners[OWNER_CONTEXT] = (struct object *)context;
	handle->object.owners[OWNER_PARENT] = (struct object *)parent;
	if (!object_add(&handle->object)) {
		free(handle);
		return NULL;
	}
	nr_handles++;
	graph_count(handle, 1);
	return handle;
}

struct handle *handle_get(enum object_kind kind, void *real, uint64_t id, struct handle *context,
			  struct handle *parent)
{
	struct handle model = { .object.kind = kind, .real = real }, *handle;
	struct handle **known = tfind(&model, &by_real, compare_real);

	if (known)
		return *known;
	last_id += OBJECT_ID_STEP;
	model.object.id = id ?: last_id;
	handle = handle_add(&model, context, parent);
	if (!handle->object.hidden && !tsearch(handle, &by_real, compare_real)) {
		say("out of memory");
		_exit(EXIT_FAILURE);
	}
	return handle;
}

struct handle *handle_add_range(uint64_t address, uint64_t size, struct handle *context,
				struct handle *parent)
{
	struct handle model = {
		.object = { .kind = OBJECT_MEMORY, .address = address, .size = size },
	};

	return handle_add(&model, context, parent);
}

struct handle *handle_root(struct handle *handle)
{
	while (parent_of(handle))
		handle = parent_of(handle);
	return handle;
}

void object_hidden(struct object *object)
{
	if (object->kind != OBJECT_MEMORY)
		tdelete(object, &by_real, compare_real);
}

void object_free(struct object *object)
{
	struct handle *handle = to_handle(object);

	if (handle->allocated)
		activity_add_memory(-(int64_t)object->size);
	graph_count(handle, -1);
	deferred_forget(handle);
	module_forget(handle);
	jit_free(handle->jit);
	nr_handles--;
	free(handle);
}

static void count_user(struct handle *handle, int change)
{
	for (; handle; handle = parent_of(handle)) {
		count_user(context_of(handle), change);
		handle->users += change;
		if (change < 0 && handle->object.hidden && handle->users == 1)
			syscall(SYS_futex, &handle->users, FUTEX_WAKE_PRIVATE, INT_MAX);
	}
}

void handle_hold(struct call *call, struct handle *handle)
{
	if (!handle)
		return;
	count_user(handle, 1);
	call->held[call->nr_held++] = handle;
}

void handle_join_context(struct handle *handle, struct handle *context)
{
	handle->object.owners[OWNER_CONTEXT] = &context->object;
	LIST_INSERT_HEAD(&context->object.owned[OWNER_CONTEXT], &handle->object,
			 siblings[OWNER_CONTEXT]);
	context->users += handle->users;
}

void handle_abandon(struct handle *handle)
{
	object_hide(&handle->object);
	handle->abandoned = true;
}

static void destroy_abandoned(struct handle *handle)
{
	if (handle->object.kind == OBJECT_STREAM)
		driver.cuStreamDestroy_v2(handle->real);
	else if (handle->object.kind == OBJECT_EVENT)
		driver.cuEventDestroy_v2(handle->real);
	else
		driver.cuGraphExecDestroy(handle->real);
	object_remove(&handle->object);
}

void handles_release(struct call *call)
{
	while (call->nr_held) {
		struct handle *handle = call->held[--call->nr_held];

		count_user(handle, -1);
		if (handle->abandoned && !handle->users)
			destroy_abandoned(handle);
	}
	if (call->doomed)
		object_remove(&call->doomed->object);
	call->doomed = NULL;
}

void handle_retire(struct call *call, struct handle *handle)
{
	object_hide(&handle->object);
	call->doomed = handle;
	/* Jobs hold their handles too, so this waits for those that name it. */
	while (handle->users > 1) {
		unsigned int users = handle->users;

		role_leave();
		syscall(SYS_futex, &handle->users, FUTEX_WAIT_PRIVATE, users, NULL);
		role_enter();
	}
}
