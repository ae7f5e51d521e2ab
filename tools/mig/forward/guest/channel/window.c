// SPDX-License-Identifier: MIT
/* Shares out the window: its reply slots, its staging buffers, and after those pinned memory. */
#include <sys/param.h>

#include "lib/guard.h"
#include "window.h"

#define NR_STAGING_PAIRS	3
/* Large enough to hide a round trip, and small enough to stay in the cache. */
#define MAX_STAGING_SIZE	(256UL << 10)
#define HEAP_ALIGNMENT		4096UL
/*
 * Large buffers from malloc() start 16 bytes into a page. AMD's Zen copies six times slower when
 * the destination's offset in its page is just past the source's, so these start half a page in.
 */
#define STAGING_OFFSET		(PROTO_DATA_OFFSET + HEAP_ALIGNMENT / 2)

/* Each bit is set while its slot, or its pair of buffers, is free. */
static struct { uint64_t slots, pairs; } unused[MAX_SLICES] = {
	[0 ... MAX_SLICES - 1] = { ~0ULL, BIT(NR_STAGING_PAIRS) - 1 },
};

#define free_slots (unused[current_device].slots)
#define free_pairs (unused[current_device].pairs)
/* Guards those two. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;

static int take(uint64_t *free, bool wait)
{
	guard_mutex(&lock);
	int cancel, index;

	while (!*free && wait) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
		pthread_cond_wait(&freed, &lock);
		pthread_setcancelstate(cancel, NULL);
	}
	index = __builtin_ffsll((long long)*free) - 1;
	*free &= *free - 1;
	return index;
}

static void give_back(uint64_t *free, unsigned int index)
{
	guard_mutex(&lock);
	*free |= 1ULL << index;
	pthread_cond_broadcast(&freed);
}

uint8_t slot_get(void)
{
	return take(&free_slots, true);
}

void slot_put(uint8_t slot)
{
	give_back(&free_slots, slot);
}

size_t staging_size(void)
{
	size_t share = (channel.size - PROTO_DATA_OFFSET) / 4 / NR_STAGING_PAIRS;

	return MIN(share & ~(HEAP_ALIGNMENT - 1), MAX_STAGING_SIZE);
}

char *staging_get(bool wait)
{
	int index = take(&free_pairs, wait);

	return index < 0 ? NULL :
	       (char *)channel.window + STAGING_OFFSET + staging_size() * 2 * index;
}

static unsigned int index_of(const char *pair)
{
	return (window_offset(pair) - STAGING_OFFSET) / staging_size() / 2;
}

char *staging_get_next(char *pair)
{
	guard_mutex(&lock);
	uint64_t next = 2ULL << index_of(pair);

	if (!(free_pairs & next) || free_pairs == next)
		return NULL;
	free_pairs &= ~next;
	return pair + 2 * staging_size();
}

void staging_put(char *pair)
{
	if (pair)
		give_back(&free_pairs, index_of(pair));
}

uint64_t window_spare(uint64_t *size)
{
	uint64_t offset = roundup(STAGING_OFFSET + staging_size() * 2 * NR_STAGING_PAIRS,
				  HEAP_ALIGNMENT);

	*size = channel.at_workers_address ? channel.size - offset : 0;
	return (uintptr_t)channel.window + offset;
}
