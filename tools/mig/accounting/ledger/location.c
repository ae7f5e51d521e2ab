// SPDX-License-Identifier: MIT
/* Chooses the kind of database that a ledger's location names. */
#include <string.h>

#include "backend.h"

bool db_is_postgres(const char *location)
{
	return !strncmp(location, "postgresql://", 13) || !strncmp(location, "postgres://", 11);
}

struct db *db_new(const char *location, bool writable)
{
	struct db *db = xcalloc(1, sizeof(*db));
	bool postgres = db_is_postgres(location);

	db->backend = postgres ? &postgres_backend : &sqlite_backend;
	db->location = xasprintf("%s", location);
	db->name = xasprintf("ledger %s", postgres ? "in PostgreSQL" : location);
	db->writable = writable;
	return db;
}
