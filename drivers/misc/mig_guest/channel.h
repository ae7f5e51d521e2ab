/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_CHANNEL_H
#define _MIG_GUEST_CHANNEL_H

#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "device.h"

/**
 * struct mig_guest_channel - a guest process's connection
 * @node: in the device's list, which is sorted by @index
 * @guest: the device
 * @file: that stands for it. Its mapping has the window's part, and the extents after that.
 * @index: its number
 * @owner: the process that opened it
 * @memory_mib: the device memory that it says it has, or -1 until it says
 * @wait: for @rung and @error
 * @rung: by the worker, since the last read
 * @error: why it has ended, or 0
 * @watch: reads the state now and then, while anyone is on @wait
 * @has_extents_file: whether MIG_CHANNEL_OPEN_EXTENTS has given one that is still open
 * @run_lock: guards its MIG_REG_RUN registers, and keeps its extents its own
 * @blanks: the pages that stand in for its memory once the device is gone
 */
struct mig_guest_channel {
	struct list_head node;
	struct mig_guest *guest;
	struct file *file;
	u32 index;
	struct pid *owner;
	int memory_mib;
	wait_queue_head_t wait;
	atomic_t rung;
	atomic_t error;
	struct delayed_work watch;
	atomic_t has_extents_file;
	struct mutex run_lock;	/* see above */
	struct xarray blanks;
};

struct mig_guest_channel *mig_guest_channel_open(struct mig_guest *guest, struct file *file);
void mig_guest_channel_close(struct mig_guest_channel *channel);
int mig_guest_channel_ring(struct mig_guest_channel *channel);
int mig_guest_channel_check(struct mig_guest_channel *channel);
void mig_guest_channel_watch(struct mig_guest_channel *channel);

bool mig_guest_channels_draining(struct mig_guest *guest);
void mig_guest_channels_reset(struct mig_guest *guest);
void mig_guest_channels_end(struct mig_guest *guest);
ssize_t mig_guest_channels_show(struct mig_guest *guest, char *buf);

#endif /* _MIG_GUEST_CHANNEL_H */
