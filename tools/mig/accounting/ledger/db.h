/* SPDX-License-Identifier: MIT */
/*
 * One face for SQLite and PostgreSQL. Statements are written for PostgreSQL,
 * with $1 for the first argument, and must live as long as the connection,
 * which prepares each once. A new statement ends the one before it.
 *
 * The first failure sticks: later calls do nothing and find no rows, and
 * db_commit() reports it. So code inside a transaction checks nothing.
 */
#pragma once

#include "lib/util.h"

struct db;

/* Text, or @number bytes at @blob, or else an integer. Only SQLite has blobs. */
struct db_arg {
	const char *text;
	const void *blob;
	int64_t number;
};

#define TEXT(value)	{ .text = (value) }
#define INT(value)	{ .number = (int64_t)(value) }
#define BLOB(data, len)	{ .blob = (data), .number = (int64_t)(len) }
#define DB_ARGS(...)	(const struct db_arg[]){ __VA_ARGS__ }, \
			sizeof((const struct db_arg[]){ __VA_ARGS__ }) / sizeof(struct db_arg)
#define DB_NO_ARGS	NULL, 0

/* Whether @location is a PostgreSQL URI. Anything else names an SQLite file. */
bool db_is_postgres(const char *location);
/* Does not connect: db_begin() does, and again whenever the connection is lost. */
struct db *db_new(const char *location, bool writable);
void db_free(struct db *db);

/* Forgets any failure. A writer may write; a reader sees one instant throughout. */
void db_begin(struct db *db);
/* Waits until no other transaction that called this is running. */
void db_serialize(struct db *db);
/* Rolls back and returns false if anything failed. */
bool db_commit(struct db *db);

__printf(2, 3) void db_fail(struct db *db, const char *fmt, ...);
bool db_failed(const struct db *db);
/* Whether the failure is one that waiting may cure, such as a full disk. */
bool db_may_recover(const struct db *db);
/* Names the database, without its password, and the cause. */
const char *db_error(const struct db *db);

/* Returns the number of rows that changed. */
int64_t db_run(struct db *db, const char *sql, const struct db_arg *args, size_t count);
/* The first column of the first row, or 0. */
int64_t db_value(struct db *db, const char *sql, const struct db_arg *args, size_t count);

/* Rows arrive one at a time. Text in @args must last until the last has. */
void db_query(struct db *db, const char *sql, const struct db_arg *args, size_t count);
bool db_next(struct db *db);
/* NULL reads as 0 or as empty. Text lasts until the next call that moves on. */
int64_t db_int(struct db *db, int column);
const char *db_text(struct db *db, int column);
const void *db_blob(struct db *db, int column, size_t *len);
#define db_copy(db, column, array)	copy_string(array, db_text(db, column), sizeof(array))
