// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "history.h"
#include "library.h"

struct log the_log = {
	.records = TAILQ_HEAD_INITIALIZER(the_log.records),
	.histories = TAILQ_HEAD_INITIALIZER(the_log.histories),
	.process.root = &the_log.process,
};

__thread struct record *current_record;

static struct history *inheritance;

struct record *record_add(void)
{
	struct record *record = xcalloc(1, sizeof(*record));

	TAILQ_INSERT_TAIL(&the_log.records, record, link);
	the_log.nr_records++;
	return record;
}

void record_remove(struct record *record)
{
	TAILQ_REMOVE(&the_log.records, record, link);
	the_log.nr_records--;
	buffer_clear(&record->payload);
	buffer_clear(&record->touches);
	buffer_clear(&record->reserved);
	free(record);
}

void record_settle(struct record *record)
{
	if (!record->command && !record->job && (!record->touches.size || the_log.flaw))
		record_remove(record);
}

void record_touch(struct record *record, struct history *history, int how)
{
	struct touch touch = { history, how };

	if (history && !buffer_append(&record->touches, &touch, sizeof(touch)))
		die("out of memory");
}

void record_take_effect(struct record *record)
{
	if (record->touches.size || record->job || record->header.slot == PROTO_NO_SLOT)
		return;
	TAILQ_REMOVE(&the_log.records, record, link);
	TAILQ_INSERT_TAIL(&the_log.records, record, link);
}

const struct birth *history_expected(void)
{
	const struct record *record = current_record;

	if (inheritance || !record || !record->births ||
	    record->nr_born >= record->births->size / sizeof(struct birth))
		return NULL;
	return (const struct birth *)record->births->bytes + record->nr_born;
}

static struct history *history_of(const struct object *object)
{
	return object ? to_handle(object)->history : NULL;
}

/* Takes the serial that the saved worker gave it. */
static bool is_as_expected(struct history *history)
{
	const struct birth *birth = history_expected();

	if (!birth || birth->kind != history->kind || birth->address != history->address ||
	    (birth->id != history->id && history->id < LOCAL_ID))
		return false;
	history->serial = birth->serial;
	current_record->nr_born++;
	return true;
}

static struct history *history_new(struct handle *handle)
{
	struct history *history = xcalloc(1, sizeof(*history));
	const struct object *object = &handle->object;

	*history = (struct history){
		.kind = object->kind, .id = object->id, .address = object->address,
		.context = history_of(object->context), .parent = history_of(object->parent),
		.root = history, .birth = current_record,
	};
	/* Ranges and captures come and go without changing their parent. */
	if (history->parent && object->id && object->kind != KIND_CAPTURE)
		history->root = history->parent->root;
	TAILQ_INSERT_TAIL(&the_log.histories, history, link);
	return history;
}

void history_begin(struct handle *handle)
{
	struct record *record = current_record;
	struct history *history = inheritance;

	if (library_kind(handle->object.kind)->is_transient)
		return;
	inheritance = NULL;
	handle->history = history ?: history_new(handle);
	handle->history->handle = handle;
	if (history)
		return;

	history = handle->history;
	if (!record) {
		the_log.flaw = "an object was made by a call that is not recorded";
		return;
	}
	if (record->births)
		record->has_strayed |= !is_as_expected(history);
	else
		history->serial = ++the_log.last_serial;
	record_take_effect(record);
	record_touch(record, history, MAKES);
	if (history->root != history)
		record_touch(record, history->root, CHANGES);
}

void history_end(struct handle *handle, bool with_its_owner)
{
	if (!handle->history)
		return;
	handle->history->handle = NULL;
	if (!with_its_owner && !the_log.flaw)
		record_touch(record_add(), handle->history, READS);
	handle->history = NULL;
}

void history_pass_on(struct handle *handle)
{
	inheritance = handle->history;
	handle->history = NULL;
}
