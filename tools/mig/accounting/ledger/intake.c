// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "billable.h"
#include "gaps.h"
#include "options.h"
#include "record.h"

/* The arguments for "epoch, " LEASE_NAMES ", seq". */
#define NR_LEASE_ARGS	23
#define LEASE_VALUES	"$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, " \
			"$16, $17, $18, $19, $20, $21, $22, $23"

static void lease_args(struct db_arg *args, const struct intake *intake, const struct mig_event *e,
		       uint64_t ready_after_ns, uint64_t seq)
{
	const struct db_arg lease[NR_LEASE_ARGS] = {
		TEXT(intake->epoch), INT(e->lease), TEXT(e->gpu), TEXT(e->profile), TEXT(e->slice),
		TEXT(e->tenant), INT(e->pid), INT(e->uid), TEXT(e->comm), INT(e->start_ns),
		INT(e->duration_ns), INT(e->ready_ns), TEXT(mig_verdict_name(e->verdict)),
		INT(e->revoked), TEXT(e->model), TEXT(e->cgroup), INT(ready_after_ns),
		INT(e->saved_ns), TEXT(e->from.epoch), INT(e->from.lease), TEXT(e->from.slice),
		INT(e->from.time_ns), INT(seq),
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
	db_copy(db, column++, event->model);
	db_copy(db, column++, event->cgroup);
	event->ready_after_ns = db_int(db, column++);
	event->saved_ns = db_int(db, column++);
	db_copy(db, column++, event->from.epoch);
	event->from.lease = db_int(db, column++);
	db_copy(db, column++, event->from.slice);
	event->from.time_ns = db_int(db, column++);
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

	lease_args(args, intake, e, e->ready_after_ns, e->seq);
	return db_run(intake->db, "INSERT INTO events (" EVENT_COLUMNS ") VALUES (" LEASE_VALUES
		      ", $24, $25, $26, $27, $28, $29, $30, $31, $32) ON CONFLICT DO NOTHING",
		      args, ARRAY_SIZE(args));
}

/* Whether the record is the first to tell of a restore, which gives time back to the source. */
#define TAKES_OVER	"excluded.from_lease > leases.from_lease"

/* A lease only moves forward: an older record changes nothing, and a checkin is final. */
static void store_lease(struct intake *intake, const struct mig_event *lease, uint64_t seq,
			const char *state)
{
	struct billable billable = billable_place(intake, lease);
	struct db_arg args[] = { [NR_LEASE_ARGS] = TEXT(state), INT(billable.earlier_ns) };

	lease_args(args, intake, lease, billable.after_ns, seq);
	db_run(intake->db, "INSERT INTO leases (epoch, " LEASE_NAMES ", seq, state, "
	       "earlier_ready_ns) VALUES (" LEASE_VALUES ", $24, $25) "
	       "ON CONFLICT (epoch, lease) DO UPDATE SET ready_after_ns = CASE "
	       "WHEN " TAKES_OVER " THEN excluded.ready_after_ns "
	       "WHEN leases.ready_ns > 0 AND leases.earlier_ready_ns >= excluded.earlier_ready_ns "
	       "THEN leases.ready_after_ns ELSE excluded.ready_after_ns END, "
	       "earlier_ready_ns = greatest(leases.earlier_ready_ns, excluded.earlier_ready_ns), "
	       "duration_ns = greatest(leases.duration_ns, excluded.duration_ns), "
	       "ready_ns = CASE WHEN " TAKES_OVER " THEN excluded.ready_ns "
	       "ELSE greatest(leases.ready_ns, excluded.ready_ns) END, "
	       "saved_ns = excluded.saved_ns, from_epoch = excluded.from_epoch, "
	       "from_lease = excluded.from_lease, from_slice = excluded.from_slice, "
	       "from_ns = excluded.from_ns, "
	       "tenant = coalesce(nullif(leases.tenant, ''), excluded.tenant), "
	       "model = coalesce(nullif(leases.model, ''), excluded.model), "
	       "cgroup = coalesce(nullif(leases.cgroup, ''), excluded.cgroup), "
	       "verdict = excluded.verdict, revoked = excluded.revoked, seq = excluded.seq, "
	       "state = excluded.state WHERE leases.state <> 'ended' AND "
	       "(excluded.state = 'ended' OR excluded.seq >= leases.seq)", args, ARRAY_SIZE(args));
}

/* The arguments are the epoch, the row's number and the labels. */
#define LABEL(table, key)								\
	"UPDATE " table " SET tenant = coalesce(nullif(tenant, ''), $3), "		\
	"cgroup = coalesce(nullif(cgroup, ''), $4) WHERE epoch = $1 AND " key " = $2 "	\
	"AND (tenant = '' AND $3 <> '' OR cgroup = '' AND $4 <> '')"

/* A host may send its labels only when it delivers a record for the second time. */
static void label_lease(struct intake *intake, const struct mig_event *e)
{
	if (e->lease && (*e->tenant || *e->cgroup))
		db_run(intake->db, LABEL("leases", "lease"),
		       DB_ARGS(TEXT(intake->epoch), INT(e->lease), TEXT(e->tenant),
			       TEXT(e->cgroup)));
}

static void label_event(struct intake *intake, const struct mig_event *e)
{
	if (*e->tenant || *e->cgroup)
		db_run(intake->db, LABEL("events", "seq"),
		       DB_ARGS(TEXT(intake->epoch), INT(e->seq), TEXT(e->tenant), TEXT(e->cgroup)));
	label_lease(intake, e);
}

static void store_opened(struct intake *intake)
{
	if (intake->opened.lease)
		store_lease(intake, &intake->opened, intake->opened.seq, "open");
	intake->opened.lease = 0;
}

bool intake_event(struct intake *intake, const struct mig_event *event)
{
	bool late = event->seq <= intake->snapshot_seq;

	if (event->type != MIG_MDEV_EVENT_TYPE_CHECKIN || event->lease != intake->opened.lease ||
	    event->seq <= intake->seq || late)
		store_opened(intake);
	intake->opened.lease = 0;
	if (!store_event(intake, event)) {
		label_event(intake, event);
		return false;
	}
	if (event->seq > intake->seq) {
		intake->seq = event->seq;
	} else {
		label_lease(intake, event);
		billable_correct(intake, event);
	}
	intake->gaps_changed |= late;
	if (late)
		intake->missed = less(intake->missed, 1);

	switch (event->type) {
	case MIG_MDEV_EVENT_TYPE_CHECKIN:
		if (late)
			gaps_shrink(intake, event);
		store_lease(intake, event, event->seq, "ended");
		break;
	case MIG_MDEV_EVENT_TYPE_CHECKOUT:
		if (!late)
			intake->opened = *event;
		break;
	case MIG_MDEV_EVENT_TYPE_VERDICT:
	case MIG_MDEV_EVENT_TYPE_REVOKED:
	case MIG_MDEV_EVENT_TYPE_SAVED:
	case MIG_MDEV_EVENT_TYPE_RESTORED:
		/* Otherwise a snapshot has already said more about this lease. */
		if (!late)
			store_lease(intake, event, event->seq, "open");
		break;
	default:
		break;
	}
	return true;
}

static void store_total(struct intake *intake, const struct mig_total *total)
{
	db_run(intake->db,
	       "INSERT INTO totals (epoch, gpu, profile, leases, duration_ns, ready_ns, model) "
	       "VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (epoch, gpu, profile) DO UPDATE SET "
	       "leases = excluded.leases, duration_ns = excluded.duration_ns, "
	       "ready_ns = excluded.ready_ns, model = excluded.model "
	       "WHERE excluded.leases > totals.leases",
	       DB_ARGS(TEXT(intake->epoch), TEXT(total->gpu), TEXT(total->profile),
		       INT(total->leases), INT(total->duration_ns), INT(total->ready_ns),
		       TEXT(total->model)));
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

	store_opened(intake);
	if (snapshot->seq <= intake->snapshot_seq)
		gaps_split(intake, snapshot);
	/* Its totals cannot be set against a ledger that knows of later checkins. */
	if (snapshot->seq < intake->seq) {
		for (unsigned int i = 0; i < snapshot->nr_leases; i++)
			label_lease(intake, &snapshot->leases[i]);
		return 0;
	}
	missed = less(snapshot->seq - intake->snapshot_seq,
		      db_value(intake->db,
			       "SELECT count(*) FROM events WHERE epoch = $1 AND seq > $2",
			       DB_ARGS(TEXT(intake->epoch), INT(intake->snapshot_seq))));

	/* This gives them the snapshot's seq, which tells them from leases that are gone. */
	for (unsigned int i = 0; i < snapshot->nr_leases; i++)
		store_lease(intake, &snapshot->leases[i], snapshot->seq, "open");
	if (missed)
		gaps_add(intake, snapshot);
	intake->gaps_changed |= missed > 0;
	for (unsigned int i = 0; i < snapshot->nr_totals; i++)
		store_total(intake, &snapshot->totals[i]);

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
		 "ON CONFLICT (epoch) DO UPDATE SET heard_ns = excluded.heard_ns, retired = 0 "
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
	store_opened(intake);
	if (intake->gaps_changed && intake->missed)
		gaps_narrow(intake);
	db_run(intake->db, "UPDATE epochs SET seq = $2, snapshot_seq = $3, snapshot_ns = $4, "
	       "missed = $5, ended = $6 WHERE epoch = $1",
	       DB_ARGS(TEXT(intake->epoch), INT(intake->seq), INT(intake->snapshot_seq),
		       INT(intake->snapshot_ns), INT(intake->missed), INT(intake->ended)));
	return intake->ended ? estimate(intake, INT64_MAX) : 0;
}
