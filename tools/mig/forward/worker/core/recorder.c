// SPDX-License-Identifier: MIT
#include <string.h>

#include "backlog.h"
#include "compact.h"
#include "history.h"
#include "recorder.h"

/* Any command with a reply can wait, or make an object. Work matters if it is not done at once. */
static bool needs_record(const struct command *command)
{
	const struct handler *handler = command->handler;

	if (command->slot != PROTO_NO_SLOT || handler->call->roles & BIT(ROLE_NEW))
		return true;
	if (handler->leaves != LEAVES_WORK)
		return handler->leaves != LEAVES_NOTHING;
	return object_count(KIND_CAPTURE) || backlog_next_head(NULL) ||
	       handler->call->number == CALL_fence_place;
}

void recorder_begin(struct command *command, const struct proto_command *header,
		    const uint64_t *words)
{
	struct record *record = command->record;

	/* One that is replayed has it already. */
	if (!record && !needs_record(command))
		return;
	if (!record) {
		record = record_add();
		record->header = *header;
		memcpy(record->words, words, header->nr_args * sizeof(*words));
		must_have_memory(!command->payload_size ||
				 buffer_append(&record->payload, command->payload,
					       command->payload_size));
	}
	command->record = record;
	record->command = command;
	current_record = record;
}

static struct handle *capture_around(const struct command *command)
{
	return command->queue ? handle_find(command->queue->capture, KIND_CAPTURE) : NULL;
}

void recorder_note_checked(struct command *command)
{
	command->nr_checked = command->nr_held;
	command->capture = capture_around(command);
	command_hold(command, command->capture);
}

static struct history *root_of(const struct handle *handle)
{
	return handle && handle->history ? handle->history->root : NULL;
}

static void note_change(struct record *record, struct history *history)
{
	if (history)
		record_take_effect(record);
	record_touch(record, history, CHANGES);
}

/* Pinned memory is restored before the log is replayed, and must not be written again. */
static bool writes_pinned_memory(const struct command *command)
{
	for_each_arg(arg, command->handler->call) {
		struct object *range;

		if (arg->role != ROLE_OUT || arg_role(arg, command->args) != ROLE_DEVICE ||
		    !device_size(arg, command->args))
			continue;
		range = object_find_overlap((uintptr_t)*arg_pointer(arg, command->args), 1);
		if (!range || range->kind == KIND_SLAB)
			return true;
	}
	return false;
}

static void note_what_it_leaves(struct command *command, struct record *record)
{
	const struct handler *handler = command->handler;
	struct handle *subject = handler->subject ? handler->subject(command, &record->key) : NULL;

	switch (handler->leaves) {
	case LEAVES_CODE_LOADED:
		if (root_of(subject) && (!subject->history->is_loaded || record->reserved.size)) {
			subject->history->is_loaded = true;
			note_change(record, root_of(subject));
		}
		break;
	case LEAVES_CHANGE:
		note_change(record, root_of(subject));
		if (!command->capture && writes_pinned_memory(command))
			record->obstacle = "a cuRAND generator has written to pinned memory";
		break;
	case LEAVES_SETTING:
		record->sets = root_of(subject) ?: &the_log.process;
		note_change(record, record->sets);
		break;
	case LEAVES_HELD_CHANGED:
		for (unsigned int i = command->nr_checked; i < command->nr_held; i++)
			note_change(record, root_of(command_held(command, i)));
		break;
	case LEAVES_SHARED:
		record->obstacle = "it has opened another process's memory or event";
		break;
	default:
		break;
	}
}

void recorder_end(struct command *command, CUresult result)
{
	struct handle *capture = command->capture ?: capture_around(command);
	struct record *record = command->record;

	record->result = result ?: command->refused ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
	memcpy(record->out, command->reply.out, sizeof(record->out));
	if (!record->result)
		note_what_it_leaves(command, record);
	if (capture && (record->touches.size ||
			(!record->result && command->handler->leaves != LEAVES_NOTHING))) {
		note_change(record, capture->history);
		note_change(record, root_of(command->created));
	}
	for (unsigned int i = 0; record->touches.size && i < command->nr_held; i++)
		record_touch(record, command_held(command, i)->history, READS);

	current_record = NULL;
	record->command = NULL;
	command->record = NULL;
	if (record->births)
		return;
	record_settle(record);
	log_compact_if_due();
}
