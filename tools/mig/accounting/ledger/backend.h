/* SPDX-License-Identifier: MIT */
/* What db.c needs of each kind of database. */
#pragma once

#include "db.h"

#define DB_MAX_ARGS	32

struct db_statement {
	const char *sql;
	void *prepared;
};

struct db {
	const struct db_backend *backend;
	char *location, *name;
	bool writable;
	/* Whether the ledger's schema has been checked on this connection. */
	bool checked;
	void *connection;
	/* The backend's state of the statement that is running, or NULL. */
	void *running;
	struct db_statement *statements;
	size_t nr_statements;
	char error[768];
	bool may_recover;
};

/* These report through db_fail(). */
struct db_backend {
	void (*connect)(struct db *db);
	void (*disconnect)(struct db *db);
	void (*begin)(struct db *db);
	void (*serialize)(struct db *db);
	void (*rollback)(struct db *db);
	void *(*prepare)(struct db *db, const char *sql, const struct db_arg *args, size_t count);
	void (*release)(void *prepared);
	void (*start)(struct db *db, void *prepared, const struct db_arg *args, size_t count);
	bool (*next)(struct db *db);
	/* Ends the running statement and returns the number of rows that it changed. */
	int64_t (*finish)(struct db *db);
	int64_t (*number)(struct db *db, int column);
	const char *(*text)(struct db *db, int column);
	const void *(*blob)(struct db *db, int column, size_t *len);
	/* Lists the names of the tables. */
	const char *tables;
};

extern const struct db_backend sqlite_backend, postgres_backend;

void db_disconnect(struct db *db);
