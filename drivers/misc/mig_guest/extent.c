// SPDX-License-Identifier: GPL-2.0
/*
 * Which channel has which extent.
 *
 * The host chooses extents, but does not see all that uses one here: I/O can hold its pages after
 * its release, and a VM that was restored from a snapshot has processes that the host never knew.
 * So the guest keeps a table too, and gives a process only what both take for free.
 */
#include <linux/bitmap.h>
#include <linux/io.h>
#include <linux/mm.h>

#include "extent.h"

/* The entries of mig_guest.owners. */
#define FREE		0
#define DIRTY		1	/* released, but may have been written since the host emptied it */
#define OWNER(channel)	(2 + (channel)->index)

int mig_guest_extents_prepare(struct mig_guest *guest)
{
	int ret = 0;

	mutex_lock(&guest->owners_lock);
	if (!guest->owners)
		guest->owners = kvcalloc(guest->nr_extents, sizeof(*guest->owners), GFP_KERNEL);
	if (!guest->owners)
		ret = -ENOMEM;
	mutex_unlock(&guest->owners_lock);
	return ret;
}

static bool all_are(struct mig_guest *guest, struct mig_extent_run run, u16 owner)
{
	u32 i;

	lockdep_assert_held(&guest->owners_lock);

	if ((u64)run.first + run.count > guest->nr_extents)
		return false;
	for (i = 0; i < run.count; i++)
		if (guest->owners[run.first + i] != owner)
			return false;
	return true;
}

bool mig_guest_extents_owned(struct mig_guest_channel *channel, struct mig_extent_run run)
{
	return all_are(channel->guest, run, OWNER(channel));
}

static void __iomem *run_reg(struct mig_guest_channel *channel, u32 reg)
{
	lockdep_assert_held(&channel->guest->lock);
	lockdep_assert_held(&channel->run_lock);

	return channel->guest->regs + MIG_REG_RUN(channel->index) + reg;
}

static struct mig_extent_run host_alloc(struct mig_guest_channel *channel, u32 count)
{
	struct mig_extent_run run;

	writel(count, run_reg(channel, MIG_RUN_COUNT));
	writel(MIG_RUN_ALLOC, run_reg(channel, MIG_RUN_COMMAND));
	run.first = readl(run_reg(channel, MIG_RUN_FIRST));
	run.count = readl(run_reg(channel, MIG_RUN_COUNT));
	if (run.count > count || (u64)run.first + run.count > channel->guest->nr_extents)
		run.count = 0;
	return run;
}

static void host_release(struct mig_guest_channel *channel, u32 first, u32 count)
{
	writel(first, run_reg(channel, MIG_RUN_FIRST));
	writel(count, run_reg(channel, MIG_RUN_COUNT));
	writel(MIG_RUN_RELEASE, run_reg(channel, MIG_RUN_COMMAND));
}

/* Those between @first and @end whose bits in @map are set. */
static void host_release_set(struct mig_guest_channel *channel, const unsigned long *map,
			     unsigned int first, unsigned int end)
{
	unsigned int stop;

	for_each_set_bitrange_from(first, stop, map, end)
		host_release(channel, first, stop - first);
}

/*
 * Makes a run that the host has offered the channel's, if all of it is clean. If not, marks in
 * @in_use those that something still uses, and in @to_empty the rest.
 */
static bool accept(struct mig_guest_channel *channel, struct mig_extent_run run,
		   unsigned long *in_use, unsigned long *to_empty)
{
	struct mig_guest *guest = channel->guest;
	bool clean;
	u32 i;

	mutex_lock(&guest->owners_lock);
	clean = all_are(guest, run, FREE);
	for (i = run.first; i < run.first + run.count; i++) {
		if (guest->owners[i] == DIRTY && !mig_guest_pages_busy(&guest->pages, i))
			guest->owners[i] = FREE;
		if (clean)
			guest->owners[i] = OWNER(channel);
		else
			__set_bit(i, guest->owners[i] == FREE ? to_empty : in_use);
	}
	mutex_unlock(&guest->owners_lock);
	return clean;
}

/* A process that has exited keeps its extents until its worker has gone, which may be by now. */
static int why_none(struct mig_guest *guest)
{
	return mig_guest_channels_draining(guest) || readl(guest->regs + MIG_REG_FREE_EXTENTS) ?
	       -EAGAIN : -ENOSPC;
}

/* Extents that are in use are kept until the end, so that the host offers others. */
static int alloc_locked(struct mig_guest_channel *channel, struct mig_extent_run *run)
{
	u32 total = channel->guest->nr_extents, wanted = run->count;
	unsigned long *in_use = bitmap_zalloc(total, GFP_KERNEL);
	unsigned long *to_empty = bitmap_zalloc(total, GFP_KERNEL);
	int ret = in_use && to_empty ? 0 : -ENOMEM;

	while (!ret) {
		*run = host_alloc(channel, wanted);
		ret = mig_guest_channel_check(channel) ?: run->count ? 0 : why_none(channel->guest);
		if (ret || accept(channel, *run, in_use, to_empty))
			break;
		host_release_set(channel, to_empty, run->first, run->first + run->count);
		bitmap_clear(to_empty, run->first, run->count);
	}
	if (in_use)
		host_release_set(channel, in_use, 0, total);
	bitmap_free(to_empty);
	bitmap_free(in_use);
	return ret;
}

int mig_guest_extents_alloc(struct mig_guest_channel *channel, struct mig_extent_run *run)
{
	struct mig_guest *guest = channel->guest;
	int ret;

	down_read(&guest->lock);
	mutex_lock(&channel->run_lock);
	ret = atomic_read(&channel->error) ?: alloc_locked(channel, run);
	mutex_unlock(&channel->run_lock);
	up_read(&guest->lock);
	if (!ret)
		mig_guest_pages_add(&guest->pages, *run);
	return ret;
}

/* Takes the extents from the process, and then tells the host. */
static int release_locked(struct mig_guest_channel *channel, struct mig_extent_run run)
{
	struct mig_guest *guest = channel->guest;
	bool ended = mig_guest_channel_check(channel);
	u32 i;

	mutex_lock(&guest->owners_lock);
	if (!mig_guest_extents_owned(channel, run)) {
		mutex_unlock(&guest->owners_lock);
		return -EACCES;
	}
	unmap_mapping_range(channel->file->f_mapping, mig_guest_extent_pos(guest, run.first),
			    (loff_t)run.count << MIG_EXTENT_SHIFT, 1);
	for (i = run.first; i < run.first + run.count; i++)
		guest->owners[i] = ended || mig_guest_pages_busy(&guest->pages, i) ? DIRTY : FREE;
	mutex_unlock(&guest->owners_lock);
	if (!guest->gone)
		host_release(channel, run.first, run.count);
	return 0;
}

int mig_guest_extents_release(struct mig_guest_channel *channel, struct mig_extent_run run)
{
	int ret;

	down_read(&channel->guest->lock);
	mutex_lock(&channel->run_lock);
	ret = release_locked(channel, run);
	mutex_unlock(&channel->run_lock);
	up_read(&channel->guest->lock);
	return ret;
}

/* Returns the channel's first run from @first on, which is empty if there is none. */
static struct mig_extent_run next_run(struct mig_guest_channel *channel, u32 first)
{
	struct mig_guest *guest = channel->guest;
	u32 end;

	mutex_lock(&guest->owners_lock);
	while (first < guest->nr_extents && guest->owners[first] != OWNER(channel))
		first++;
	for (end = first; end < guest->nr_extents && guest->owners[end] == OWNER(channel); end++)
		;
	mutex_unlock(&guest->owners_lock);
	return (struct mig_extent_run){ first, end - first };
}

void mig_guest_extents_release_all(struct mig_guest_channel *channel)
{
	struct mig_extent_run run;

	for (run = next_run(channel, 0); run.count; run = next_run(channel, run.first + run.count))
		mig_guest_extents_release(channel, run);
}
