// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend.h"

/* From pg_type, which the client's headers lack. */
#define INT8OID	20
#define TEXTOID	25

struct query {
	PGresult *result;
};

static bool check(struct db *db, const PGresult *result)
{
	ExecStatusType status = PQresultStatus(result);

	if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_SINGLE_TUPLE)
		return true;
	db_fail(db, "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) ?:
			  PQerrorMessage(db->connection));
	return false;
}

static void execute(struct db *db, const char *sql)
{
	PGresult *result = PQexec(db->connection, sql);

	check(db, result);
	PQclear(result);
}

static void postgres_connect(struct db *db)
{
	/* The URI comes after the defaults and overrides them. */
	static const char *const keys[] = {
		"connect_timeout", "tcp_user_timeout", "keepalives_idle",
		"fallback_application_name", "dbname", "client_encoding", NULL
	};
	const char *const values[] = {
		"10", "30000", "30", "mig-mdev", db->location, "UTF8", NULL
	};
	PQconninfoOption *options = PQconninfoParse(db->location, NULL);

	/* libpq's own message would quote the URI, password and all. */
	if (!options) {
		db_fail(db, "the URI is malformed; write postgresql://USER@HOST/DATABASE");
		return;
	}
	PQconninfoFree(options);

	db->connection = PQconnectdbParams(keys, values, true);
	if (PQstatus(db->connection) != CONNECTION_OK)
		db_fail(db, "%s", PQerrorMessage(db->connection));
	else if (db->writable)
		/* A copy of the server that has hung must not hold up the others. */
		execute(db, "SET lock_timeout = '20s'; "
			"SET idle_in_transaction_session_timeout = '15s'");
}

static void postgres_disconnect(struct db *db)
{
	PQfinish(db->connection);
}

static void postgres_begin(struct db *db)
{
	execute(db, db->writable ? "BEGIN ISOLATION LEVEL READ COMMITTED" :
				   "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
}

static void postgres_serialize(struct db *db)
{
	/* The key is "mig-mdev" in ASCII. */
	db_run(db, "SELECT pg_advisory_xact_lock($1)", DB_ARGS(INT(0x6d69672d6d646576)));
}

static void postgres_rollback(struct db *db)
{
	if (PQtransactionStatus(db->connection) != PQTRANS_IDLE)
		PQclear(PQexec(db->connection, "ROLLBACK"));
}

static void *postgres_prepare(struct db *db, const char *sql, const struct db_arg *args,
			      size_t count)
{
	char *name = xasprintf("s%zu", db->nr_statements);
	Oid types[DB_MAX_ARGS];
	PGresult *result;

	for (size_t i = 0; i < count; i++)
		types[i] = args[i].text ? TEXTOID : INT8OID;
	result = PQprepare(db->connection, name, sql, (int)count, types);
	if (!check(db, result)) {
		free(name);
		name = NULL;
	}
	PQclear(result);
	return name;
}

static void postgres_start(struct db *db, void *name, const struct db_arg *args, size_t count)
{
	const char *values[DB_MAX_ARGS];
	char numbers[DB_MAX_ARGS][24];

	for (size_t i = 0; i < count; i++) {
		snprintf(numbers[i], sizeof(numbers[i]), "%" PRId64, args[i].number);
		values[i] = args[i].text ?: numbers[i];
	}
	if (!PQsendQueryPrepared(db->connection, name, (int)count, values, NULL, NULL, 0)) {
		check(db, NULL);
		return;
	}
	PQsetSingleRowMode(db->connection);
	db->running = xcalloc(1, sizeof(struct query));
}

static bool postgres_next(struct db *db)
{
	struct query *query = db->running;

	PQclear(query->result);
	query->result = PQgetResult(db->connection);
	return check(db, query->result) && PQntuples(query->result);
}

static int64_t postgres_finish(struct db *db)
{
	struct query *query = db->running;
	int64_t changed = strtoll(PQcmdTuples(query->result), NULL, 10);

	PQclear(query->result);
	while ((query->result = PQgetResult(db->connection))) {
		check(db, query->result);
		PQclear(query->result);
	}
	free(query);
	return changed;
}

static const char *postgres_text(struct db *db, int column)
{
	return PQgetvalue(((struct query *)db->running)->result, 0, column);
}

static int64_t postgres_number(struct db *db, int column)
{
	return strtoll(db_text(db, column), NULL, 10);
}

const struct db_backend postgres_backend = {
	.connect = postgres_connect,
	.disconnect = postgres_disconnect,
	.begin = postgres_begin,
	.serialize = postgres_serialize,
	.rollback = postgres_rollback,
	.prepare = postgres_prepare,
	.release = free,
	.start = postgres_start,
	.next = postgres_next,
	.finish = postgres_finish,
	.number = postgres_number,
	.text = postgres_text,
	.tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
};
