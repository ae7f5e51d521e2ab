// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "backlog.h"
#include "channel.h"
#include "check.h"
#include "cuda_worker.h"
#include "deferred.h"
#include "dispatch.h"
#include "progress.h"
#include "recorder.h"
#include "too_new.h"

/* The object is destroyed when its last user goes, which is usually this command. */
static CUresult destroy(struct command *command)
{
	struct handle *handle = *(struct handle **)command->args;

	/* Another command has destroyed it while this one waited. */
	if (handle->object.hidden)
		return library_kind(handle->object.kind)->invalid;
	object_hide(&handle->object);
	command->destroys = true;
	return CUDA_SUCCESS;
}

/* A query or a synchronisation, of a stream, an event or the context. */
static CUresult observe(struct command *command)
{
	job_filter *filter = command->queue ? job_in_stream :
			     !command->ordered ? job_in_context :
			     command->ordered->has_node ? job_has_event_node : job_changes_object;

	if (command->handler->call->mode & CALL_BLOCKS)
		backlog_wait(command, filter);
	else if (backlog_holds_up(command, filter))
		return CUDA_ERROR_NOT_READY;
	return command_execute(command);
}

static CUresult run_in_order(struct command *command)
{
	const struct handler *handler = command->handler;
	CUresult ret;

	if (command->record)
		recorder_note_checked(command);
	ret = handler->before ? handler->before(command) : CUDA_SUCCESS;
	if (ret || command->refused)
		return ret;
	if (!handler->run)
		return destroy(command);
	if (handler->call->mode & CALL_OBSERVES)
		return observe(command);
	if (handler->call->mode & CALL_ASYNC && command->queue && !command->runs_now)
		return backlog_submit(command);
	ret = command_execute(command);
	progress_note(command);
	return ret;
}

static CUresult settle_deferred(struct command *command, CUresult ret)
{
	if (command->slot == PROTO_NO_SLOT && (command->queue || command->home))
		deferred_add(command->queue ?: (struct queue *)command->home, ret);
	else if (command->reports)
		return deferred_report(command, command->home) ?: ret;
	return ret;
}

void dispatch(struct command *command, const struct proto_command *header, const uint64_t *words)
{
	const struct call_info *call = command->handler ? command->handler->call : NULL;
	uint64_t context = call && !(call->mode & CALL_CONTEXTLESS) ? header->context : 0;
	struct checked checked;
	CUresult ret, ended;

	/* From a newer guest, perhaps. */
	if (!call || header->nr_args != MIN(call->nr_words, PROTO_MAX_ARGS)) {
		command->reply.result = CUDA_ERROR_NOT_SUPPORTED;
		return;
	}
	if (channel.movable)
		recorder_begin(command, header, words);
	command->context = handle_find(context, KIND_CONTEXT);
	command->home = command->context;
	command->reports = call->mode & CALL_OBSERVES;
	command_hold(command, command->context);

	ret = library_load(call->number) ?: check_arguments(command, &checked, words) ?:
	      run_in_order(command);
	if (ret == CUDA_ERROR_INVALID_CONTEXT && context && !command->context)
		ret = CUDA_ERROR_CONTEXT_IS_DESTROYED;
	explain_if_too_new(ret);
	if (ret || call->roles & ROLES_THAT_RETURN)
		publish_results(command, &checked, ret);
	/* In the second case, the guest believes in an object that does not exist. */
	if (is_fault(ret) || (ret && command->chosen_id && command->slot == PROTO_NO_SLOT))
		progress_distrust(command->home);
	if (command->record)
		recorder_end(command, ret);
	ret = settle_deferred(command, ret);
	ended = command_release(command);
	command->reply.result = ret ?: command->destroys ? ended : CUDA_SUCCESS;
}

CUresult serve_features(struct command *command)
{
	for (uint16_t number = 0; (number = library_next_call(number));)
		command_give_copy(command, &number, sizeof(number));
	return CUDA_SUCCESS;
}

CUresult serve_count_objects(struct command *command, uint32_t *count, uint16_t kind)
{
	*count = object_count(kind);
	return CUDA_SUCCESS;
}
