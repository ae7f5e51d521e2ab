/* SPDX-License-Identifier: MIT */
/* A ledger is a database with the tables of Documentation/accounting.rst. */
#pragma once

#include "db.h"

#define LEDGER_DEFAULT	"/var/lib/mig-mdev/ledger.db"
#define LEDGER_VERSION	1

/* Who writes the ledger: mig-meter or mig-license-server. A reader takes either. */
#define LEDGER_HOST	"host"
#define LEDGER_FLEET	"fleet"

/* Makes the directory of an SQLite ledger. A failure shows when the ledger is opened. */
void ledger_make_dir(const char *location);

/*
 * db_begin() that also insists on a ledger of this version. A writer names its
 * @role, and gets the tables if the database is empty; a reader passes NULL.
 */
void ledger_begin(struct db *db, const char *role);

/* How many records are in a host's inbox, and so not yet in the other tables. */
int64_t ledger_backlog(struct db *db);

/*
 * Whether the ledger opens, has this version and is not damaged. @report gets
 * one line: the fault, or else what the ledger holds. Changes nothing.
 */
bool ledger_healthy(const char *location, char *report, size_t size);
