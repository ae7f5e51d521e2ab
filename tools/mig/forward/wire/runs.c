// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/mman.h>

#include "runs.h"

int runs_map(const struct extents *extents, uint64_t address, const struct mig_extent_run *runs,
	     size_t nr_runs)
{
	for (const struct mig_extent_run *run = runs; run < runs + nr_runs; run++) {
		size_t size = run->count * MIG_EXTENT_SIZE;

		if (mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			 extents->fd, (off_t)(run->first * MIG_EXTENT_SIZE)) == MAP_FAILED)
			return -errno;
		address += size;
	}
	return 0;
}

void runs_release(const struct extents *extents, struct mig_extent_run *runs, size_t nr_runs)
{
	while (nr_runs)
		extents_ask(extents, MIG_EXTENTS_RELEASE, &runs[--nr_runs]);
}
