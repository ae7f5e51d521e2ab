// SPDX-License-Identifier: MIT
/* Keeps this worker's addresses apart from those of the other workers of its guest process. */
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "forward/worker/core/channel.h"
#include "zone.h"

#define SCRATCH		(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define LARGEST_GAP	(16UL << 40)

/* The driver takes its addresses from mmap(), which gives the highest that are free. */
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
	if (place != channel.window &&
	    mmap(place, channel.size, PROT_NONE, SCRATCH | MAP_FIXED_NOREPLACE, -1, 0) == place &&
	    mremap(channel.window, channel.size, channel.size, MREMAP_MAYMOVE | MREMAP_FIXED,
		   place) == place)
		channel.window = place;
	fill_gaps_above(MAPPINGS_START + (zone + 1) * MAPPINGS_STEP);
	channel.has_zone = true;
	channel.zone = (int)zone;
	channel.window->has_zone = 1;
}
