/* SPDX-License-Identifier: MIT */
/* Follows a VM from lease to lease, so that an export may give it one row or one for each slice. */
#pragma once

#include "match.h"

struct lease_name {
	uuid_t epoch;
	uint64_t lease;
};

/* A lease that began with a restore or ended with a save. */
struct move {
	struct lease_name name, from;
	/* As in the ledger: 0 if there was none. */
	int64_t from_ns, saved_ns;
	struct span span;
	/* For moves_follow(). */
	struct move *source;
	bool placed;
};

struct moves {
	struct move *items;
	size_t count, room;
};

/* Cuts @move's span to the time when its VM was on that slice. */
void move_trim(struct move *move);
void moves_add(struct moves *moves, const struct move *move);
/*
 * After match_prepare(): adds the leases to @match, and frees them. One that has no row goes
 * under the slice of the row that its VM has before or after it.
 */
void moves_follow(struct moves *moves, struct match *match);
