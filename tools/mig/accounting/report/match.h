/* SPDX-License-Identifier: MIT */
/* Sets the ledger's leases against the export's rows. Knows nothing of files. */
#pragma once

#include <uuid/uuid.h>

#include "period.h"

/* A row or a lease. There are millions, so it is small. */
struct span {
	uuid_t slice;
	int64_t start_ns, end_ns;
	union {
		/* Of a row. */
		uint32_t line;
		/* Of a lease: how much of its time in the period is not billable. */
		int64_t unready_ns;
	};
	/* Indexes into the caller's names. */
	uint32_t tenant;
	uint16_t profile;
	/* A VM that is still running, or a lease that is open. */
	bool running;
	bool estimated;
};

struct spans {
	struct span *items;
	size_t count, room;
};

enum finding_kind {
	NOT_IN_LEDGER, NOT_IN_EXPORT, OTHER_PROFILE, OTHER_TENANT, OTHER_DURATION, OTHER_TIME,
	NOT_READY,
};

struct finding {
	enum finding_kind kind;
	/* Either may be NULL. Of a row's leases, @lease is the one that shows the fault. */
	const struct span *row, *lease;
	int64_t export_ns, ledger_ns;
	/* For NOT_READY: the billable part of @ledger_ns. */
	int64_t ready_ns;
	/* For OTHER_TIME: how much later the ledger has it than the export. */
	int64_t shift_ns;
};

struct match {
	struct spans rows, leases;
	int64_t from_ns, to_ns, tolerance_ns;
	/* Until when a VM ran that the export shows as running. */
	int64_t now_ns;
	void (*found)(const struct finding *finding, void *arg);
	void *arg;
};

void spans_add(struct spans *spans, const struct span *span);
/* Sorts the rows. Returns one that overlaps the one before it beyond the tolerance, or NULL. */
const struct span *match_prepare(struct match *match);
/* After that: whether a row of @slice covers more of @lease than a hand-over could explain. */
bool match_has_row(const struct match *match, const uuid_t slice, const struct span *lease);
/* Reports the findings by slice and time, and gives each running row its end. */
void match_run(struct match *match);

/* Whether any of @span is in the period, and how much. */
bool match_covers(const struct match *match, const struct span *span);
int64_t match_length(const struct match *match, const struct span *span);
