/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_EXTENT_H
#define _MIG_EXTENT_H

#include <linux/types.h>
#include <uapi/linux/mig_channel.h>

/* The two ends of a channel. Each has an extent until it releases it. */
enum mig_end {
	MIG_END_GUEST = 0x100,
	MIG_END_WORKER = 0x200,
};

/**
 * struct mig_extents - who has each extent of a lease's pinned memory
 * @table: a channel's number and its ends that have the extent, or one of extent.c's states
 * @count: of extents
 * @nr_free: how many can be allocated
 * @nr_stale: how many wait to be emptied
 *
 * The caller serialises all but mig_extents_have() and mig_extents_owner(), whose
 * answers are then only as lasting as the caller can make them.
 */
struct mig_extents {
	u16 *table;
	u32 count;
	u32 nr_free;
	u32 nr_stale;
};

int mig_extents_init(struct mig_extents *extents, u32 count);
void mig_extents_destroy(struct mig_extents *extents);

/* A run may lie anywhere, even outside the table. */
struct mig_extent_run mig_extents_alloc(struct mig_extents *extents, u32 channel, u32 count);
bool mig_extents_have(const struct mig_extents *extents, u32 channel, enum mig_end end,
		      struct mig_extent_run run);
int mig_extents_hold(struct mig_extents *extents, u32 channel, struct mig_extent_run run);
void mig_extents_release(struct mig_extents *extents, u32 channel, enum mig_end end,
			 struct mig_extent_run run);
void mig_extents_release_all(struct mig_extents *extents, u32 channel, enum mig_end end);

u32 mig_extents_owner(const struct mig_extents *extents, u32 index, u32 *channel);
bool mig_extents_restore(struct mig_extents *extents, u32 channel, u32 ends,
			 struct mig_extent_run run);

void mig_extents_distrust_free(struct mig_extents *extents);
struct mig_extent_run mig_extents_begin_emptying(struct mig_extents *extents, u32 from);
void mig_extents_end_emptying(struct mig_extents *extents, struct mig_extent_run run);

#endif /* _MIG_EXTENT_H */
