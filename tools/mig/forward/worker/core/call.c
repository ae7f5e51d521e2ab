// SPDX-License-Identifier: MIT
/* Runs one command: checks and translates its arguments as calls.def describes them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/worker/worker.h"

#define CAST(index, tuple) ((ARG_TYPE tuple)call->arg[index])
#define SERVE_NEITHER(name, ...) \
	static CUresult serve_##name(struct call *call) \
	{ \
		if (call->info->flags & BLOCKS) \
			return BLOCKING(driver.name(EACH_ARG(CAST, __VA_ARGS__))); \
		return SELDOM_BLOCKING(driver.name(EACH_ARG(CAST, __VA_ARGS__))); \
	}
#define SERVE_GUEST SERVE_NEITHER
#define SERVE_WORKER(...)
#define SERVE_BOTH(...)
#define CALL(number, name, by_hand, flags, ...) SERVE_##by_hand(name, __VA_ARGS__)
#include "forward/wire/calls.def"
#undef CALL

static CUresult (*const handlers[NR_CALLS])(struct call *call) = {
#define CALL(number, name, ...) \
	[number] = serve_##name,
#include "forward/wire/calls.def"
};

/* Always leaves a NUL after the contents. NULL @bytes appends zeros. */
bool buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	size_t needed = buffer->size + size + 1;

	if (needed > buffer->capacity) {
		size_t capacity = MAX(needed, 2 * buffer->capacity);
		char *grown = realloc(buffer->bytes, capacity);

		if (!grown)
			return false;
		buffer->bytes = grown;
		buffer->capacity = capacity;
	}
	if (bytes)
		memcpy(buffer->bytes + buffer->size, bytes, size);
	else
		memset(buffer->bytes + buffer->size, 0, size);
	buffer->size += size;
	buffer->bytes[buffer->size] = '\0';
	return true;
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){};
}

void *call_take(struct call *call, size_t size)
{
	if (size > call->payload_size)
		return NULL;
	call->payload += size;
	call->payload_size -= size;
	return call->payload - size;
}

void *call_give(struct call *call, size_t size)
{
	if (!buffer_append(&call->data, NULL, size)) {
		say("out of memory");
		_Exit(EXIT_FAILURE);
	}
	return call->data.bytes + call->data.size - size;
}

void call_give_text(struct call *call, const char *text)
{
	size_t size = strlen(text) + 1;

	memcpy(call_give(call, size), text, size);
}

static CUresult bad_handle(enum object_kind kind)
{
	switch (kind) {
	case OBJECT_CONTEXT:
		return CUDA_ERROR_INVALID_CONTEXT;
	case OBJECT_GRAPH:
	case OBJECT_NODE:
	case OBJECT_EXEC:
		return CUDA_ERROR_INVALID_VALUE;
	default:
		return CUDA_ERROR_INVALID_HANDLE;
	}
}

static CUresult translate_handle(struct call *call, int i, uint64_t id)
{
	const struct arg_info *arg = &call->info->args[i];
	struct handle *handle = to_handle(object_find(id, arg->detail));

	if (arg->role == ARG_USE && arg->detail == OBJECT_STREAM && is_default_stream(id)) {
		call->queue = call->context ? &call->context->queue : NULL;
		return CUDA_SUCCESS;
	}
	if (!handle)
		return bad_handle(arg->detail);
	/* A library's module goes only with the library. */
	if (arg->role == ARG_END && parent_of(handle))
		return CUDA_ERROR_NOT_PERMITTED;
	handle_hold(call, handle);
	call->handle[i] = handle;
	call->arg[i] = (uintptr_t)handle->real;
	if (arg->detail == OBJECT_STREAM)
		call->queue = &handle->queue;
	else if (arg->detail == OBJECT_EVENT)
		call->event = handle;
	else if (arg->detail == OBJECT_EXEC)
		call->exec = handle;
	return CUDA_SUCCESS;
}

static CUresult translate(struct call *call, const uint64_t *args)
{
	uint64_t *out = call->reply.out;
	CUresult ret = CUDA_SUCCESS;

	for (int i = 0; i < call->info->nr_args && !ret; i++) {
		switch (call->info->args[i].role) {
		case ARG_IN:
			call->arg[i] = args[i];
			break;
		case ARG_NEW:
			if (handles_exhausted())
				return CUDA_ERROR_OUT_OF_MEMORY;
			fallthrough;
		case ARG_OUT:
			call->arg[i] = (uintptr_t)out++;
			break;
		case ARG_TEXT:
			call->arg[i] = (uintptr_t)call->payload;
			break;
		default:
			ret = translate_handle(call, i, args[i]);
		}
	}
	return ret;
}

static struct handle *first_handle(const struct call *call)
{
	for (int i = 0; i < call->info->nr_args; i++) {
		if (call->handle[i])
			return call->handle[i];
	}
	return NULL;
}

/* Where the call's work is done: a stream's or function's own context, or the current one. */
static struct handle *home_context(const struct call *call)
{
	struct handle *first = first_handle(call);

	return first && context_of(first) ? context_of(first) : call->context;
}

static struct handle *adopt(struct call *call, enum object_kind kind, void *real)
{
	struct handle *context = home_context(call), *parent = NULL, *handle;

	if (kind == OBJECT_LIBRARY || kind == OBJECT_KERNEL)
		context = NULL;
	if (kind == OBJECT_MODULE || kind == OBJECT_FUNCTION || kind == OBJECT_KERNEL ||
	    kind == OBJECT_NODE)
		parent = first_handle(call);
	handle = handle_get(kind, real, 0, context, parent);
	/* Both calls that make a stream take its flags next. */
	if (kind == OBJECT_STREAM)
		handle->flags = call->arg[1];
	return handle;
}

/* Puts a new handle's id where the driver left its pointer. */
static void publish(struct call *call)
{
	for (int i = 0; i < call->info->nr_args; i++) {
		uint64_t *out = (uint64_t *)call->arg[i];

		if (call->info->args[i].role != ARG_NEW)
			continue;
		if (!call->made && *out)
			call->made = adopt(call, call->info->args[i].detail, (void *)*out);
		if (!call->made)
			continue;
		*out = call->made->object.id;
		for (int owner = 0; owner < NR_OWNERS; owner++)
			call->reply.owners[owner] = object_id(call->made->object.owners[owner]);
	}
}

CUresult call_handle(struct call *call)
{
	if (!(call->info->flags & GLOBAL))
		context_switch(call->context);
	return handlers[call->number](call);
}

static CUresult destroy(struct call *call, struct handle *handle)
{
	enum object_kind kind = handle->object.kind;

	/* The driver lets these be destroyed while their work is still queued. */
	if (handle->users > 1 &&
	    (kind == OBJECT_STREAM || kind == OBJECT_EVENT || kind == OBJECT_EXEC)) {
		handle_abandon(handle);
		return CUDA_SUCCESS;
	}
	/* A parked copy may name one of its variables, which must still be there to be found. */
	if (kind == OBJECT_MODULE || kind == OBJECT_LIBRARY) {
		call->reports = true;
		backlog_wait(call, any_job);
		/* Another call has begun to unload it meanwhile. */
		if (handle->object.hidden)
			return CUDA_ERROR_INVALID_HANDLE;
	}
	handle_retire(call, handle);
	return call_handle(call);
}

/* A query or a synchronisation, of a stream, an event or the context. */
static CUresult observe(struct call *call)
{
	job_filter *filter = call->queue ? job_in_stream :
			     call->event ? job_records_event : job_in_context;

	call->reports = true;
	if (call->info->flags & BLOCKS)
		backlog_wait(call, filter);
	else if (backlog_holds_up(call, filter))
		return CUDA_ERROR_NOT_READY;
	return call_handle(call);
}

static CUresult run_in_order(struct call *call, const uint64_t *args)
{
	unsigned int flags = call->info->flags;

	if (call->info->args[0].role == ARG_END)
		return destroy(call, call->handle[0]);
	if (flags & REPORTS)
		return observe(call);
	if (call->slot != PROTO_NO_SLOT && call_is_finished_copy(call->number, args)) {
		call->reports = true;
		backlog_wait(call, job_in_order);
	} else if ((flags & ASYNC) && call->queue) {
		return backlog_submit(call);
	} else if (flags & TUNES) {
		backlog_wait(call, job_needs_old_tuning);
	}
	return call_handle(call);
}

static CUresult invoke(struct call *call, const struct proto_command *command, uint64_t *args)
{
	CUresult ret;

	if (!(call->info->flags & GLOBAL)) {
		call->context = to_handle(object_find(command->context, OBJECT_CONTEXT));
		handle_hold(call, call->context);
	}
	ret = translate(call, args) ?: run_in_order(call, args);
	if (ret == CUDA_ERROR_INVALID_CONTEXT && command->context && !call->context &&
	    !(call->info->flags & GLOBAL))
		return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	return ret;
}

static CUresult settle_deferred(struct call *call, CUresult ret)
{
	struct handle *context = home_context(call);

	if (call->slot == PROTO_NO_SLOT && (call->queue || context))
		deferred_add(call->queue ?: &context->queue, ret);
	else if (call->reports)
		return deferred_report(call, context) ?: ret;
	return ret;
}

void call_run(struct call *call, const struct proto_command *command, uint64_t *args)
{
	CUresult ret;

	/* From a newer guest, perhaps. */
	if (command->call >= NR_CALLS || !handlers[command->call] ||
	    command->nr_args != call_table[command->call].nr_args) {
		call->reply.result = CUDA_ERROR_NOT_SUPPORTED;
		return;
	}
	call->number = command->call;
	call->info = &call_table[command->call];
	ret = invoke(call, command, args);
	explain_if_too_new(ret);
	if (ret)
		call->reply = (struct proto_reply){};
	else
		publish(call);
	call->reply.result = settle_deferred(call, ret);
	handles_release(call);
	modules_reap(call);
}
