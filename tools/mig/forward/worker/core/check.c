// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "channel.h"
#include "check.h"

/* What is left of a payload. */
struct cursor {
	char *at;
	size_t left;
};

static void *take(struct cursor *payload, size_t size)
{
	size = roundup(size, 8);
	if (size > payload->left)
		return NULL;
	payload->at += size;
	payload->left -= size;
	return payload->at - size;
}

static struct handle *related_to(const struct command *command, const struct arg_info *arg)
{
	if (arg->related == NO_PLACE)
		return NULL;
	return *arg_pointer(&command->handler->call->args[arg->related], command->args);
}

static CUresult check_handle(struct command *command, const struct arg_info *arg, uint64_t id)
{
	bool is_stream = arg->kind == KIND_STREAM && arg->role == ROLE_USE;
	struct handle *handle = handle_find(id, ANY_KIND);

	*arg_pointer(arg, command->args) = handle;
	if (is_stream && is_default_stream(id)) {
		command->queue = (struct queue *)command->context;
		return CUDA_SUCCESS;
	}
	if (!id && arg->flags & ARG_OPTIONAL)
		return CUDA_SUCCESS;
	if (!handle || (handle->object.kind != arg->kind && handle->object.kind != arg->or_kind))
		return library_kind(arg->kind)->invalid;
	if (command->nr_held == !!command->context)
		command->home = context_of(handle) ?: command->context;
	command_hold(command, handle);
	if (is_stream)
		command->queue = (struct queue *)handle;
	if (library_kind(arg->kind)->ordered) {
		command->ordered = (struct ordered *)handle;
		command->changes_ordered = arg->flags & ARG_CHANGES;
	}
	return CUDA_SUCCESS;
}

static CUresult check_new(struct command *command, const struct arg_info *arg, uint64_t id)
{
	if (arg->flags & ARG_CHOSEN) {
		if ((id ^ id_in_zone(0, channel.zone)) / PROTO_FIRST_CHOSEN_ID != 1 ||
		    object_find(id, ANY_KIND))
			return CUDA_ERROR_INVALID_VALUE;
		command->chosen_id = id;
	}
	return handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUresult check_word(struct command *command, const struct arg_info *arg, uint64_t word)
{
	void **value = arg_pointer(arg, command->args);

	switch (arg->role) {
	case ROLE_SCALAR:
		value_store(arg, value, word);
		return CUDA_SUCCESS;
	case ROLE_USE:
	case ROLE_DESTROY:
		return check_handle(command, arg, word);
	case ROLE_RESULT:
	case ROLE_NEW:
		*value = &command->reply.out[arg->result];
		if (arg->flags & ARG_INOUT)
			value_store(arg, *value, word);
		return arg->role == ROLE_NEW ? check_new(command, arg, word) : CUDA_SUCCESS;
	default:
		/* check_block() reads device pointers, and the flags of optional blocks. */
		*value = (void *)word;
		return CUDA_SUCCESS;
	}
}

/* A library would take any other address for one in the worker's own memory. */
static CUresult check_device(struct command *command, uint64_t address, uint64_t size)
{
	if (command_hold_span(command, address, size) ||
	    window_range(address - (uintptr_t)channel.window, size ?: 1))
		return CUDA_SUCCESS;
	return CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_pointer(struct command *command, const struct arg_info *arg, char **pointer)
{
	uint64_t size = device_size(arg, command->args);
	CUresult ret = check_device(command, (uintptr_t)*pointer, size);

	if (!ret || size || !(arg->flags & ARG_SPAN || arg->on_device))
		return ret;
	*pointer = NULL;
	return CUDA_SUCCESS;
}

static CUresult check_reference(struct command *command, const struct arg_info *arg,
				const struct reference *reference, char *element)
{
	uint64_t *word = (uint64_t *)(element + reference->offset);
	struct handle *handle;

	if (!*word && reference->optional)
		return CUDA_SUCCESS;
	if (!reference->kind)
		return check_device(command, *word, 1);
	handle = handle_find(*word, reference->kind);
	if (!handle || (arg->related != NO_PLACE && parent_of(handle) != related_to(command, arg)))
		return library_kind(reference->kind)->invalid;
	command_hold(command, handle);
	*word = (uintptr_t)handle->real;
	return CUDA_SUCCESS;
}

static CUresult check_block(struct command *command, const struct arg_info *arg,
			    struct cursor *payload, size_t *size)
{
	char **block = (char **)arg_pointer(arg, command->args);
	CUresult ret = CUDA_SUCCESS;

	*size = 0;
	if (arg->flags & ARG_OPTIONAL && !*block)
		return ret;
	if (arg_role(arg, command->args) == ROLE_DEVICE)
		return check_pointer(command, arg, block);
	if (!block_size(arg, command->args, size) ||
	    (arg->role == ROLE_OUT && command->slot == PROTO_NO_SLOT))
		return CUDA_ERROR_INVALID_VALUE;
	if (arg->role == ROLE_OUT && !(arg->flags & ARG_UPDATED))
		return arg->flags & ARG_CREATES ? check_new(command, arg, 0) : ret;
	*block = take(payload, *size);
	if (!*block)
		return CUDA_ERROR_INVALID_VALUE;
	if (!block_is_plain(arg, *block, *size))
		return CUDA_ERROR_NOT_SUPPORTED;
	for (size_t at = 0; arg->nr_references && at < *size; at += arg->size) {
		for (unsigned int i = 0; !ret && i < arg->nr_references; i++)
			ret = check_reference(command, arg, &arg->references[i], *block + at);
	}
	return ret;
}

/* The arrays that come back are the start of the reply's data, and text ends the payload. */
static void point_to_the_rest(struct command *command, const size_t *size, size_t out_size,
			      const struct cursor *payload)
{
	char *out = out_size ? command_give(command, out_size) : payload->at;

	for_each_arg(arg, command->handler->call) {
		void **value = arg_pointer(arg, command->args);

		if (arg_role(arg, command->args) == ROLE_OUT &&
		    (!(arg->flags & ARG_OPTIONAL) || *value)) {
			*value = arg->flags & ARG_UPDATED ? memmove(out, *value, *size) : out;
			out += roundup(*size, 8);
		} else if (arg->role == ROLE_TEXT || arg->role == ROLE_REST) {
			*value = payload->at;
		} else if (arg->role == ROLE_LENGTH) {
			*(size_t *)value = payload->left;
		}
		size++;
	}
}

CUresult check_arguments(struct command *command, struct checked *checked, const uint64_t *words)
{
	const struct call_info *call = command->handler->call;
	struct cursor payload = { command->payload, command->payload_size };
	const uint64_t *more = take(&payload, 8 * MAX(call->nr_words - PROTO_MAX_ARGS, 0));
	CUresult ret = more ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
	size_t *size = checked->sizes, out_size = 0;

	command->args = checked->args;
	for_each_arg(arg, call) {
		if (ret || arg->word == NO_PLACE)
			continue;
		ret = check_word(command, arg, arg->word < PROTO_MAX_ARGS ? words[arg->word] :
					       more[arg->word - PROTO_MAX_ARGS]);
	}
	for_each_arg(arg, call) {
		if (!ret &&
		    (arg->role == ROLE_DEVICE || arg->role == ROLE_IN || arg->role == ROLE_OUT))
			ret = check_block(command, arg, &payload, size);
		out_size += !ret && arg->role == ROLE_OUT ? roundup(*size, 8) : 0;
		size++;
	}
	if (!ret)
		point_to_the_rest(command, checked->sizes, out_size, &payload);
	return ret;
}

/* Puts a handle's id where the library left its pointer. */
static void publish_handle(struct command *command, const struct arg_info *arg, uint16_t kind,
			   uint64_t *word)
{
	struct handle *handle = arg->role == ROLE_NEW ? command->created : NULL;
	bool creates = arg->role == ROLE_NEW || arg->flags & ARG_CREATES;

	if (!handle && *word)
		handle = !creates ? handle_of_real(kind, (void *)*word) :
			 handle_get(kind, (void *)*word, command->chosen_id, command->home,
				    related_to(command, arg));
	*word = object_id((struct object *)handle);
	if (!handle || !creates)
		return;
	if (arg->role == ROLE_NEW && arg->amount)
		handle->object.flags = arg->amount(command->args);
	command->reply.context = object_id(handle->object.context);
	command->reply.parent = object_id(handle->object.parent);
}

static void publish_block(struct command *command, const struct arg_info *arg, char *block,
			  size_t size)
{
	for (size_t at = 0; arg->nr_references && at < size; at += arg->size) {
		for (unsigned int i = 0; i < arg->nr_references; i++)
			publish_handle(command, arg, arg->references[i].kind,
				       (uint64_t *)(block + at + arg->references[i].offset));
	}
}

void publish_results(struct command *command, const struct checked *checked, CUresult result)
{
	bool failed = result || command->refused;
	uint64_t status = result ? 0 : command->reply.out[0];
	const size_t *size = checked->sizes;
	char *out = command->data.bytes;

	if (failed)
		command->reply = (struct proto_reply){ .out[0] = status };
	for_each_arg(arg, command->handler->call) {
		if (arg->role == ROLE_OUT && out) {
			if (result || (failed && !(arg->flags & ARG_UPDATED)))
				memset(out, 0, *size);
			publish_block(command, arg, out, *size);
			out += roundup(*size, 8);
		} else if ((arg->role == ROLE_NEW || arg->role == ROLE_RESULT) && arg->kind &&
			   !failed) {
			publish_handle(command, arg, arg->kind, &command->reply.out[arg->result]);
		}
		size++;
	}
}
