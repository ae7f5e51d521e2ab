// SPDX-License-Identifier: MIT
/* Forwards one call, treating its arguments as calls.def describes them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "forward/guest/guest.h"

pthread_mutex_t mirror_lock = PTHREAD_MUTEX_INITIALIZER;
atomic_uint tunings;

void object_hidden(struct object *object)
{
}

void object_free(struct object *object)
{
	struct mirror *mirror = (struct mirror *)object;

	if (object->kind == OBJECT_MEMORY)
		memory_release(mirror);
	nr_captures -= mirror->capturing;
	code_free(mirror->code);
	free(mirror->name);
	linker_free(mirror->linker);
	free(mirror);
}

static struct object *find_parent(uint64_t id)
{
	return object_find(id, OBJECT_MODULE) ?: object_find(id, OBJECT_LIBRARY) ?:
	       object_find(id, OBJECT_KERNEL);
}

static CUresult add_locked(const struct mirror *model, const uint64_t *owners)
{
	struct object *context = object_find(owners[OWNER_CONTEXT], OBJECT_CONTEXT);
	struct object *parent = find_parent(owners[OWNER_PARENT]);
	struct mirror *mirror;

	if ((owners[OWNER_CONTEXT] && !context) || (owners[OWNER_PARENT] && !parent))
		return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	if (object_find(model->object.id, model->object.kind) ||
	    (model->object.size && object_find_overlap(model->object.address, model->object.size)))
		return CUDA_ERROR_ALREADY_MAPPED;
	mirror = malloc(sizeof(*mirror));
	if (!mirror)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*mirror = *model;
	mirror->object.owners[OWNER_CONTEXT] = context;
	mirror->object.owners[OWNER_PARENT] = parent;
	if (object_add(&mirror->object))
		return CUDA_SUCCESS;
	free(mirror);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult mirror_add(const struct mirror *model, const uint64_t *owners)
{
	CUresult ret;

	pthread_mutex_lock(&mirror_lock);
	ret = add_locked(model, owners);
	pthread_mutex_unlock(&mirror_lock);
	return ret;
}

void mirror_remove(uint64_t id, enum object_kind kind)
{
	struct object *object;

	pthread_mutex_lock(&mirror_lock);
	object = object_find(id, kind);
	/* The worker refuses to unload a library's module. */
	if (object && !object->owners[OWNER_PARENT])
		object_remove(object);
	pthread_mutex_unlock(&mirror_lock);
}

/* Anything unusual is left to the worker, which has the right error for it. */
static bool handles_are_good(const struct call_info *info, const uint64_t *args, uint64_t context)
{
	struct object *current, *object;
	bool good;

	pthread_mutex_lock(&mirror_lock);
	current = object_find(context, OBJECT_CONTEXT);
	good = current;
	for (int i = 0; good && i < info->nr_args; i++) {
		const struct arg_info *arg = &info->args[i];

		if (arg->role != ARG_USE ||
		    (arg->detail == OBJECT_STREAM && is_default_stream(args[i])))
			continue;
		object = object_find(args[i], arg->detail);
		good = object && (object->owners[OWNER_CONTEXT] ?: current) == current;
	}
	pthread_mutex_unlock(&mirror_lock);
	return good;
}

static CUresult encode(struct call *call, const struct arg_info *arg, uint64_t *word)
{
	switch (arg->role) {
	case ARG_IN:
		return CUDA_SUCCESS;
	case ARG_USE:
		return arg->detail == OBJECT_STREAM ? stream_resolve(word) : CUDA_SUCCESS;
	case ARG_END:
		mirror_remove(*word, arg->detail);
		return CUDA_SUCCESS;
	default:
		if (!*word)
			return CUDA_ERROR_INVALID_VALUE;
		if (arg->role == ARG_TEXT)
			call->payload[0] = (struct iovec){ (char *)*word, strlen((char *)*word) };
		*word = 0;
		return CUDA_SUCCESS;
	}
}

CUresult call_start(struct call *call)
{
	const struct call_info *info = &call_table[call->number];
	uint64_t args[PROTO_MAX_ARGS] = {}, context = context_current();
	CUresult ret;

	for (int i = 0; i < info->nr_args; i++) {
		args[i] = call->args[i];
		ret = encode(call, &info->args[i], &args[i]);
		if (ret)
			return ret;
	}
	/* A capture has rules of its own, which only the driver knows. */
	call->wait = call->wait || !(info->flags & ASYNC) || settings.sync || nr_captures ||
		     !handles_are_good(info, args, context);
	ret = admit(call, args) ?: ring_send(call, args, context);
	if (ret)
		admit_end(call);
	return ret;
}

static void relay_output(int fd, FILE *stream)
{
	struct call call = { CALL_read_output, { fd }, .want_data = true };

	if (!call_run(&call) && call.reply.data_size) {
		fwrite(call.data, 1, call.reply.data_size, stream);
		fflush(stream);
	}
	free(call.data);
}

static void decode(struct call *call, const struct arg_info *arg, void *result, uint64_t word)
{
	struct mirror model = { .object = { .kind = arg->detail, .id = word } };

	memcpy(result, &word, arg->role == ARG_OUT ? arg->detail : sizeof(word));
	/* A handle that has no mirror only makes its calls wait. A node's always do. */
	if (arg->role == ARG_NEW && word && arg->detail != OBJECT_NODE)
		mirror_add(&model, call->reply.owners);
}

CUresult call_finish(struct call *call)
{
	const struct call_info *info = &call_table[call->number];
	const uint64_t *out = call->reply.out;
	CUresult ret = ring_receive(call);

	admit_end(call);
	if (call->slot == PROTO_NO_SLOT)
		return ret;
	for (int i = 0; !ret && i < info->nr_args; i++) {
		if (info->args[i].role == ARG_OUT || info->args[i].role == ARG_NEW)
			decode(call, &info->args[i], (void *)call->args[i], *out++);
	}
	if (info->flags & TUNES)
		tunings++;
	if (call->number != CALL_read_output && channel.window->has_output &&
	    atomic_exchange(&channel.window->has_output, 0)) {
		relay_output(STDOUT_FILENO, stdout);
		relay_output(STDERR_FILENO, stderr);
	}
	return ret;
}

CUresult call_run(struct call *call)
{
	return call_start(call) ?: call_finish(call);
}

#define PARAMETER(index, tuple) ARG_TYPE tuple arg##index
#define WORD(index, tuple) ((uint64_t)arg##index)
#define EXPORT_NEITHER(name, ...) \
	CUresult name(EACH_ARG(PARAMETER, __VA_ARGS__)) \
	{ \
		return API(FORWARD(name, EACH_ARG(WORD, __VA_ARGS__))); \
	}
#define EXPORT_WORKER EXPORT_NEITHER
#define EXPORT_GUEST(...)
#define EXPORT_BOTH(...)
#define CALL(number, name, by_hand, flags, ...) EXPORT_##by_hand(name, __VA_ARGS__)
#include "forward/wire/calls.def"
