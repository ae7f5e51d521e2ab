// SPDX-License-Identifier: MIT
/*
 * A hypervisor can make records faster than SQLite can make rows of them, and
 * so push other tenants' records out of the ring. Therefore they are committed
 * in chunks first, as the kernel sent them, and entered from there in order.
 */
#include <inttypes.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>

#include "accounting/ledger/intake.h"
#include "inbox.h"
#include "outbox.h"
#include "settings.h"
#include "trouble.h"

/* One transaction enters about this many records, and then the journal is drained again. */
#define MAX_RECORDS	512
#define MAX_CHUNKS	16

/* Not mnl_nlmsg_ok(), which accepts a length of 2 GiB or more. */
#define for_each_message(msg, chunk, left)						\
	for ((msg) = (const void *)(chunk)->messages, (left) = (int64_t)(chunk)->len;	\
	     NLMSG_OK(msg, left); (msg) = NLMSG_NEXT(msg, left))

/* What a transaction has done, to be logged once it is committed. */
struct tally {
	uint64_t records, missed;
	int64_t estimated;
};

void chunk_append(struct inbox_chunk *chunk, const void *messages, size_t len)
{
	if (!len)
		return;
	if (len > chunk->room - chunk->len) {
		chunk->room = 2 * chunk->len + len;
		chunk->messages = xreallocarray(chunk->messages, chunk->room, 1);
	}
	memcpy(chunk->messages + chunk->len, messages, len);
	chunk->len += len;
}

void inbox_add(struct db *db, const char *epoch, const struct inbox_chunk *chunk)
{
	db_run(db, "INSERT INTO inbox (epoch, seq, records, messages) VALUES ($1, $2, $3, $4)",
	       DB_ARGS(TEXT(epoch), INT(chunk->seq), INT(chunk->records),
		       BLOB(chunk->messages, chunk->len)));
}

uint64_t inbox_last_seq(struct db *db, const char *epoch)
{
	return db_value(db, "SELECT coalesce("
			"(SELECT seq FROM inbox WHERE id = (SELECT max(id) FROM inbox) "
			"AND epoch = $1), (SELECT seq FROM epochs WHERE epoch = $1))",
			DB_ARGS(TEXT(epoch)));
}

/* Removes the oldest chunk, if there is one. */
static bool take_chunk(struct db *db, char *epoch, struct inbox_chunk *chunk)
{
	const void *messages;
	size_t len;
	int64_t id;

	db_query(db, "SELECT id, epoch, records, messages FROM inbox ORDER BY id LIMIT 1",
		 DB_NO_ARGS);
	if (!db_next(db))
		return false;
	id = db_int(db, 0);
	copy_string(epoch, db_text(db, 1), MIG_UUID_TEXT);
	chunk->records = db_int(db, 2);
	messages = db_blob(db, 3, &len);
	chunk->len = 0;
	chunk_append(chunk, messages, len);
	return db_run(db, "DELETE FROM inbox WHERE id = $1", DB_ARGS(INT(id)));
}

/* The module has been loaded again, so no lease of an earlier epoch is still open. */
static void end_other_epochs(struct db *db, const char *current, struct tally *tally)
{
	for (;;) {
		char epoch[MIG_UUID_TEXT];
		struct intake intake;

		db_query(db, "SELECT epoch FROM epochs WHERE ended = 0 AND epoch <> $1",
			 DB_ARGS(TEXT(current)));
		if (!db_next(db))
			return;
		db_copy(db, 0, epoch);
		intake_start(&intake, db, settings.host, epoch);
		intake.ended = true;
		tally->estimated += intake_finish(&intake);
		outbox_add_epoch_end(db, epoch, intake.seq, intake.snapshot_ns);
	}
}

/* A record that is damaged counts as missed at the next snapshot. */
static void enter_records(struct intake *intake, const struct inbox_chunk *chunk)
{
	const struct nlmsghdr *msg;
	struct mig_event event;
	int64_t left;

	for_each_message(msg, chunk, left) {
		mig_decode_event(msg, &event);
		if (!strcmp(event.epoch, intake->epoch))
			intake_event(intake, &event);
	}
}

static uint64_t enter_snapshot(struct intake *intake, const struct inbox_chunk *chunk)
{
	struct mig_snapshot snapshot = {};
	const struct nlmsghdr *msg;
	uint64_t missed = 0;
	int64_t left;

	for_each_message(msg, chunk, left)
		mig_decode_snapshot(msg, &snapshot);
	if (!left && !strcmp(snapshot.epoch, intake->epoch)) {
		missed = intake_snapshot(intake, &snapshot);
		outbox_add_snapshot(intake->db, &snapshot, missed);
	}
	mig_snapshot_free(&snapshot);
	return missed;
}

static void enter_chunk(struct db *db, const char *epoch, const struct inbox_chunk *chunk,
			struct tally *tally)
{
	struct intake intake;

	end_other_epochs(db, epoch, tally);
	intake_start(&intake, db, settings.host, epoch);
	if (chunk->records)
		enter_records(&intake, chunk);
	else
		tally->missed += enter_snapshot(&intake, chunk);
	intake_finish(&intake);
	tally->records += chunk->records;
}

bool inbox_enter(struct db *db, bool *more)
{
	static struct trouble trouble;
	char epoch[MIG_UUID_TEXT];
	struct inbox_chunk chunk = {};
	struct tally tally = {};

	ledger_begin(db, LEDGER_HOST);
	*more = true;
	for (int i = 0; *more && i < MAX_CHUNKS && tally.records < MAX_RECORDS; i++) {
		*more = take_chunk(db, epoch, &chunk);
		if (*more)
			enter_chunk(db, epoch, &chunk, &tally);
	}
	free(chunk.messages);
	if (!db_commit(db))
		return trouble_report(&trouble, "%s; the records wait in its inbox", db_error(db));

	trouble_over(&trouble, "entering records again");
	if (tally.estimated)
		say("an epoch ended with %" PRId64 " leases open; %s", tally.estimated,
		    "they are closed at their last snapshot, as estimated");
	if (tally.missed)
		say("%" PRIu64 " records were overwritten; their seconds are kept as a gap. %s",
		    tally.missed, "The module's journal_records sets how many it holds");
	return true;
}
