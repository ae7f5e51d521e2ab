// SPDX-License-Identifier: MIT
/* Keeps this worker's addresses apart from those of the other workers of its guest process. */
#include <sys/mman.h>
#include <unistd.h>

#include "context.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/steer.h"
#include "zone.h"

#define SCRATCH		(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define LARGEST_GAP	(16UL << 40)
/* The driver's own addresses start here, and it has no use for a gap that is smaller. */
#define LOWEST_POOL	(4UL << 30)
#define SMALLEST_POOL	(2UL << 20)

static bool take(uint64_t address, uint64_t size)
{
	return mmap((void *)address, size, PROT_NONE, SCRATCH | MAP_FIXED_NOREPLACE, -1, 0) ==
	       (void *)address;
}

/* For a pool, the driver looks for the lowest addresses that are free. */
static void fill_gaps_between(uint64_t start, uint64_t end)
{
	uint64_t middle = (start + end) / 2 & -SMALLEST_POOL;

	/* This msync() only tells whether all of it is in use. */
	if (take(start, end - start) || middle == start ||
	    !msync((void *)start, end - start, MS_ASYNC))
		return;
	fill_gaps_between(start, middle);
	fill_gaps_between(middle, end);
}

/* It takes other addresses from mmap(), which gives the highest. */
static void fill_gaps_above(uint64_t top)
{
	for (uint64_t size = LARGEST_GAP; size >= (uint64_t)getpagesize();) {
		void *gap = mmap(NULL, size, PROT_NONE, SCRATCH, -1, 0);

		if (gap != MAP_FAILED && (uintptr_t)gap >= top)
			continue;
		if (gap != MAP_FAILED)
			munmap(gap, size);
		size /= 2;
	}
}

void zone_enter(void)
{
	uint32_t zone = *(volatile uint32_t *)&channel.window->wants_zone - 1;
	void *place = (void *)(WINDOWS_START + zone * WINDOWS_STEP);

	if (zone >= MAX_SLICES)
		return;
	if (place != channel.window && take((uintptr_t)place, channel.size) &&
	    mremap(channel.window, channel.size, channel.size, MREMAP_MAYMOVE | MREMAP_FIXED,
		   place) == place)
		channel.window = place;
	/* A context that is there already would go on giving out the addresses that it has. */
	context_cool_down();
	steer_stop();
	if (zone)
		fill_gaps_between(LOWEST_POOL, zone * POOLS_STEP);
	fill_gaps_above(MAPPINGS_START + (zone + 1) * MAPPINGS_STEP);
	channel.has_zone = true;
	channel.zone = (int)zone;
	channel.window->has_zone = 1;
	if (channel.movable)
		steer_start();
}
