/* SPDX-License-Identifier: MIT */
/*
 * Shares out ranges of addresses, in a time that does not depend on how many are in use. It keeps
 * nothing in the memory itself. The caller does the locking.
 */
#pragma once

#include <sys/queue.h>

#include "lib/util.h"

#define HEAP_UNIT	512UL
#define HEAP_BINS	4096

/* A part of a range, used or free. No two free ones are neighbours. */
struct span {
	uint64_t address, size;
	struct heap *heap;
	/* As given for the range. */
	void *owner;
	struct span *before, *after;
	bool free;

	LIST_ENTRY(span) link;
};

/* Bin N has the free spans of N + 1 units, and the last also all that are larger. */
struct heap {
	LIST_HEAD(, span) bins[HEAP_BINS];
};

/* The range is whole pages. Returns its first span, which lasts until heap_remove(), or NULL. */
struct span *heap_add(struct heap *heap, uint64_t address, uint64_t size, void *owner);
/* All of the range must be free. */
void heap_remove(struct span *first);
/* NULL if there is no room. What is a page or more starts on a page. */
struct span *heap_take(struct heap *heap, uint64_t size);
void heap_give_back(struct span *span);
