// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "heap.h"

#define PAGE 4096UL

static size_t bin_of(uint64_t size)
{
	return MIN(size / HEAP_UNIT, HEAP_BINS) - 1;
}

static void enter(struct span *span)
{
	span->free = true;
	LIST_INSERT_HEAD(&span->heap->bins[bin_of(span->size)], span, link);
}

static void leave(struct span *span)
{
	span->free = false;
	LIST_REMOVE(span, link);
}

struct span *heap_add(struct heap *heap, uint64_t address, uint64_t size, void *owner)
{
	struct span *span = malloc(sizeof(*span));

	if (span) {
		*span = (struct span){ address, size, heap, owner };
		enter(span);
	}
	return span;
}

void heap_remove(struct span *first)
{
	leave(first);
	free(first);
}

/* Cuts a span that is in no bin after @size bytes. Returns the rest, or NULL. */
static struct span *split(struct span *span, uint64_t size)
{
	struct span *rest = malloc(sizeof(*rest));

	if (!rest)
		return NULL;
	*rest = (struct span){
		span->address + size, span->size - size, span->heap, span->owner, span, span->after,
	};
	if (rest->after)
		rest->after->before = rest;
	span->after = rest;
	span->size = size;
	return rest;
}

/* Joins a span and the next. Neither is in a bin. */
static void join(struct span *span)
{
	struct span *next = span->after;

	span->size += next->size;
	span->after = next->after;
	if (span->after)
		span->after->before = span;
	free(next);
}

static struct span *carve(struct span *span, uint64_t gap, uint64_t size)
{
	struct span *taken, *rest;

	leave(span);
	taken = gap ? split(span, gap) : span;
	if (taken != span)
		enter(span);
	/* Without memory for a span, the caller gets more than it asked for. */
	rest = taken && taken->size > size ? split(taken, size) : NULL;
	if (rest)
		enter(rest);
	return taken;
}

struct span *heap_take(struct heap *heap, uint64_t size)
{
	uint64_t alignment = size < PAGE ? HEAP_UNIT : PAGE;
	struct span *span;

	if (!size || size > INT64_MAX)
		return NULL;
	size = roundup(size, alignment);
	for (size_t bin = bin_of(size); bin < HEAP_BINS; bin++) {
		LIST_FOREACH(span, &heap->bins[bin], link) {
			uint64_t gap = -span->address % alignment;

			if (gap + size <= span->size)
				return carve(span, gap, size);
			/* Only the last bin has spans of several sizes, and those are few. */
			if (bin < HEAP_BINS - 1)
				break;
		}
	}
	return NULL;
}

void heap_give_back(struct span *span)
{
	if (span->after && span->after->free) {
		leave(span->after);
		join(span);
	}
	if (span->before && span->before->free) {
		span = span->before;
		leave(span);
		join(span);
	}
	enter(span);
}
