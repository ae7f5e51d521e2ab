// SPDX-License-Identifier: MIT
/*
 * Copies the journal into the inbox. Each round takes a snapshot first and then
 * the records up to it, so that whatever the ring has overwritten is exactly
 * what the snapshot's totals have and the records do not.
 */
#include <err.h>
#include <errno.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>

#include "inbox.h"
#include "journal.h"
#include "trouble.h"

#define CHUNK_RECORDS	256

static struct mig_nl *kernel, *hints;
static struct mig_snapshot latest;
static struct inbox_chunk latest_chunk;
static struct trouble trouble;
static bool only_checkouts;

struct round {
	struct db *db;
	struct inbox_chunk chunk;
	uint64_t records, checkouts;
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

bool journal_only_checkouts(void)
{
	return only_checkouts;
}

static void forget_snapshot(void)
{
	mig_snapshot_free(&latest);
	free(latest_chunk.messages);
	latest_chunk = (struct inbox_chunk){};
}

void journal_close(void)
{
	mig_close(hints);
	mig_close(kernel);
	hints = NULL;
	kernel = NULL;
	forget_snapshot();
}

static void take_snapshot_part(const struct nlmsghdr *msg, void *unused)
{
	mig_decode_snapshot(msg, &latest);
	chunk_append(&latest_chunk, msg, NLMSG_ALIGN(msg->nlmsg_len));
	latest_chunk.seq = latest.seq;
}

static bool take_snapshot(void)
{
	char epoch[sizeof(latest.epoch)];
	int ret;

	/* The sockets belong to one load of the module; the next may have other ids. */
	if (kernel) {
		memcpy(epoch, latest.epoch, sizeof(epoch));
		forget_snapshot();
		mig_drain(hints);
		if (!mig_snapshot_raw(kernel, take_snapshot_part, NULL) &&
		    !strcmp(epoch, latest.epoch))
			return true;
		journal_close();
	}

	hints = mig_subscribe(MIG_MDEV_MCGRP_EVENTS);
	kernel = hints ? mig_open() : NULL;
	ret = kernel ? mig_snapshot_raw(kernel, take_snapshot_part, NULL) : -errno;
	if (ret == -EPERM)
		errx(EXIT_FAILURE, "reading the journal needs CAP_NET_ADMIN; run this as root");
	if (ret)
		journal_close();
	return !ret;
}

static void store_chunk(struct round *round)
{
	if (round->chunk.records)
		inbox_add(round->db, latest.epoch, &round->chunk);
	round->records += round->chunk.records;
	round->chunk.records = 0;
	round->chunk.len = 0;
}

static void take_record(const struct nlmsghdr *msg, void *arg)
{
	struct round *round = arg;
	struct mig_event event;

	mig_decode_event(msg, &event);
	if (event.seq > latest.seq || strcmp(event.epoch, latest.epoch) != 0)
		return;
	chunk_append(&round->chunk, msg, NLMSG_ALIGN(msg->nlmsg_len));
	round->chunk.seq = event.seq;
	round->checkouts += event.type == MIG_MDEV_EVENT_TYPE_CHECKOUT;
	if (++round->chunk.records == CHUNK_RECORDS)
		store_chunk(round);
}

bool journal_drain(struct db *db, bool store_snapshot)
{
	static char stored_epoch[MIG_UUID_TEXT];
	struct round round = { .db = db };
	uint64_t from;

	if (!take_snapshot())
		return trouble_report(&trouble, "%s", mig_error());

	ledger_begin(db, LEDGER_HOST);
	from = inbox_last_seq(db, latest.epoch);
	if (!db_failed(db) && from < latest.seq &&
	    mig_replay_raw(kernel, from + 1, take_record, &round))
		db_fail(db, "cannot read the journal: %s", mig_error());
	store_chunk(&round);
	free(round.chunk.messages);
	only_checkouts = round.records && round.records == round.checkouts;
	if (store_snapshot || from + round.records < latest.seq ||
	    strcmp(stored_epoch, latest.epoch) != 0)
		inbox_add(db, latest.epoch, &latest_chunk);
	if (!db_commit(db))
		return trouble_report(&trouble, "%s; the records wait in the kernel", db_error(db));

	memcpy(stored_epoch, latest.epoch, sizeof(stored_epoch));
	trouble_over(&trouble, "recording again");
	return true;
}
