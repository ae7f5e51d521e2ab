// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "ledger.h"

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

static const struct {
	const char *sqlite, *postgres;
} schema[] = {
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

static const char *const host_schema[] = {
	"CREATE TABLE inbox (id integer PRIMARY KEY, epoch" STRING ", seq" NUMBER ", records" NUMBER
	", messages blob NOT NULL)",
	"CREATE TABLE snapshots (id integer PRIMARY KEY AUTOINCREMENT, epoch" STRING ", seq" NUMBER
	", type" STRING ", time_ns" NUMBER ", needed" NUMBER ", delivered" NUMBER
	", data" STRING ")",
};

static void create(struct db *db, const char *role)
{
	for (size_t i = 0; i < ARRAY_SIZE(schema); i++)
		db_run(db, db->backend == &sqlite_backend ? schema[i].sqlite : schema[i].postgres,
		       DB_NO_ARGS);
	for (size_t i = 0; i < ARRAY_SIZE(host_schema) && !strcmp(role, LEDGER_HOST); i++)
		db_run(db, host_schema[i], DB_NO_ARGS);
	db_run(db, "INSERT INTO mig_ledger (version, role) VALUES ($1, $2)",
	       DB_ARGS(INT(LEDGER_VERSION), TEXT(role)));
}

static bool has_role(struct db *db, const char *role)
{
	return db_value(db, "SELECT count(*) FROM mig_ledger WHERE role = $1", DB_ARGS(TEXT(role)));
}

static void check_version(struct db *db, const char *role)
{
	int64_t version = db_value(db, "SELECT version FROM mig_ledger", DB_NO_ARGS);

	if (version != LEDGER_VERSION)
		db_fail(db, "its schema has version %" PRId64 " and this program knows %d; %s",
			version, LEDGER_VERSION, "use the release of mig-mdev that wrote it");
	if (role && !has_role(db, role))
		db_fail(db, "it is not a %s ledger; give the meter and the server one each", role);
}

void ledger_make_dir(const char *location)
{
	char *copy = xasprintf("%s", location);

	if (!db_is_postgres(location))
		make_dirs(dirname(copy));
	free(copy);
}

void ledger_begin(struct db *db, const char *role)
{
	bool empty = true, ours = false;

	db_begin(db);
	if (db->checked)
		return;
	if (role)
		db_serialize(db);

	db_query(db, db->backend->tables, DB_NO_ARGS);
	while (db_next(db)) {
		empty = false;
		ours |= !strcmp(db_text(db, 0), "mig_ledger");
	}
	if (ours)
		check_version(db, role);
	else if (empty && role)
		create(db, role);
	else if (role)
		db_fail(db, "it holds another program's tables; name an empty database");
	else
		db_fail(db, "not a ledger; name one that mig-meter or mig-license-server wrote");

	/* The tables are there for good, and the lock is free, before the caller's work. */
	if (role && db_commit(db))
		db_begin(db);
	db->checked = !db_failed(db);
}

int64_t ledger_backlog(struct db *db)
{
	if (!has_role(db, LEDGER_HOST))
		return 0;
	return db_value(db, "SELECT sum(records) FROM inbox", DB_NO_ARGS);
}

bool ledger_healthy(const char *location, char *report, size_t size)
{
	struct db *db = db_new(location, false);
	int64_t leases, missed;
	bool healthy;

	ledger_begin(db, NULL);
	if (!db_is_postgres(location)) {
		db_query(db, "PRAGMA quick_check(1)", DB_NO_ARGS);
		if (db_next(db) && strcmp(db_text(db, 0), "ok") != 0)
			db_fail(db, "it is damaged; stop the meter and move it away or restore it");
	}
	leases = db_value(db, "SELECT count(*) FROM leases", DB_NO_ARGS);
	missed = db_value(db, "SELECT sum(missed) FROM epochs", DB_NO_ARGS);
	healthy = db_commit(db);
	if (healthy)
		snprintf(report, size, "%s: %" PRId64 " leases, %" PRId64 " records missed",
			 db->name, leases, missed);
	else
		copy_string(report, db_error(db), size);
	db_free(db);
	return healthy;
}
