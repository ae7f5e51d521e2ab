// SPDX-License-Identifier: MIT
/*
 * A lease holds a seat from its grant until it ends or is revoked, or until its
 * host has been silent for too long. A grant is final; a denial is looked at
 * again whenever the host reports.
 */
#include <stdlib.h>
#include <string.h>

#include "seats.h"
#include "settings.h"

/* The seats of one profile that are free, counted when first asked for. */
struct vacancy {
	bool counted;
	int64_t free;
};

static int64_t seats_taken(struct db *db, const char *profile)
{
	int64_t silent_ns = (int64_t)(wall_ns() - settings.seat_timeout_ms * NSEC_PER_MSEC);

	/* Held to the commit, so that two copies of the server cannot give away one seat. */
	db_serialize(db);
	return db_value(db, "SELECT count(*) FROM leases JOIN epochs USING (epoch) "
			"WHERE profile = $1 AND state = 'open' AND decision = 'granted' "
			"AND revoked = 0 AND heard_ns >= $2",
			DB_ARGS(TEXT(profile), INT(silent_ns)));
}

static bool take_seat(struct db *db, const char *profile, struct vacancy *vacancies)
{
	for (size_t i = 0; i < settings.nr_seats; i++) {
		if (strcmp(settings.seats[i].profile, profile) != 0)
			continue;
		if (!vacancies[i].counted)
			vacancies[i].free = settings.seats[i].count - seats_taken(db, profile);
		vacancies[i].counted = true;
		return vacancies[i].free-- > 0;
	}
	return true;
}

static void decide(struct db *db, const char *epoch, json_t *verdict, struct vacancy *vacancies)
{
	const char *profile = json_string_value(json_object_get(verdict, "profile")) ?: "";
	const char *old = json_string_value(json_object_get(verdict, "verdict")) ?: "";
	json_int_t lease = json_integer_value(json_object_get(verdict, "lease"));
	const char *decision;

	if (!strcmp(old, "granted"))
		return;
	decision = take_seat(db, profile, vacancies) ? "granted" : "denied";
	if (strcmp(old, decision) != 0)
		db_run(db, "UPDATE leases SET decision = $3 WHERE epoch = $1 AND lease = $2",
		       DB_ARGS(TEXT(epoch), INT(lease), TEXT(decision)));
	json_object_set_new(verdict, "verdict", json_string(decision));
	if (!strcmp(decision, "denied"))
		json_object_set_new(verdict, "reason", json_sprintf("no %s seat is free", profile));
}

void seats_decide(struct db *db, const char *epoch, json_t *verdicts)
{
	struct vacancy *vacancies = xcalloc(settings.nr_seats, sizeof(*vacancies));
	size_t first = json_array_size(verdicts);

	db_query(db, "SELECT lease, profile, decision FROM leases "
		 "WHERE epoch = $1 AND state = 'open' AND revoked = 0 ORDER BY lease",
		 DB_ARGS(TEXT(epoch)));
	while (db_next(db))
		json_array_append_new(verdicts, json_pack("{ss sI ss ss}", "epoch", epoch,
							  "lease", (json_int_t)db_int(db, 0),
							  "profile", db_text(db, 1),
							  "verdict", db_text(db, 2)));
	for (size_t i = first; i < json_array_size(verdicts); i++)
		decide(db, epoch, json_array_get(verdicts, i), vacancies);
	free(vacancies);
}
