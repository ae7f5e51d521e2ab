// SPDX-License-Identifier: GPL-2.0
/*
 * The table of extents: free -> a channel's -> stale -> being emptied -> free.
 * Both the guest and the worker choose the runs that are asked about here.
 */
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <uapi/linux/mig_mdev.h>

#include "extent.h"

#define CHANNEL_MASK	0xff
#define EITHER_END	(MIG_END_GUEST | MIG_END_WORKER)
#define FREE		0
#define STALE		0x400
#define EMPTYING	0x800

static_assert(MIG_MDEV_MAX_CHANNELS - 1 <= CHANNEL_MASK);

int mig_extents_init(struct mig_extents *extents, u32 count)
{
	*extents = (struct mig_extents){ .count = count, .nr_free = count };
	extents->table = kvcalloc(count, sizeof(*extents->table), GFP_KERNEL_ACCOUNT);
	return extents->table ? 0 : -ENOMEM;
}

void mig_extents_destroy(struct mig_extents *extents)
{
	kvfree(extents->table);
}

static u16 get(const struct mig_extents *extents, u32 index)
{
	return READ_ONCE(extents->table[array_index_nospec(index, extents->count)]);
}

static void set(struct mig_extents *extents, u32 index, u16 entry)
{
	u16 old = get(extents, index);

	extents->nr_free += (entry == FREE) - (old == FREE);
	extents->nr_stale += (entry == STALE) - (old == STALE);
	WRITE_ONCE(extents->table[array_index_nospec(index, extents->count)], entry);
}

static void set_run(struct mig_extents *extents, struct mig_extent_run run, u16 entry)
{
	while (run.count--)
		set(extents, run.first++, entry);
}

/* The first run of @entry from @from on, but no longer than @most. It is empty if there is none. */
static struct mig_extent_run find(const struct mig_extents *extents, u32 from, u16 entry, u32 most)
{
	struct mig_extent_run run = { .first = from };

	while (run.first < extents->count && get(extents, run.first) != entry)
		run.first++;
	while (run.count < most && run.first + run.count < extents->count &&
	       get(extents, run.first + run.count) == entry)
		run.count++;
	return run;
}

/* Gives the guest the first free run of @count extents, or else the longest. */
struct mig_extent_run mig_extents_alloc(struct mig_extents *extents, u32 channel, u32 count)
{
	struct mig_extent_run best = {}, run = {};

	count = min(count, extents->nr_free);
	do {
		run = find(extents, run.first + run.count, FREE, count);
		if (run.count > best.count)
			best = run;
	} while (run.count && best.count < count);
	set_run(extents, best, channel | MIG_END_GUEST);
	return best;
}

static bool has(const struct mig_extents *extents, u32 index, u32 channel, enum mig_end end)
{
	return (get(extents, index) & (CHANNEL_MASK | end)) == (channel | end);
}

/* Whether that end of @channel has all of @run, which is not empty. */
bool mig_extents_have(const struct mig_extents *extents, u32 channel, enum mig_end end,
		      struct mig_extent_run run)
{
	if (!run.count || run.first >= extents->count || run.count > extents->count - run.first)
		return false;
	while (run.count--)
		if (!has(extents, run.first++, channel, end))
			return false;
	return true;
}

/* Gives the worker all of @run, or none of it. */
int mig_extents_hold(struct mig_extents *extents, u32 channel, struct mig_extent_run run)
{
	u32 i;

	if (!mig_extents_have(extents, channel, MIG_END_GUEST, run))
		return -EACCES;
	for (i = 0; i < run.count; i++)
		if (has(extents, run.first + i, channel, MIG_END_WORKER))
			return -EEXIST;
	set_run(extents, run, channel | EITHER_END);
	return 0;
}

/* Passes over the extents of @run that this end does not have. */
void mig_extents_release(struct mig_extents *extents, u32 channel, enum mig_end end,
			 struct mig_extent_run run)
{
	u32 i;

	for (i = run.first; i < extents->count && i - run.first < run.count; i++) {
		u16 rest = get(extents, i) & ~end;

		if (has(extents, i, channel, end))
			set(extents, i, rest & EITHER_END ? rest : STALE);
	}
}

void mig_extents_release_all(struct mig_extents *extents, u32 channel, enum mig_end end)
{
	mig_extents_release(extents, channel, end, (struct mig_extent_run){ 0, extents->count });
}

/* The ends that have an extent of the table, if any, and their channel. */
u32 mig_extents_owner(const struct mig_extents *extents, u32 index, u32 *channel)
{
	u16 entry = get(extents, index);

	*channel = entry & CHANNEL_MASK;
	return entry & EITHER_END;
}

/* Gives @run to those ends of @channel, if all of it is free. */
bool mig_extents_restore(struct mig_extents *extents, u32 channel, u32 ends,
			 struct mig_extent_run run)
{
	struct mig_extent_run found = find(extents, run.first, FREE, run.count);

	if (found.first != run.first || found.count != run.count)
		return false;
	set_run(extents, run, channel | ends);
	return true;
}

/* Nothing stops a guest's kernel from writing to a free extent. */
void mig_extents_distrust_free(struct mig_extents *extents)
{
	u32 i;

	for (i = 0; i < extents->count; i++)
		if (get(extents, i) == FREE)
			set(extents, i, STALE);
}

/* Hands the next stale run to the caller alone, who may then drop its lock to empty it. */
struct mig_extent_run mig_extents_begin_emptying(struct mig_extents *extents, u32 from)
{
	struct mig_extent_run run = {};

	if (extents->nr_stale)
		run = find(extents, from, STALE, extents->nr_stale);
	set_run(extents, run, EMPTYING);
	return run;
}

void mig_extents_end_emptying(struct mig_extents *extents, struct mig_extent_run run)
{
	set_run(extents, run, FREE);
}
