// SPDX-License-Identifier: MIT
/* Each command goes through the same checks as a guest's, so a forged one can do no more. */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "forward/worker/core/backlog.h"
#include "forward/worker/core/dispatch.h"
#include "forward/worker/core/history.h"
#include "forward/worker/core/steer.h"
#include "nvidia/result.h"
#include "replay.h"
#include "waiter.h"

#define MAX_LIST (64UL << 20)

/* What each entry starts with. */
enum entry_type {
	NO_MORE,
	/* An object has ended, or the guest can name it no more. Its serial follows. */
	ENDED,
	/* A command follows, which had got this far. */
	DONE,
	PARKED,
	OPEN_FENCE,
	WAITING,
};

/* The histories that the replay has begun, by serial. */
static void *born;

static void transfer_command(struct transfer *transfer, struct record *record,
			     struct buffer *births, struct buffer *reserved)
{
	transfer_bytes(transfer, &record->header, sizeof(record->header));
	if (transfer_expect(transfer, record->header.nr_args <= PROTO_MAX_ARGS))
		transfer_bytes(transfer, record->words, 8UL * record->header.nr_args);
	transfer_buffer(transfer, &record->payload, PROTO_MAX_UPLOAD + PROTO_MAX_PAYLOAD);
	TRANSFER(transfer, record->result);
	transfer_bytes(transfer, record->out, sizeof(record->out));
	transfer_buffer(transfer, births, MAX_LIST);
	transfer_buffer(transfer, reserved, MAX_LIST);
}

static enum entry_type entry_of(const struct record *record)
{
	const struct command *job = record->job;

	if (record->command)
		return WAITING;
	/* The other sort of fence is opened by its own command. */
	if (!job || !(job->handler->call->mode & CALL_ASYNC))
		return DONE;
	return job->state == FENCE_OPEN ? OPEN_FENCE : PARKED;
}

static void save_command(struct transfer *transfer, struct record *record)
{
	struct buffer births = {};

	for_each_in(const struct touch, touch, &record->touches) {
		const struct history *made = touch->history;
		struct birth birth = {
			made->serial, made->id, made->address, made->kind, !made->handle,
		};

		if (touch->how == MAKES)
			must_have_memory(buffer_append(&births, &birth, sizeof(birth)));
	}
	transfer_number(transfer, entry_of(record));
	transfer_command(transfer, record, &births, &record->reserved);
	buffer_clear(&births);
}

static void save_end(struct transfer *transfer, const struct history *history)
{
	transfer_number(transfer, ENDED);
	transfer_number(transfer, history->serial);
}

static void save(struct transfer *transfer)
{
	const struct history *history;
	struct record *record;

	TAILQ_FOREACH(record, &the_log.records, link) {
		if (record->header.call)
			save_command(transfer, record);
		else
			save_end(transfer, ((struct touch *)record->touches.bytes)->history);
	}
	TAILQ_FOREACH(history, &the_log.histories, link) {
		if (history->handle && history->handle->object.hidden)
			save_end(transfer, history);
	}
	transfer_number(transfer, NO_MORE);
}

static int by_serial(const void *left, const void *right)
{
	uint64_t a = ((const struct history *)left)->serial;
	uint64_t b = ((const struct history *)right)->serial;

	return (a > b) - (a < b);
}

/* Any other object with a parent goes only with that, as a function does with its module. */
static bool can_end_alone(const struct history *history)
{
	return !history->parent || history->kind == KIND_NODE || history->kind == KIND_GRAPH ||
	       history->kind == KIND_MAPPING;
}

static void replay_end(struct transfer *transfer)
{
	struct history key = { .serial = transfer_number(transfer, 0) };
	struct history **found = tfind(&key, &born, by_serial);

	/* A command that has been replayed may have ended it already. */
	if (!transfer_expect(transfer, found) || !found || !(*found)->handle ||
	    !can_end_alone(*found))
		return;
	object_hide(&(*found)->handle->object);
	handles_reap();
}

static void check_outcome(struct transfer *transfer, const struct record *record,
			  const struct record *saved, const struct handler *handler)
{
	const char *name = handler->call->name;
	bool same = !record->has_strayed &&
		    record->nr_born == record->births->size / sizeof(struct birth) &&
		    (saved->result || handler->leaves == LEAVES_CODE_LOADED ||
		     !memcmp(record->out, saved->out, sizeof(saved->out)));

	transfer_require(transfer, saved->result || !record->result, "%s fails here: %s", name,
			 result_name(record->result));
	if (record->header.call == CALL_cuModuleGetGlobal_v2 ||
	    record->header.call == CALL_cuLibraryGetGlobal)
		transfer_require(transfer, same, "the global %.48s has moved, and %s",
				 record->payload.bytes, "the guest knows its address");
	transfer_require(transfer, same, "%s gives another address or result here", name);
	for_each_in(const struct touch, touch, &record->touches) {
		void **entry;

		if (touch->how != MAKES)
			continue;
		entry = tsearch(touch->history, &born, by_serial);
		transfer_expect(transfer, entry && *entry == touch->history);
	}
}

/* @payload is a copy, since the checks alter it. */
static void run(struct transfer *transfer, enum entry_type entry, struct record *record,
		struct buffer *payload)
{
	const struct record saved = *record;
	struct command command = {
		.handler = library_handler(record->header.call), .record = record,
		.payload = payload->bytes, .payload_size = payload->size,
		.slot = entry == DONE ? record->header.slot : PROTO_NO_SLOT,
		.must_park = entry != DONE,
	};

	dispatch(&command, &record->header, record->words);
	buffer_clear(&command.data);
	check_outcome(transfer, record, &saved, command.handler);
	if (entry != DONE)
		transfer_expect(transfer, record->job);
	if (entry == OPEN_FENCE && transfer_is_good(transfer) &&
	    transfer_expect(transfer, record->header.call == CALL_fence_place))
		backlog_open_fence(record->job);
}

static bool is_well_formed(enum entry_type entry, const struct proto_command *header)
{
	const struct handler *handler = library_handler(header->call);
	bool has_reply = (entry == DONE || entry == WAITING) && header->slot != PROTO_NO_SLOT;

	if (!handler || header->nr_args != MIN(handler->call->nr_words, PROTO_MAX_ARGS))
		return false;
	return has_reply ? header->slot < PROTO_SLOTS :
			   entry != WAITING && handler->call->mode & CALL_ASYNC;
}

static void replay_command(struct transfer *transfer, enum entry_type entry)
{
	struct buffer births = {}, reserved = {}, payload = {};
	struct record *record = record_add();

	transfer_command(transfer, record, &births, &reserved);
	transfer_require(transfer, library_handler(record->header.call),
			 "this host's worker lacks call %u: upgrade it", record->header.call);
	if (transfer_expect(transfer, is_well_formed(entry, &record->header))) {
		must_have_memory(buffer_append(&record->payload, NULL, 0) &&
				 buffer_append(&payload, record->payload.bytes,
					       record->payload.size));
		record->births = &births;
		steer_follow(&reserved);
		if (entry == WAITING)
			transfer_expect(transfer,
					waiter_start(&record->header, record->words, &payload));
		else
			run(transfer, entry, record, &payload);
		steer_follow(NULL);
		record->births = NULL;
	}
	record_settle(record);
	buffer_clear(&births);
	buffer_clear(&reserved);
	buffer_clear(&payload);
}

static void leave(void *history)
{
}

static void replay(struct transfer *transfer)
{
	uint64_t entry;

	the_log.is_replaying = true;
	while ((entry = transfer_number(transfer, 0)) &&
	       transfer_expect(transfer, entry <= WAITING)) {
		if (entry == ENDED)
			replay_end(transfer);
		else
			replay_command(transfer, entry);
	}
	transfer_expect(transfer, !object_count(KIND_CAPTURE));
	tdestroy(born, leave);
	born = NULL;
	the_log.is_replaying = false;
}

void log_transfer(struct transfer *transfer)
{
	(transfer->restoring ? replay : save)(transfer);
}
