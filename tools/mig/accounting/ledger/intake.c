// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "intake.h"
#include "options.h"
#include "record.h"

/* The arguments for "epoch, " LEASE_NAMES ", seq". */
#define NR_LEASE_ARGS	15
#define LEASE_VALUES	"$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15"

static void lease_args(struct db_arg *args, const struct intake *intake, const struct mig_event *e,
		       uint64_t seq)
{
	const struct db_arg lease[NR_LEASE_ARGS] = {
		TEXT(intake->epoch), INT(e->lease), TEXT(e->gpu), TEXT(e->profile), TEXT(e->slice),
		TEXT(e->tenant), INT(e->pid), INT(e->uid), TEXT(e->comm), INT(e->start_ns),
		INT(e->duration_ns), INT(e->ready_ns), TEXT(mig_verdict_name(e->verdict)),
		INT(e->revoked), INT(seq),
	};

	memcpy(args, lease, sizeof(lease));
}

void ledger_read_event(struct db *db, struct mig_event *event)
{
	int column = 0;

	db_copy(db, column++, event->epoch);
	event->lease = db_int(db, column++);
	db_copy(db, column++, event->gpu);
	db_copy(db, column++, event->profile);
	db_copy(db, column++, event->slice);
	db_copy(db, column++, event->tenant);
	event->pid = db_int(db, column++);
	event->uid = db_int(db, column++);
	db_copy(db, column++, event->comm);
	event->start_ns = db_int(db, column++);
	event->duration_ns = db_int(db, column++);
	event->ready_ns = db_int(db, column++);
	event->verdict = verdict_by_name(db_text(db, column++));
	event->revoked = db_int(db, column++);
	event->seq = db_int(db, column++);
	event->type = event_type_by_name(db_text(db, column++));
	event->time_ns = db_int(db, column++);
	db_copy(db, column++, event->reason);
	event->xid = db_int(db, column++);
	event->start = db_int(db, column++);
	event->size = db_int(db, column++);
	event->activity.launches = db_int(db, column++);
	event->activity.copied_bytes = db_int(db, column++);
	event->activity.peak_memory_bytes = db_int(db, column);
}

static bool store_event(struct intake *intake, const struct mig_event *e)
{
	struct db_arg args[] = {
		[NR_LEASE_ARGS] = TEXT(mig_event_type_name(e->type)), INT(e->time_ns),
		TEXT(e->reason), INT(e->xid), INT(e->start == MIG_NOWHERE ? -1 : (int64_t)e->start),
		INT(e->size), INT(e->activity.launches), INT(e->activity.copied_bytes),
		INT(e->activity.peak_memory_bytes),
	};

	lease_args(args, intake, e, e->seq);
	return db_run(intake->db, "INSERT INTO events (" EVENT_COLUMNS ") VALUES (" LEASE_VALUES
		      ", $16, $17, $18, $19, $20, $21, $22, $23, $24) ON CONFLICT DO NOTHING",
		      args, ARRAY_SIZE(args));
}

/* A lease only moves forward: an older record changes nothing, and a checkin is final. */
static void store_lease(struct intake *intake, const struct mig_event *lease, uint64_t seq,
			const char *state)
{
	struct db_arg args[] = { [NR_LEASE_ARGS] = TEXT(state) };

	lease_args(args, intake, lease, seq);
	db_run(intake->db, "INSERT INTO leases (epoch, " LEASE_NAMES ", seq, state) VALUES ("
	       LEASE_VALUES ", $16) ON CONFLICT (epoch, lease) DO UPDATE SET "
	       "duration_ns = greatest(leases.duration_ns, excluded.duration_ns), "
	       "ready_ns = greatest(leases.ready_ns, excluded.ready_ns), "
	       "tenant = coalesce(nullif(leases.tenant, ''), excluded.tenant), "
	       "verdict = excluded.verdict, revoked = excluded.revoked, seq = excluded.seq, "
	       "state = excluded.state WHERE leases.state <> 'ended' AND "
	       "(excluded.state = 'ended' OR excluded.seq >= leases.seq)", args, ARRAY_SIZE(args));
}

static uint64_t less(uint64_t value, uint64_t part)
{
	return value > part ? value - part : 0;
}

/* Takes the leases and times in the row's first three columns out of @total. */
static void deduct(struct db *db, struct mig_total *total)
{
	if (!db_next(db))
		return;
	total->leases = less(total->leases, db_int(db, 0));
	total->duration_ns = less(total->duration_ns, db_int(db, 1));
	total->ready_ns = less(total->ready_ns, db_int(db, 2));
}

/* A checkin that comes after a snapshot counted it takes its share back from the gap. */
static void shrink_gap(struct intake *intake, const struct mig_event *e)
{
	struct mig_total share = {
		.leases = 1, .duration_ns = e->duration_ns, .ready_ns = e->ready_ns
	};
	struct db *db = intake->db;

	db_query(db, "SELECT 1, duration_ns, ready_ns FROM leases WHERE epoch = $1 AND lease = $2",
		 DB_ARGS(TEXT(intake->epoch), INT(e->lease)));
	deduct(db, &share);
	db_run(db, "UPDATE gaps SET leases = greatest(leases - $5, 0), "
	       "duration_ns = greatest(duration_ns - $6, 0), ready_ns = greatest(ready_ns - $7, 0) "
	       "WHERE epoch = $1 AND gpu = $2 AND profile = $3 AND after_seq < $4 AND seq >= $4",
	       DB_ARGS(TEXT(intake->epoch), TEXT(e->gpu), TEXT(e->profile), INT(e->seq),
		       INT(share.leases), INT(share.duration_ns), INT(share.ready_ns)));
	db_run(db, "DELETE FROM gaps WHERE epoch = $1 AND leases = 0 AND duration_ns = 0",
	       DB_ARGS(TEXT(intake->epoch)));
}

bool intake_event(struct intake *intake, const struct mig_event *event)
{
	bool late = event->seq <= intake->snapshot_seq;

	if (!store_event(intake, event))
		return false;
	if (event->seq > intake->seq)
		intake->seq = event->seq;
	if (late)
		intake->missed = less(intake->missed, 1);

	switch (event->type) {
	case MIG_MDEV_EVENT_TYPE_CHECKIN:
		if (late)
			shrink_gap(intake, event);
		store_lease(intake, event, event->seq, "ended");
		break;
	case MIG_MDEV_EVENT_TYPE_CHECKOUT:
	case MIG_MDEV_EVENT_TYPE_VERDICT:
	case MIG_MDEV_EVENT_TYPE_REVOKED:
		/* Otherwise a snapshot has already said more about this lease. */
		if (!late)
			store_lease(intake, event, event->seq, "open");
		break;
	default:
		break;
	}
	return true;
}

#define SUMS		"count(*), sum(duration_ns), sum(ready_ns)"
#define OF_TOTAL	" WHERE epoch = $1 AND gpu = $2 AND profile = $3"

/* What @total has gained since the last snapshot, less what the ledger can put a lease to. */
static void store_gap(struct intake *intake, const struct mig_snapshot *snapshot,
		      const struct mig_total *total)
{
	const struct db_arg args[] = {
		TEXT(intake->epoch), TEXT(total->gpu), TEXT(total->profile),
		INT(intake->snapshot_seq),
	};
	uint64_t start_ns = intake->snapshot_ns;
	struct mig_total gap = *total;
	struct db *db = intake->db;

	db_query(db, "SELECT leases, duration_ns, ready_ns FROM totals" OF_TOTAL, args, 3);
	deduct(db, &gap);
	if (!gap.leases)
		return;
	db_query(db, "SELECT " SUMS " FROM events" OF_TOTAL " AND seq > $4 AND type = 'checkin'",
		 args, 4);
	deduct(db, &gap);
	db_query(db, "SELECT " SUMS " FROM leases" OF_TOTAL " AND state = 'open' AND seq < $4",
		 DB_ARGS(args[0], args[1], args[2], INT(snapshot->seq)));
	deduct(db, &gap);
	if (!gap.leases && !gap.duration_ns)
		return;

	/* No snapshot came before, or the clock has stepped back. */
	if (!start_ns || start_ns > snapshot->time_ns)
		start_ns = less(snapshot->time_ns, gap.duration_ns);
	db_run(db,
	       "INSERT INTO gaps (epoch, gpu, profile, after_seq, seq, start_ns, end_ns, leases, "
	       "duration_ns, ready_ns) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) "
	       "ON CONFLICT DO NOTHING",
	       DB_ARGS(args[0], args[1], args[2], args[3], INT(snapshot->seq), INT(start_ns),
		       INT(snapshot->time_ns), INT(gap.leases), INT(gap.duration_ns),
		       INT(gap.ready_ns)));
}

static void store_total(struct intake *intake, const struct mig_total *total)
{
	db_run(intake->db,
	       "INSERT INTO totals (epoch, gpu, profile, leases, duration_ns, ready_ns) "
	       "VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (epoch, gpu, profile) DO UPDATE SET "
	       "leases = excluded.leases, duration_ns = excluded.duration_ns, "
	       "ready_ns = excluded.ready_ns WHERE excluded.leases > totals.leases",
	       DB_ARGS(TEXT(intake->epoch), TEXT(total->gpu), TEXT(total->profile),
		       INT(total->leases), INT(total->duration_ns), INT(total->ready_ns)));
}

/* Closes the open leases that were last seen before @seq, as long as they were then. */
static int64_t estimate(struct intake *intake, uint64_t seq)
{
	return db_run(intake->db, "UPDATE leases SET state = 'estimated', seq = $3 "
		      "WHERE epoch = $1 AND state = 'open' AND seq < $2",
		      DB_ARGS(TEXT(intake->epoch), INT(seq), INT(intake->seq)));
}

uint64_t intake_snapshot(struct intake *intake, const struct mig_snapshot *snapshot)
{
	uint64_t missed;

	/* Its totals cannot be set against a ledger that knows of later checkins. */
	if (snapshot->seq < intake->seq)
		return 0;
	missed = less(snapshot->seq - intake->snapshot_seq,
		      db_value(intake->db,
			       "SELECT count(*) FROM events WHERE epoch = $1 AND seq > $2",
			       DB_ARGS(TEXT(intake->epoch), INT(intake->snapshot_seq))));

	/* This gives them the snapshot's seq, which tells them from leases that are gone. */
	for (unsigned int i = 0; i < snapshot->nr_leases; i++)
		store_lease(intake, &snapshot->leases[i], snapshot->seq, "open");
	for (unsigned int i = 0; i < snapshot->nr_totals; i++) {
		if (missed)
			store_gap(intake, snapshot, &snapshot->totals[i]);
		store_total(intake, &snapshot->totals[i]);
	}

	intake->seq = snapshot->seq;
	intake->snapshot_seq = snapshot->seq;
	intake->snapshot_ns = snapshot->time_ns;
	intake->missed += missed;
	if (missed)
		estimate(intake, snapshot->seq);
	return missed;
}

void intake_start(struct intake *intake, struct db *db, const char *host, const char *epoch)
{
	*intake = (struct intake){ .db = db };
	copy_string(intake->epoch, epoch, sizeof(intake->epoch));
	db_query(db, "INSERT INTO epochs (epoch, host, heard_ns) VALUES ($1, $2, $3) "
		 "ON CONFLICT (epoch) DO UPDATE SET heard_ns = excluded.heard_ns "
		 "RETURNING seq, snapshot_seq, snapshot_ns, missed, ended",
		 DB_ARGS(TEXT(intake->epoch), TEXT(host), INT(wall_ns())));
	while (db_next(db)) {
		intake->seq = db_int(db, 0);
		intake->snapshot_seq = db_int(db, 1);
		intake->snapshot_ns = db_int(db, 2);
		intake->missed = db_int(db, 3);
		intake->ended = db_int(db, 4);
	}
}

int64_t intake_finish(struct intake *intake)
{
	db_run(intake->db, "UPDATE epochs SET seq = $2, snapshot_seq = $3, snapshot_ns = $4, "
	       "missed = $5, ended = $6 WHERE epoch = $1",
	       DB_ARGS(TEXT(intake->epoch), INT(intake->seq), INT(intake->snapshot_seq),
		       INT(intake->snapshot_ns), INT(intake->missed), INT(intake->ended)));
	return intake->ended ? estimate(intake, INT64_MAX) : 0;
}
