// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "device.h"
#include "message.h"
#include "mirror.h"

static void add_part(struct message *message, const void *bytes, size_t size)
{
	if (size)
		message->parts[message->nr_parts++] = (struct iovec){ (void *)bytes, size };
}

static uint64_t related_value(const struct request *request, const struct arg_info *arg)
{
	if (arg->related == NO_PLACE)
		return 0;
	return id_of(*arg_pointer(&request->call->args[arg->related], request->args));
}

static CUresult encode_word(struct request *request, const struct arg_info *arg, uint64_t *word)
{
	static _Atomic uint64_t next_chosen = PROTO_FIRST_CHOSEN_ID;
	void **value = arg_pointer(arg, request->args);

	if (arg->role <= ROLE_DESTROY) {
		*word = arg->role == ROLE_SCALAR ? value_load(arg, value) : id_of(*value);
		if (arg->role == ROLE_USE && arg->kind == KIND_STREAM) {
			request->stream_arg = arg;
			request->stream = *word;
		} else if (arg->kind == KIND_EVENT && !(arg->flags & ARG_CHANGES)) {
			request->event = *word;
		}
		return CUDA_SUCCESS;
	}
	if (arg->on_device) {
		*word = arg->on_device(request->args) ? id_of(*value) : 0;
		return CUDA_SUCCESS;
	}
	*word = (arg->role == ROLE_IN || arg->role == ROLE_OUT) && *value;
	if (!*value)
		return arg->flags & ARG_OPTIONAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
	if (arg->flags & ARG_INOUT)
		*word = value_load(arg, *value);
	if (arg->flags & ARG_CHOSEN) {
		request->chosen_id = id_in_zone(atomic_fetch_add(&next_chosen, PROTO_ID_STEP),
						current_device);
		*word = request->chosen_id;
	}
	return CUDA_SUCCESS;
}

static CUresult encode_block(struct request *request, const struct arg_info *arg,
			     struct message *message)
{
	const char *block = *arg_pointer(arg, request->args);
	static const char padding[8];
	size_t size;

	if ((!block && arg->flags & ARG_OPTIONAL) || arg_role(arg, request->args) == ROLE_DEVICE)
		return CUDA_SUCCESS;
	if (!block_size(arg, request->args, &size) || (size && !block))
		return CUDA_ERROR_INVALID_VALUE;
	if (arg->role == ROLE_OUT && !(arg->flags & ARG_UPDATED))
		return CUDA_SUCCESS;
	add_part(message, block, size);
	add_part(message, padding, -size % 8);
	return block_is_plain(arg, block, size) ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult message_encode(struct request *request, struct message *message)
{
	const struct call_info *call = request->call;
	CUresult ret = CUDA_SUCCESS;
	struct iovec last = {};

	for_each_arg(arg, call) {
		if (!ret && arg->word != NO_PLACE)
			ret = encode_word(request, arg, &message->words[arg->word]);
	}
	message->nr_parts = 0;
	add_part(message, message->words + PROTO_MAX_ARGS,
		 8 * MAX(call->nr_words - PROTO_MAX_ARGS, 0));
	for_each_arg(arg, call) {
		void **value = arg_pointer(arg, request->args);

		if (ret)
			return ret;
		if (arg->role == ROLE_IN || arg->role == ROLE_OUT)
			ret = encode_block(request, arg, message);
		else if (arg->role == ROLE_TEXT || arg->role == ROLE_REST)
			last = (struct iovec){ *value, arg->role == ROLE_TEXT ? strlen(*value) :
					       related_value(request, arg) };
	}
	add_part(message, last.iov_base, last.iov_len);
	return ret ?: last.iov_len && !last.iov_base ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* If this fails, the handle's calls only have to wait. */
static void mirror_new(const struct request *request, const struct arg_info *arg, uint16_t kind,
		       uint64_t id)
{
	struct object model = { .kind = kind, .id = id };

	guard_mirrors();
	if (arg->role == ROLE_NEW && arg->amount)
		model.flags = arg->amount(request->args);
	if (id)
		mirror_add(&model, request->reply.context, request->reply.parent, NULL);
}

static void decode_blocks(const struct request *request, bool refused)
{
	const char *data = request->data;
	size_t size;

	for_each_arg(arg, request->call) {
		const char *block = data;

		if (arg_role(arg, request->args) != ROLE_OUT || !*arg_pointer(arg, request->args) ||
		    !block_size(arg, request->args, &size))
			continue;
		data += roundup(size, 8);
		if (refused && !(arg->flags & ARG_UPDATED))
			continue;
		memcpy(*arg_pointer(arg, request->args), block, size);
		for (size_t at = 0; arg->flags & ARG_CREATES && at < size; at += arg->size)
			mirror_new(request, arg, arg->references->kind, *(uint64_t *)(block + at));
	}
}

void message_decode(struct request *request, CUresult result)
{
	const struct call_info *call = request->call;
	bool failed = result || (library_of_call(call->number) && request->reply.out[0]);

	if (!(call->roles & (ROLES_THAT_RETURN | BIT(ROLE_DESTROY))))
		return;
	if (!result && call->roles & BIT(ROLE_OUT))
		decode_blocks(request, failed);
	for_each_arg(arg, call) {
		void **value = arg_pointer(arg, request->args);

		/* Whatever the library has said, the worker has let the handle go. */
		if (arg->role == ROLE_DESTROY && result != CUDA_ERROR_NOT_PERMITTED)
			mirror_remove(id_of(*value), arg->kind);
		if (failed || (arg->role != ROLE_RESULT && arg->role != ROLE_NEW) || !*value)
			continue;
		if (request->slot == PROTO_NO_SLOT) {
			request->reply.out[arg->result] = request->chosen_id;
			request->reply.context = id_of(current_context);
			request->reply.parent = related_value(request, arg);
		}
		value_store(arg, *value, request->reply.out[arg->result]);
		if (arg->role == ROLE_NEW)
			mirror_new(request, arg, arg->kind, request->reply.out[arg->result]);
	}
}
