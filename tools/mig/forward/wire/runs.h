/* SPDX-License-Identifier: MIT */
/* What both ends do with the runs of extents that make up a slab. */
#pragma once

#include "extents.h"

/* Maps them side by side, in place of whatever is at @address. Returns 0 or -errno. */
int runs_map(const struct extents *extents, uint64_t address, const struct mig_extent_run *runs,
	     size_t nr_runs);
void runs_release(const struct extents *extents, struct mig_extent_run *runs, size_t nr_runs);
