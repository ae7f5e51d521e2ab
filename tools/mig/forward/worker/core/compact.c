// SPDX-License-Identifier: MIT
/*
 * The log is read from its end. A record is needed if it makes or changes an object that is needed
 * at that point, and all that it names is needed from there back.
 */
#include <search.h>
#include <stdlib.h>

#include "compact.h"
#include "history.h"

#define SLACK		1024
/* A record takes about 400 bytes, besides its payload. */
#define MAX_RECORDS	BIT(21)

static uint64_t pass;
static size_t nr_left;

static void need(struct history *history)
{
	for (; history && history->needed_in != pass; history = history->parent) {
		history->needed_in = pass;
		need(history->context);
	}
}

/* Its settings up to here have had an effect, so later ones do not replace them. */
static void observe(struct history *history)
{
	for (; history; history = history->parent)
		history->version++;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_setting(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return compare(a->header.call, b->header.call) ?: compare(a->key, b->key) ?:
	       compare((uintptr_t)a->sets, (uintptr_t)b->sets) ?: compare(a->version, b->version);
}

static bool is_replaced(struct record *record, void **settings)
{
	struct record **later;

	record->version = record->sets->version;
	later = tsearch(record, settings, by_setting);
	return later && *later != record;
}

static bool is_needed(struct record *record, void **settings)
{
	bool wanted = false, makes = record->reserved.size;

	if (record->command || record->job)
		return true;
	for_each_in(struct touch, touch, &record->touches) {
		wanted |= touch->how != READS && touch->history->needed_in == pass;
		makes |= touch->how == MAKES;
	}
	return wanted && (!record->sets || !is_replaced(record, settings) || makes);
}

/* Returns whether it names a capture whose later commands may have been passed over. */
static bool keep(const struct record *record)
{
	bool again = false;

	if (record->sets != &the_log.process)
		observe(&the_log.process);
	for_each_in(struct touch, touch, &record->touches) {
		struct history *history = touch->history;

		need(history);
		if (history->root != record->sets)
			observe(history);
		if (history->kind == KIND_CAPTURE && !history->needed_whole) {
			history->needed_whole = true;
			again = true;
		}
	}
	return again;
}

static void leave(void *record)
{
}

static bool mark(void)
{
	struct history *history;
	struct record *record;
	void *settings = NULL;
	bool again = false;

	pass++;
	need(&the_log.process);
	TAILQ_FOREACH(history, &the_log.histories, link) {
		if (history->handle || history->needed_whole)
			need(history);
	}
	TAILQ_FOREACH_REVERSE(record, &the_log.records, records, link) {
		record->is_needed = is_needed(record, &settings);
		again |= record->is_needed && keep(record);
	}
	tdestroy(settings, leave);
	return again;
}

static void sweep(void)
{
	for (struct record *each = TAILQ_FIRST(&the_log.records), *next; each; each = next) {
		const struct touch *ended = each->header.call ? NULL : (void *)each->touches.bytes;

		next = TAILQ_NEXT(each, link);
		if (ended ? ended->history->needed_in != pass : !each->is_needed)
			record_remove(each);
	}
	for (struct history *each = TAILQ_FIRST(&the_log.histories), *next; each; each = next) {
		next = TAILQ_NEXT(each, link);
		each->needed_whole = false;
		if (each->needed_in != pass) {
			TAILQ_REMOVE(&the_log.histories, each, link);
			free(each);
		}
	}
}

void log_compact(void)
{
	while (mark())
		;
	sweep();
	nr_left = the_log.nr_records;
	if (nr_left > MAX_RECORDS)
		the_log.flaw = "its objects rest on more than 2 million calls, too many to replay";
}

void log_compact_if_due(void)
{
	static size_t nr_since;

	/* With a flaw the log grows no more, but objects still end. */
	if (the_log.is_replaying || ++nr_since < nr_left + SLACK)
		return;
	nr_since = 0;
	log_compact();
}
