/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_CHANNEL_H
#define _MIG_CHANNEL_H

#include <linux/mutex.h>
#include <linux/wait.h>

#include "irq.h"

/**
 * struct mig_channel - one guest process's connection
 * @wait: for @rung and @ended, which may also be read without the set's lock
 * @worker: from attach to release
 * @generation: names that worker
 * @opened: by the guest, and not yet closed
 * @has_file: the worker's descriptor, or a mapping of it, exists
 * @ended: hung up; it is free again once the guest, worker and file have let go
 * @rung: the doorbell, until the worker reads it
 */
struct mig_channel {
	wait_queue_head_t wait;
	struct pid *worker;
	u64 generation;
	bool opened;
	bool has_file;
	bool ended;
	bool rung;
};

/**
 * struct mig_channels - the channels of a lease, and what they share
 * @lock: guards the members from @status on, and each channel
 * @irqs: has its own lock
 * @window: split evenly among the channels
 * @count: of channels
 * @size: of each one's part of the window
 * @channel: the array
 * @lease: the lease's id
 * @status: the MIG_STATUS_ register
 * @warm_up: channel 0 should get a worker before the guest opens it
 * @hinted: a notification has gone out since the last dump
 */
struct mig_channels {
	struct mutex lock; /* see above */
	struct mig_irqs irqs;
	struct file *window;
	u32 count;
	u32 size;
	struct mig_channel *channel;
	u64 lease;

	u32 status;
	bool warm_up;
	bool hinted;
};

int mig_channels_init(struct mig_channels *set, u32 count, u32 size);
void mig_channels_destroy(struct mig_channels *set);

/* These need set->lock. */
void mig_channels_hint(struct mig_channels *set);
void mig_channels_set_status(struct mig_channels *set, u32 status);
void mig_channels_reset(struct mig_channels *set);
u32 mig_channel_state(const struct mig_channels *set, u32 index);
void mig_channel_open(struct mig_channels *set, u32 index);
void mig_channel_close(struct mig_channels *set, u32 index);
void mig_channel_ring(struct mig_channels *set, u32 index);
bool mig_channel_wants_worker(const struct mig_channels *set, u32 index);
void mig_channel_attach(struct mig_channels *set, u32 index);
void mig_channel_drop_file(struct mig_channels *set, u32 index);
void mig_channel_drop_worker(struct mig_channels *set, u32 index);

#endif /* _MIG_CHANNEL_H */
