/* SPDX-License-Identifier: MIT */
/* The tables of Documentation/ledger.rst, in each format that has been released. */
#pragma once

#include "db.h"

#define LEDGER_VERSION	3

/* Who writes the ledger: mig-meter or mig-license-server. A reader takes either. */
#define LEDGER_HOST	"host"
#define LEDGER_FLEET	"fleet"

/* These two work inside the caller's transaction, and leave a ledger of LEDGER_VERSION. */
void schema_create(struct db *db, const char *role);
void schema_migrate(struct db *db, const char *role);
int64_t schema_version(struct db *db);

/*
 * A reader changes nothing, so it may meet an older format. In IN_ANY_FORMAT(db, "SELECT ...")
 * the tables any_epochs, any_events, any_leases, any_stretches and any_gaps have the columns that
 * reports need.
 */
#define IN_ANY_FORMAT(db, sql)								\
	(schema_version(db) == 1 ? VIEWS_OF_1 sql :					\
	 schema_version(db) == 2 ? VIEWS_SINCE_2(", " NO_MOVES) sql : VIEWS_SINCE_2("") sql)

#define NO_MOVES	"0 AS saved_ns, '' AS from_epoch, 0 AS from_lease, 0 AS from_ns"
#define VIEWS_SINCE_2(more)								\
	"WITH any_epochs AS (SELECT * FROM epochs), any_events AS (SELECT * FROM events), "	\
	"any_leases AS (SELECT *" more " FROM leases), "				\
	"any_stretches AS (SELECT * FROM stretches), any_gaps AS (SELECT * FROM gaps) "
#define VIEWS_OF_1									\
	"WITH any_epochs AS (SELECT *, 0 AS retired FROM epochs), "			\
	"any_events AS (SELECT *, '' AS model, '' AS cgroup FROM events), "		\
	"any_leases AS (SELECT leases.*, '' AS model, '' AS cgroup, 0 AS earlier_ready_ns, "	\
	NO_MOVES ", " READY_AFTER_OF_1 " AS ready_after_ns FROM " LEASES_WITH_STOPS "), "	\
	"any_stretches AS (SELECT epoch, lease, 0 AS after_ns, ready_ns FROM leases "	\
	"WHERE lease < 0), any_gaps AS (SELECT *, '' AS model FROM gaps) "

/*
 * Format 1 does not say when a lease's billable time began. It ended when the lease was revoked
 * or its slice failed, or else it runs to the lease's end. If the record of a revocation is gone,
 * the lease is taken to have been ready from its start, as nearly all are.
 */
#define LEASES_WITH_STOPS								\
	"leases LEFT JOIN (SELECT epoch, lease, min(stop_ns) AS stop_ns FROM ("		\
	"SELECT epoch, lease, duration_ns AS stop_ns FROM events WHERE type = 'revoked' "	\
	"UNION ALL SELECT l.epoch, l.lease, e.time_ns - l.start_ns "			\
	"FROM events AS e CROSS JOIN leases AS l WHERE e.type = 'failed' "		\
	"AND l.epoch = e.epoch AND l.slice = e.slice "					\
	"AND e.time_ns BETWEEN l.start_ns AND l.start_ns + l.duration_ns"		\
	") AS every_stop GROUP BY epoch, lease) AS stops USING (epoch, lease)"
#define READY_AFTER_OF_1								\
	"greatest(coalesce(stop_ns, CASE revoked WHEN 0 THEN duration_ns ELSE 0 END) - ready_ns, 0)"
