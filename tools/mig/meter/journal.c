// SPDX-License-Identifier: MIT
/*
 * Copies the journal into the ledger. Each round takes a snapshot first and then
 * the records up to it, so that whatever the ring has overwritten is exactly
 * what the snapshot's totals have and the records do not.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ledger/intake.h"
#include "meter.h"

static struct mig_nl *kernel, *hints;
static struct mig_snapshot latest;
static struct trouble trouble;

struct round {
	struct intake intake;
	uint64_t records;
};

int journal_fd(void)
{
	return hints ? mig_fd(hints) : -1;
}

struct mig_nl *journal_kernel(void)
{
	return kernel;
}

const struct mig_snapshot *journal_snapshot(void)
{
	return &latest;
}

void journal_close(void)
{
	mig_close(hints);
	mig_close(kernel);
	hints = NULL;
	kernel = NULL;
	mig_snapshot_free(&latest);
}

static bool take_snapshot(void)
{
	char epoch[sizeof(latest.epoch)];
	int ret;

	/* The sockets belong to one load of the module; the next may have other ids. */
	if (kernel) {
		memcpy(epoch, latest.epoch, sizeof(epoch));
		mig_snapshot_free(&latest);
		mig_drain(hints);
		if (!mig_snapshot(kernel, &latest) && !strcmp(epoch, latest.epoch))
			return true;
		journal_close();
	}

	hints = mig_subscribe(MIG_MDEV_MCGRP_EVENTS);
	kernel = hints ? mig_open() : NULL;
	ret = kernel ? mig_snapshot(kernel, &latest) : -errno;
	if (ret == -EPERM)
		errx(EXIT_FAILURE, "reading the journal needs CAP_NET_ADMIN; run this as root");
	if (ret)
		journal_close();
	return !ret;
}

/* The module has been loaded again, so no lease of an earlier epoch is still open. */
static void end_old_epochs(struct db *db)
{
	while (!db_failed(db)) {
		char epoch[MIG_UUID_TEXT];
		struct intake intake;
		int64_t closed;

		db_query(db, "SELECT epoch FROM epochs WHERE ended = 0 AND epoch <> $1",
			 DB_ARGS(TEXT(latest.epoch)));
		if (!db_next(db))
			return;
		db_copy(db, 0, epoch);
		intake_start(&intake, db, settings.host, epoch);
		intake.ended = true;
		closed = intake_finish(&intake);
		outbox_add_epoch_end(db, epoch, intake.seq, intake.snapshot_ns);
		if (closed)
			say("epoch %s ended with %" PRId64 " leases open; %s", epoch, closed,
			    "they are closed at their last snapshot, as estimated");
	}
}

static void take_event(const struct mig_event *event, void *arg)
{
	struct round *round = arg;

	if (event->seq <= latest.seq && !strcmp(event->epoch, latest.epoch))
		round->records += intake_event(&round->intake, event);
}

bool journal_drain(struct db *db, bool store_snapshot)
{
	static char stored_epoch[MIG_UUID_TEXT];
	struct round round = {};
	uint64_t missed = 0, from;

	if (!take_snapshot())
		return trouble_report(&trouble, "%s", mig_error());

	ledger_begin(db, LEDGER_HOST);
	if (strcmp(stored_epoch, latest.epoch) != 0) {
		end_old_epochs(db);
		store_snapshot = true;
	}
	intake_start(&round.intake, db, settings.host, latest.epoch);
	from = round.intake.seq;
	if (!db_failed(db) && from < latest.seq && mig_replay(kernel, from + 1, take_event, &round))
		db_fail(db, "cannot read the journal: %s", mig_error());
	if (store_snapshot || from + round.records < latest.seq) {
		missed = intake_snapshot(&round.intake, &latest);
		outbox_add_snapshot(db, &latest, missed);
	}
	intake_finish(&round.intake);
	if (!db_commit(db))
		return trouble_report(&trouble, "%s; the records wait in the kernel", db_error(db));

	memcpy(stored_epoch, latest.epoch, sizeof(stored_epoch));
	trouble_over(&trouble, "recording again");
	if (missed)
		say("%" PRIu64 " records were overwritten; their seconds are kept as a gap. %s",
		    missed, "The module's journal_records sets how many it holds");
	return true;
}
