// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "moves.h"

void move_trim(struct move *move)
{
	struct span *span = &move->span;

	span->start_ns = max64(span->start_ns, min64(move->from_ns, span->end_ns));
	if (move->saved_ns)
		span->end_ns = min64(span->end_ns, max64(move->saved_ns, span->start_ns));
}

void moves_add(struct moves *moves, const struct move *move)
{
	if (moves->count == moves->room) {
		moves->room = 2 * moves->room + 64;
		moves->items = xreallocarray(moves->items, moves->room, sizeof(*move));
	}
	moves->items[moves->count++] = *move;
}

/* A move begins with its name. */
static int compare_names(const void *left, const void *right)
{
	const struct lease_name *a = left, *b = right;

	return memcmp(a->epoch, b->epoch, sizeof(a->epoch)) ?:
	       (a->lease > b->lease) - (a->lease < b->lease);
}

static int compare_starts(const void *left, const void *right)
{
	const struct span *a = &(*(struct move *const *)left)->span;
	const struct span *b = &(*(struct move *const *)right)->span;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void place_beside(const struct match *match, struct move *move, const struct move *other)
{
	if (move->placed || !other->placed || !match_has_row(match, other->span.slice, &move->span))
		return;
	uuid_copy(move->span.slice, other->span.slice);
	move->placed = true;
}

void moves_follow(struct moves *moves, struct match *match)
{
	struct move **by_start;

	if (!moves->count)
		return;
	by_start = xcalloc(moves->count, sizeof(void *));
	qsort(moves->items, moves->count, sizeof(*moves->items), compare_names);
	for (size_t i = 0; i < moves->count; i++) {
		struct move *move = &moves->items[i];
		struct move *source = bsearch(&move->from, moves->items, moves->count,
					      sizeof(*move), compare_names);

		/* If the source ran on, this is a copy, and a VM of its own. */
		move->source = source && source->saved_ns == move->from_ns ? source : NULL;
		move->placed = match_has_row(match, move->span.slice, &move->span);
		by_start[i] = move;
	}
	qsort(by_start, moves->count, sizeof(void *), compare_starts);

	for (size_t i = 0; i < moves->count; i++)
		if (by_start[i]->source)
			place_beside(match, by_start[i], by_start[i]->source);
	for (size_t i = moves->count; i--;)
		if (by_start[i]->source)
			place_beside(match, by_start[i]->source, by_start[i]);
	for (size_t i = 0; i < moves->count; i++)
		spans_add(&match->leases, &moves->items[i].span);
	free(by_start);
	free(moves->items);
	*moves = (struct moves){};
}
