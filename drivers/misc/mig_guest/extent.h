/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_EXTENT_H
#define _MIG_GUEST_EXTENT_H

#include <uapi/linux/mig_channel.h>
#include <uapi/linux/mig_pci.h>

#include "channel.h"

/* Where an extent lies in the mapping of a channel's file: after the window's part. */
static inline loff_t mig_guest_extent_pos(struct mig_guest *guest, u32 extent)
{
	return guest->channel_size + ((loff_t)extent << MIG_EXTENT_SHIFT);
}

int mig_guest_extents_prepare(struct mig_guest *guest);
bool mig_guest_extents_owned(struct mig_guest_channel *channel, struct mig_extent_run run);
int mig_guest_extents_alloc(struct mig_guest_channel *channel, struct mig_extent_run *run);
int mig_guest_extents_release(struct mig_guest_channel *channel, struct mig_extent_run run);
void mig_guest_extents_release_all(struct mig_guest_channel *channel);

#endif /* _MIG_GUEST_EXTENT_H */
