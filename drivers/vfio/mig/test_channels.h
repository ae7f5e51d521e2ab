/* SPDX-License-Identifier: GPL-2.0 */
/* A lease's channels on real tables and interrupts, with memory and netlink faked. */
#ifndef _MIG_TEST_CHANNELS_H
#define _MIG_TEST_CHANNELS_H

#include "test.h"

#include <linux/sizes.h>

#include "compat.h"

#include "channel.c"
#include "extent.c"
#include "irq.c"

#define TEST_CHANNELS	4
#define TEST_EXTENTS	6

static struct mig_channels *tested;
static u64 emptied_window, emptied_pinned;

struct file *mig_window_create(u64 size)
{
	return shmem_file_setup("test", size, MIG_SHMEM_NORESERVE);
}

struct file *mig_window_create_huge(u64 size, int node)
{
	return mig_window_create(size);
}

bool mig_window_is_empty(struct file *window)
{
	return true;
}

void mig_window_empty(struct file *window, u64 pos, u64 size)
{
	lockdep_assert_not_held(&tested->lock);

	if (window == tested->window)
		emptied_window += size;
	else
		emptied_pinned += size;
}

void mig_notify_channels(u64 lease)
{
}

/* The caller owes mig_channels_destroy(). */
static void make_channels(struct kunit *test, struct mig_channels *set)
{
	const struct mig_geometry geometry = { TEST_CHANNELS, SZ_1M, TEST_EXTENTS, NUMA_NO_NODE };

	KUNIT_ASSERT_EQ(test, mig_channels_init(set, &geometry), 0);
	set->status = MIG_STATUS_READY;
	tested = set;
	emptied_window = 0;
	emptied_pinned = 0;
}

#endif /* _MIG_TEST_CHANNELS_H */
