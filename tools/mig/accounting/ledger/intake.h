/* SPDX-License-Identifier: MIT */
/*
 * Enters one epoch's records into a ledger, inside the caller's transaction.
 * The meter and the server both go through here, so their ledgers agree.
 * Records may repeat and may come in any order.
 *
 * After each snapshot, for each GPU and profile: the leases that are not open
 * and the gaps add up to the kernel's totals.
 */
#pragma once

#include "kernel/kernel.h"
#include "ledger.h"

struct intake {
	struct db *db;
	char epoch[MIG_UUID_TEXT];
	/* The epoch's row, written back by intake_finish(). */
	uint64_t seq, snapshot_seq, snapshot_ns, missed;
	bool ended;
	/* Whether a gap has been added or has shrunk. */
	bool gaps_changed;
	/* A checkout whose lease has no row yet, in case its checkin is next; or else lease 0. */
	struct mig_event opened;
};

/* Keeps other writers from the epoch. An epoch stays with the host that first brought it. */
void intake_start(struct intake *intake, struct db *db, const char *host, const char *epoch);
/* Returns false for a repeat, which still gives its labels to rows that lack them. */
bool intake_event(struct intake *intake, const struct mig_event *event);
/* Returns how many records since the last snapshot the ledger lacks. */
uint64_t intake_snapshot(struct intake *intake, const struct mig_snapshot *snapshot);
/* Returns how many leases it closed as estimated because @ended is set. */
int64_t intake_finish(struct intake *intake);

/* Reads a row of "SELECT " EVENT_COLUMNS " FROM events". */
#define LEASE_NAMES	"lease, gpu, profile, slice, tenant, pid, uid, comm, start_ns, " \
			"duration_ns, ready_ns, verdict, revoked, model, cgroup, ready_after_ns, " \
			"saved_ns, from_epoch, from_lease, from_slice, from_ns"
#define EVENT_COLUMNS	"epoch, " LEASE_NAMES ", seq, type, time_ns, reason, xid, start, size, " \
			"launches, copied_bytes, peak_memory_bytes"
void ledger_read_event(struct db *db, struct mig_event *event);
