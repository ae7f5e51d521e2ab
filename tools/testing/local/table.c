// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mig_pci.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "table.h"

static struct extent {
	/* For each end, the channel that has it, or 0. */
	uint64_t held_by[2];
	/* Its guest has gone, and the worker is about to. */
	bool draining;
} *table;
static uint32_t nr_extents;
static int memory;

int table_create(uint32_t count)
{
	nr_extents = count;
	table = xcalloc(count, sizeof(*table));
	memory = memfd_create("mig-extents", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (memory < 0 || ftruncate(memory, (off_t)(count * MIG_EXTENT_SIZE)) ||
	    fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
		err(EXIT_FAILURE, "cannot make the extents");
	return memory;
}

static bool is_free(uint32_t i)
{
	return !table[i].held_by[GUEST] && !table[i].held_by[WORKER];
}

uint32_t table_count_free(void)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < nr_extents; i++)
		count += is_free(i);
	return count;
}

static int allocate(uint64_t channel, struct mig_extent_run *run)
{
	struct mig_extent_run best = {};
	bool draining = false;

	for (uint32_t i = 0, length = 0; i < nr_extents && best.count < run->count; i++) {
		length = is_free(i) ? length + 1 : 0;
		draining |= table[i].draining;
		if (length > best.count)
			best = (struct mig_extent_run){ i + 1 - length, length };
	}
	if (!best.count)
		return draining ? -EAGAIN : -ENOSPC;
	for (uint32_t i = 0; i < best.count; i++)
		table[best.first + i].held_by[GUEST] = channel;
	*run = best;
	return 0;
}

static bool has_all(uint64_t channel, enum end end, const struct mig_extent_run *run)
{
	if (run->first > nr_extents || run->count > nr_extents - run->first)
		return false;
	for (uint32_t i = 0; i < run->count; i++) {
		if (table[run->first + i].held_by[end] != channel)
			return false;
	}
	return true;
}

static int hold(uint64_t channel, const struct mig_extent_run *run)
{
	if (!has_all(channel, GUEST, run))
		return -EACCES;
	for (uint32_t i = 0; i < run->count; i++) {
		if (table[run->first + i].held_by[WORKER])
			return -EEXIST;
	}
	for (uint32_t i = 0; i < run->count; i++)
		table[run->first + i].held_by[WORKER] = channel;
	return 0;
}

static void release(uint32_t i, enum end end)
{
	table[i].held_by[end] = 0;
	if (!is_free(i))
		return;
	table[i].draining = false;
	if (fallocate(memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		      (off_t)(i * MIG_EXTENT_SIZE), MIG_EXTENT_SIZE))
		err(EXIT_FAILURE, "cannot empty an extent");
}

int table_ioctl(uint64_t channel, enum end end, uint32_t request, struct mig_extent_run *run)
{
	if (!run->count)
		return -EINVAL;
	if (request == MIG_EXTENTS_ALLOC && end == GUEST)
		return allocate(channel, run);
	if (request == MIG_EXTENTS_HOLD && end == WORKER)
		return hold(channel, run);
	if (request != MIG_EXTENTS_RELEASE)
		return -ENOTTY;
	if (!has_all(channel, end, run))
		return -EACCES;
	for (uint32_t i = 0; i < run->count; i++)
		release(run->first + i, end);
	return 0;
}

void table_close(uint64_t channel, enum end end)
{
	for (uint32_t i = 0; i < nr_extents; i++) {
		if (end == GUEST && table[i].held_by[WORKER] == channel)
			table[i].draining = true;
		if (table[i].held_by[end] == channel)
			release(i, end);
	}
}
