// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "admit.h"
#include "answers.h"
#include "capture.h"
#include "channel.h"
#include "exchange.h"
#include "log.h"
#include "own_stream.h"
#include "progress.h"
#include "request.h"
#include "ring.h"
#include "session.h"
#include "thread.h"
#include "unreachable.h"

/* A context whose kernel has faulted. Its calls wait, so that each of them fails as it should. */
static _Atomic CUcontext faulted_on[MAX_SLICES];
#define faulted (faulted_on[this_device()])

static bool handle_is_good(uint64_t id, uint16_t kind, uint16_t or_kind, struct object *current)
{
	struct object *object = object_find(id, ANY_KIND);

	return object && (object->kind == kind || object->kind == or_kind) &&
	       object->device == this_device() &&
	       (object->context ?: current) == current;
}

static bool memory_is_good(uint64_t address, uint64_t size)
{
	struct object *range = object_find_span(address, size);

	/* Pinned memory with a parent is in a slab. */
	return range && range->device == this_device() &&
	       (range->kind != KIND_HOST_MEMORY || range->parent ||
		address - id_of(channel.window) < channel.size);
}

static bool block_is_good(const struct arg_info *arg, const void *args, struct object *current)
{
	const char *block = *arg_pointer(arg, args);
	size_t size = 0;

	if (block)
		block_size(arg, args, &size);
	for (size_t at = 0; at < size; at += arg->size) {
		for (unsigned int i = 0; i < arg->nr_references; i++) {
			const struct reference *each = &arg->references[i];
			uint64_t word = *(const uint64_t *)(block + at + each->offset);

			if ((word || !each->optional) &&
			    !(each->kind ? handle_is_good(word, each->kind, 0, current) :
					   memory_is_good(word, 1)))
				return false;
		}
	}
	return arg->related == NO_PLACE;
}

static bool arg_is_good(const struct request *request, const struct arg_info *arg, uint64_t word,
			struct object *current)
{
	enum arg_role role = arg_role(arg, request->args);

	if (role == ROLE_IN)
		return !arg->nr_references || block_is_good(arg, request->args, current);
	if (!word && arg->flags & ARG_OPTIONAL)
		return true;
	if (role == ROLE_DEVICE)
		return memory_is_good(word, device_size(arg, request->args));
	if (role != ROLE_USE && role != ROLE_DESTROY)
		return role != ROLE_OUT;
	return (arg == request->stream_arg && is_default_stream(word)) ||
	       handle_is_good(word, arg->kind, arg->or_kind, current);
}

/* Anything unusual is left to the worker, which has the right error for it. */
static bool needs_no_reply(const struct request *request, const struct message *message)
{
	guard_mirrors();
	struct object *current = object_find(id_of(current_context), KIND_CONTEXT);

	for_each_arg(arg, request->call) {
		uint64_t word = arg->word == NO_PLACE ? 0 : message->words[arg->word];

		if (!arg_is_good(request, arg, word, current))
			return false;
	}
	return current && current_context != faulted && captures_allow_no_reply(request);
}

static CUresult encode(struct request *request, struct message *message)
{
	CUresult ret = message_encode(request, message);

	if (ret || !request->stream_arg)
		return ret;
	ret = stream_resolve(&request->stream);
	message->words[request->stream_arg->word] = request->stream;
	return ret;
}

static bool is_seen_done(const struct request *request, const struct message *message)
{
	return request->call->mode & CALL_OBSERVES && !settings.sync &&
	       needs_no_reply(request, message) && progress_shows_done(request);
}

void request_watch(struct request *request)
{
	struct message message;

	if (!encode(request, &message))
		is_seen_done(request, &message);
}

CUresult request_start(struct request *request)
{
	const struct call_info *call = request->call;
	struct message message;
	CUresult ret = encode(request, &message);

	if (ret)
		return ret;
	if (is_seen_done(request, &message)) {
		request->slot = PROTO_NO_SLOT;
		return CUDA_SUCCESS;
	}
	/* A worker ends the channel if it cannot refuse a call that it does not know. */
	request->wait = request->wait || !(call->mode & CALL_ASYNC) || settings.sync ||
			!worker_knows(call->number) || !needs_no_reply(request, &message);
	ret = admit(request) ?: ring_send(request, &message);
	if (ret)
		admit_end(request);
	return ret;
}

static void relay_output(int fd, FILE *stream)
{
	struct request request = { CALL(read_output, fd), .want_data = true };

	if (!exchange_run(&request) && request.reply.data_size) {
		fwrite(request.data, 1, request.reply.data_size, stream);
		fflush(stream);
	}
	free(request.data);
}

static bool reports_failures(const struct request *request)
{
	return !in_mover && (request->drains || request->call->mode & CALL_OBSERVES);
}

CUresult request_finish(struct request *request)
{
	CUresult ret = exchange_finish(request);

	admit_end(request);
	if (!ret && channel.deferred && reports_failures(request))
		ret = atomic_exchange(&channel.deferred, CUDA_SUCCESS);
	if (ret && ret != CUDA_ERROR_NOT_READY) {
		captures_doubt();
		answers_forget(ret);
	}
	if (ret == CUDA_ERROR_ILLEGAL_ADDRESS)
		unreachable_explain();
	if (is_fault(ret))
		faulted = current_context;
	/* The primary context keeps its handle through a reset. */
	if (!ret && request->wait && request->call->mode & CALL_ASYNC && faulted == current_context)
		faulted = NULL;
	if (request->slot != PROTO_NO_SLOT && channel.window->has_output &&
	    atomic_exchange(&channel.window->has_output, 0)) {
		relay_output(STDOUT_FILENO, stdout);
		relay_output(STDERR_FILENO, stderr);
	}
	return ret;
}

static CUresult run(void *request)
{
	return request_start(request) ?: request_finish(request);
}

CUresult request_run(struct request *request)
{
	if (channel.in_use)
		return run(request);
	if (!(request->call->mode & CALL_CONTEXTLESS))
		return CUDA_ERROR_INVALID_CONTEXT;
	return session_visit(run, request);
}

CUresult request_remembered(struct request *request)
{
	struct question question;
	struct message message;
	CUresult ret = message_encode(request, &message);

	if (ret)
		return ret;
	if (answer_find(&question, request, &message) && !settings.sync) {
		message_decode(request, CUDA_SUCCESS);
		return CUDA_SUCCESS;
	}
	ret = request_run(request);
	if (!ret)
		answer_keep(&question, request);
	return ret;
}
