// SPDX-License-Identifier: MIT
/* A new ledger is made in format 1 and then migrated, so old and new ones cannot differ. */
#include <string.h>

#include "backend.h"
#include "schema.h"

#define STRING		" text NOT NULL"
#define NUMBER		" bigint NOT NULL DEFAULT 0"
#define SUMS		"leases" NUMBER ", duration_ns" NUMBER ", ready_ns" NUMBER
#define LEASE_COLUMNS	"lease" NUMBER ", gpu" STRING ", profile" STRING ", slice" STRING \
			", tenant" STRING ", pid" NUMBER ", uid" NUMBER ", comm" STRING \
			", start_ns" NUMBER ", duration_ns" NUMBER ", ready_ns" NUMBER \
			", verdict" STRING ", revoked" NUMBER

/* In SQLite a table without row ids is one tree instead of two. */
#define TABLE(text)	{ "CREATE TABLE " text " WITHOUT ROWID", "CREATE TABLE " text }
#define PLAIN(text)	{ text, text }

struct statement {
	const char *sqlite, *postgres;
};

static const struct statement format_1[] = {
	PLAIN("CREATE TABLE mig_ledger (version" NUMBER ", role" STRING ", pruned_ns" NUMBER ")"),
	TABLE("epochs (epoch" STRING ", host" STRING ", seq" NUMBER ", snapshot_seq" NUMBER
	      ", snapshot_ns" NUMBER ", missed" NUMBER ", ended" NUMBER ", heard_ns" NUMBER
	      ", delivered_seq" NUMBER ", PRIMARY KEY (epoch))"),
	TABLE("events (epoch" STRING ", seq" NUMBER ", type" STRING ", time_ns" NUMBER ", "
	      LEASE_COLUMNS ", reason" STRING ", xid" NUMBER ", start" NUMBER ", size" NUMBER
	      ", launches" NUMBER ", copied_bytes" NUMBER ", peak_memory_bytes" NUMBER
	      ", PRIMARY KEY (epoch, seq))"),
	TABLE("leases (epoch" STRING ", " LEASE_COLUMNS ", state" STRING ", seq" NUMBER
	      ", decision" STRING " DEFAULT 'none', PRIMARY KEY (epoch, lease))"),
	TABLE("totals (epoch" STRING ", gpu" STRING ", profile" STRING ", " SUMS
	      ", PRIMARY KEY (epoch, gpu, profile))"),
	TABLE("gaps (epoch" STRING ", gpu" STRING ", profile" STRING ", after_seq" NUMBER
	      ", seq" NUMBER ", start_ns" NUMBER ", end_ns" NUMBER ", " SUMS
	      ", PRIMARY KEY (epoch, gpu, profile, seq))"),
	PLAIN("CREATE INDEX open_leases ON leases (epoch, state) WHERE state = 'open'"),
	PLAIN("CREATE INDEX seats ON leases (profile, epoch) "
	      "WHERE state = 'open' AND decision = 'granted' AND revoked = 0"),
};

static const char *const format_1_of_hosts[] = {
	"CREATE TABLE inbox (id integer PRIMARY KEY, epoch" STRING ", seq" NUMBER ", records" NUMBER
	", messages blob NOT NULL)",
	"CREATE TABLE snapshots (id integer PRIMARY KEY AUTOINCREMENT, epoch" STRING ", seq" NUMBER
	", type" STRING ", time_ns" NUMBER ", needed" NUMBER ", delivered" NUMBER
	", data" STRING ")",
};

#define ADD(table, column)	PLAIN("ALTER TABLE " table " ADD COLUMN " column)
#define EMPTY			STRING " DEFAULT ''"

static const struct statement format_2[] = {
	/* Where changes are published, PostgreSQL updates no table that has no key without this. */
	{ NULL, "ALTER TABLE mig_ledger REPLICA IDENTITY FULL" },
	ADD("epochs", "retired" NUMBER),
	ADD("epochs", "unlabelled_seq" NUMBER),
	ADD("epochs", "pruned_from_ns" NUMBER),
	ADD("epochs", "pruned_to_ns" NUMBER),
	ADD("events", "model" EMPTY),
	ADD("events", "cgroup" EMPTY),
	ADD("events", "ready_after_ns bigint NOT NULL DEFAULT -1"),
	ADD("leases", "model" EMPTY),
	ADD("leases", "cgroup" EMPTY),
	ADD("leases", "ready_after_ns" NUMBER),
	ADD("leases", "earlier_ready_ns" NUMBER),
	ADD("totals", "model" EMPTY),
	ADD("gaps", "model" EMPTY),
	TABLE("stretches (epoch" STRING ", lease" NUMBER ", after_ns" NUMBER ", ready_ns" NUMBER
	      ", PRIMARY KEY (epoch, lease, after_ns))"),
	PLAIN("CREATE INDEX transitions ON events (epoch, slice, time_ns) "
	      "WHERE type IN ('ready', 'failed')"),
	PLAIN("UPDATE leases SET ready_after_ns = placed.after_ns FROM (SELECT epoch, lease, "
	      READY_AFTER_OF_1 " AS after_ns FROM " LEASES_WITH_STOPS ") AS placed "
	      "WHERE placed.epoch = leases.epoch AND placed.lease = leases.lease "
	      "AND placed.after_ns > 0"),
	/* Format 1 does not say whether labels were delivered, or what exactly was pruned. */
	PLAIN("UPDATE epochs SET unlabelled_seq = delivered_seq, "
	      "pruned_to_ns = (SELECT pruned_ns FROM mig_ledger)"),
	PLAIN("UPDATE mig_ledger SET version = 2"),
};

static const struct statement format_2_of_fleets[] = {
	PLAIN("CREATE TABLE hearing (id bigint PRIMARY KEY, alive_ns" NUMBER ", resumed_ns" NUMBER
	      ", floor_ns" NUMBER ")"),
	PLAIN("INSERT INTO hearing (id) VALUES (1)"),
};

#define ADD_TO_BOTH(column)	ADD("events", column), ADD("leases", column)

static const struct statement format_3[] = {
	ADD_TO_BOTH("saved_ns" NUMBER),
	ADD_TO_BOTH("from_epoch" EMPTY),
	ADD_TO_BOTH("from_lease" NUMBER),
	ADD_TO_BOTH("from_slice" EMPTY),
	ADD_TO_BOTH("from_ns" NUMBER),
	PLAIN("UPDATE mig_ledger SET version = 3"),
};

static void run_all(struct db *db, const struct statement *statements, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *sql = db->backend == &sqlite_backend ? statements[i].sqlite :
								   statements[i].postgres;

		if (sql)
			db_run(db, sql, DB_NO_ARGS);
	}
}

int64_t schema_version(struct db *db)
{
	return db_value(db, "SELECT version FROM mig_ledger", DB_NO_ARGS);
}

void schema_migrate(struct db *db, const char *role)
{
	int64_t version = schema_version(db);

	if (version == 1)
		run_all(db, format_2, ARRAY_SIZE(format_2));
	if (version == 1 && !strcmp(role, LEDGER_FLEET))
		run_all(db, format_2_of_fleets, ARRAY_SIZE(format_2_of_fleets));
	if (version == 1 || version == 2)
		run_all(db, format_3, ARRAY_SIZE(format_3));
}

void schema_create(struct db *db, const char *role)
{
	run_all(db, format_1, ARRAY_SIZE(format_1));
	for (size_t i = 0; i < ARRAY_SIZE(format_1_of_hosts) && !strcmp(role, LEDGER_HOST); i++)
		db_run(db, format_1_of_hosts[i], DB_NO_ARGS);
	db_run(db, "INSERT INTO mig_ledger (version, role) VALUES (1, $1)", DB_ARGS(TEXT(role)));
	schema_migrate(db, role);
}
