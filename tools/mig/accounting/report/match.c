// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "match.h"

/* What sort_spans() leaves to qsort(). */
#define SMALL_SORT	64
/* Beyond the tolerance: how far apart two clocks may be, and how long carving can take. */
#define CLOCKS_APART_NS	(60 * (int64_t)NSEC_PER_SEC)
#define CARVING_NS	(10 * (int64_t)NSEC_PER_SEC)

void spans_add(struct spans *spans, const struct span *span)
{
	if (spans->count == spans->room) {
		spans->room = 2 * spans->room + 64;
		spans->items = xreallocarray(spans->items, spans->room, sizeof(*span));
	}
	spans->items[spans->count++] = *span;
}

static int compare_slices(const struct span *a, const struct span *b)
{
	return memcmp(a->slice, b->slice, sizeof(a->slice));
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return compare_slices(a, b) ?: (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns) ?:
	       (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns) ?:
	       (a->line > b->line) - (a->line < b->line);
}

/* Sorts in place by the UUID's bytes from @depth on, so that the time grows as the count does. */
static void sort_spans(struct span *items, size_t count, size_t depth)
{
	size_t next[256] = {}, end[256] = {};

	if (count <= SMALL_SORT || depth == sizeof(items->slice)) {
		if (count > 1)
			qsort(items, count, sizeof(*items), compare_spans);
		return;
	}

	for (size_t i = 0; i < count; i++)
		end[items[i].slice[depth]]++;
	for (int byte = 1; byte < 256; byte++) {
		next[byte] = end[byte - 1];
		end[byte] += next[byte];
	}
	for (size_t byte = 0, start = 0; byte < 256; start = end[byte++]) {
		while (next[byte] < end[byte]) {
			struct span item = items[next[byte]];
			size_t place = next[item.slice[depth]]++;

			if (item.slice[depth] != byte)
				items[next[byte]] = items[place];
			items[place] = item;
		}
		sort_spans(items + start, end[byte] - start, depth + 1);
	}
}

/* Negative if there is time between them. */
static int64_t overlap(const struct span *a, const struct span *b)
{
	return min64(a->end_ns, b->end_ns) - max64(a->start_ns, b->start_ns);
}

const struct span *match_prepare(struct match *match)
{
	const struct span *rows = match->rows.items;

	sort_spans(match->rows.items, match->rows.count, 0);
	for (size_t i = 1; i < match->rows.count; i++)
		if (!compare_slices(&rows[i - 1], &rows[i]) &&
		    overlap(&rows[i - 1], &rows[i]) > match->tolerance_ns)
			return &rows[i];
	return NULL;
}

bool match_has_row(const struct match *match, const uuid_t slice, const struct span *lease)
{
	int64_t enough_ns = min64(match->tolerance_ns, (lease->end_ns - lease->start_ns) / 2);
	const struct span *rows = match->rows.items;
	size_t low = 0, high = match->rows.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = memcmp(rows[middle].slice, slice, sizeof(uuid_t));

		if (order < 0 || (!order && rows[middle].end_ns < lease->start_ns))
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < match->rows.count; low++) {
		if (uuid_compare(rows[low].slice, slice) || rows[low].start_ns > lease->end_ns)
			break;
		if (overlap(&rows[low], lease) >= enough_ns)
			return true;
	}
	return false;
}

static int64_t length_between(const struct match *match, int64_t start_ns, int64_t end_ns)
{
	return max64(min64(end_ns, match->to_ns) - max64(start_ns, match->from_ns), 0);
}

int64_t match_length(const struct match *match, const struct span *span)
{
	return length_between(match, span->start_ns, span->end_ns);
}

bool match_covers(const struct match *match, const struct span *span)
{
	return span->start_ns < match->to_ns &&
	       (span->start_ns >= match->from_ns || span->end_ns > match->from_ns);
}

/* The other side may have put a sliver at the period's edge just outside it. */
static void report_alone(struct match *match, const struct span *row, const struct span *lease)
{
	const struct span *span = row ?: lease;
	int64_t length = match_length(match, span);

	if (!match_covers(match, span) ||
	    (length < span->end_ns - span->start_ns && length <= match->tolerance_ns))
		return;
	match->found(&(struct finding){ .kind = row ? NOT_IN_LEDGER : NOT_IN_EXPORT, .row = row,
					.lease = lease, .export_ns = row ? length : 0,
					.ledger_ns = row ? 0 : length }, match->arg);
}

static int64_t add_saturating(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* A row, and the leases that it has been given so far. */
struct tally {
	struct span *row;
	const struct span *first, *last, *other_profile, *other_tenant;
	/* The leases' time, and the short pauses between them: a guest's reboots. */
	int64_t leased_ns, paused_ns;
	int64_t ready_ns;
};

static void add_lease(struct match *match, struct tally *tally, const struct span *lease)
{
	if (tally->last && lease->start_ns - tally->last->end_ns <= match->tolerance_ns)
		tally->paused_ns = add_saturating(tally->paused_ns,
						  length_between(match, tally->last->end_ns,
								 lease->start_ns));
	tally->leased_ns = add_saturating(tally->leased_ns, match_length(match, lease));
	tally->ready_ns = add_saturating(tally->ready_ns,
					 match_length(match, lease) - lease->unready_ns);
	if (lease->profile != tally->row->profile && match_covers(match, lease))
		tally->other_profile = lease;
	if (lease->tenant != tally->row->tenant && match_covers(match, lease))
		tally->other_tenant = lease;
	tally->first = tally->first ?: lease;
	tally->last = lease;
}

/* How much later @lease_ns is than @row_ns, of the time that is in the period. */
static int64_t shift(const struct match *match, int64_t row_ns, int64_t lease_ns)
{
	return length_between(match, row_ns, lease_ns) - length_between(match, lease_ns, row_ns);
}

static void report(struct match *match, const struct tally *tally, enum finding_kind kind,
		   const struct span *lease, int64_t shift_ns)
{
	match->found(&(struct finding){ kind, tally->row, lease, match_length(match, tally->row),
					tally->leased_ns, tally->ready_ns, shift_ns }, match->arg);
}

static void judge_times(struct match *match, const struct tally *tally)
{
	int64_t excess = tally->leased_ns - match_length(match, tally->row);
	int64_t at_start = shift(match, tally->row->start_ns, tally->first->start_ns);
	int64_t at_end = shift(match, tally->row->end_ns, tally->last->end_ns);
	int64_t worst = llabs(at_start) >= llabs(at_end) ? at_start : at_end;

	if (excess > match->tolerance_ns ||
	    (excess < -match->tolerance_ns && excess + tally->paused_ns < -match->tolerance_ns))
		report(match, tally, OTHER_DURATION, tally->last, 0);
	else if (llabs(worst) > match->tolerance_ns + CLOCKS_APART_NS)
		report(match, tally, OTHER_TIME, tally->last, worst);
}

static void judge(struct match *match, const struct tally *tally)
{
	const struct span *last = tally->last;
	/* The ledger knows an open lease only up to its last snapshot. */
	bool known = last && last->running && last->end_ns >= match->from_ns;
	struct span *row = tally->row;

	if (row->running)
		row->end_ns = max64(row->start_ns, known ? last->end_ns : match->now_ns);
	if (!last) {
		report_alone(match, row, NULL);
		return;
	}

	if (tally->other_profile)
		report(match, tally, OTHER_PROFILE, tally->other_profile, 0);
	if (tally->other_tenant)
		report(match, tally, OTHER_TENANT, tally->other_tenant, 0);
	judge_times(match, tally);
	if (tally->leased_ns - tally->ready_ns >
	    match->tolerance_ns + (tally->ready_ns ? CARVING_NS : 0))
		report(match, tally, NOT_READY, last, 0);
}

/* Whether @lease is past @row: on a later slice, or closer to the slice's next row. */
static bool belongs_later(const struct match *match, const struct span *row,
			  const struct span *lease)
{
	const struct span *next = row + 1;
	int order = compare_slices(lease, row);

	if (order)
		return order > 0;
	if (lease->start_ns - row->end_ns > match->tolerance_ns)
		return true;
	return next < match->rows.items + match->rows.count && !compare_slices(next, row) &&
	       overlap(next, lease) > overlap(row, lease);
}

void match_run(struct match *match)
{
	size_t next = 0;

	sort_spans(match->leases.items, match->leases.count, 0);
	for (size_t i = 0; i < match->rows.count; i++) {
		struct tally tally = { .row = &match->rows.items[i] };

		for (; next < match->leases.count; next++) {
			const struct span *lease = &match->leases.items[next];

			if (belongs_later(match, tally.row, lease))
				break;
			if (compare_slices(lease, tally.row) ||
			    overlap(lease, tally.row) < -match->tolerance_ns)
				report_alone(match, NULL, lease);
			else
				add_lease(match, &tally, lease);
		}
		judge(match, &tally);
	}
	for (; next < match->leases.count; next++)
		report_alone(match, NULL, &match->leases.items[next]);
}
