/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_CHANNEL_H
#define _MIG_CHANNEL_H

#include <linux/mutex.h>
#include <linux/wait.h>

#include "extent.h"
#include "irq.h"
#include "parking.h"

/**
 * struct mig_channel - one guest process's connection
 * @wait: for @rung and @ended
 * @parking: what its worker has been told to do about a stopped VM
 * @worker: from attach to release
 * @generation: names that worker
 * @run: the guest's MIG_REG_RUN registers
 * @sweepers: threads that are emptying its part of the window
 * @stale: that part waits for one
 * @opened: by the guest, and not yet closed
 * @has_file: the worker's descriptor, or a mapping of it, exists
 * @has_extent_file: likewise its descriptor for the extents
 * @ended: hung up; it is free again once the guest, worker and file have let go
 * @rung: the doorbell, until the worker reads it; meaningless unless @opened
 *
 * The doorbell takes no lock: it sets and clears @rung, and reads @opened and @ended.
 */
struct mig_channel {
	wait_queue_head_t wait;
	struct mig_parking parking;
	struct pid *worker;
	u64 generation;
	struct mig_extent_run run;
	u32 sweepers;
	bool stale;
	bool opened;
	bool has_file;
	bool has_extent_file;
	bool ended;
	atomic_t rung;
};

/**
 * struct mig_geometry - the memory that a lease shares with its guest
 * @channels: how many
 * @channel_size: of each one's part of the window
 * @extents: how many, or 0
 * @node: where the extents should be, or NUMA_NO_NODE
 */
struct mig_geometry {
	u32 channels;
	u32 channel_size;
	u32 extents;
	int node;
};

/**
 * struct mig_channels - the channels of a lease, and what they share
 * @lock: guards the members from @status on, and each channel
 * @irqs: has its own lock
 * @window: split evenly among the channels
 * @pinned: the extents' memory, or NULL if there are none
 * @count: of channels
 * @size: of each one's part of the window
 * @channel: the array
 * @lease: the lease's id
 * @movable: its workers can be parked, saved and restored
 * @changed: for a save or restore, which waits on the channels and their workers
 * @extents: who has which
 * @status: the MIG_STATUS_ register
 * @warm_up: channel 0 should get a worker before the guest opens it
 * @hinted: a notification has gone out since the last dump
 * @stopped: the hypervisor has stopped the device
 * @used: the guest has opened a channel in this lease
 */
struct mig_channels {
	struct mutex lock; /* see above */
	struct mig_irqs irqs;
	struct file *window;
	struct file *pinned;
	u32 count;
	u32 size;
	struct mig_channel *channel;
	u64 lease;
	bool movable;
	wait_queue_head_t changed;

	struct mig_extents extents;
	u32 status;
	bool warm_up;
	bool hinted;
	bool stopped;
	bool used;
};

int mig_channels_init(struct mig_channels *set, const struct mig_geometry *geometry);
void mig_channels_destroy(struct mig_channels *set);

/* These need set->lock. */
void mig_channels_hint(struct mig_channels *set);
void mig_channels_set_status(struct mig_channels *set, u32 status);
u32 mig_channel_state(const struct mig_channels *set, u32 index);
u32 mig_channel_guest_state(const struct mig_channels *set, u32 index);
void mig_channel_open(struct mig_channels *set, u32 index);
bool mig_channel_wants_worker(const struct mig_channels *set, u32 index);
void mig_channel_attach(struct mig_channels *set, u32 index, struct pid *worker);
void mig_channel_drop_file(struct mig_channels *set, u32 index);
bool mig_channels_are_idle(const struct mig_channels *set);
void mig_channels_set_stopped(struct mig_channels *set, bool stopped);
void mig_channels_park(struct mig_channels *set);
bool mig_channel_reopen(struct mig_channels *set, u32 index, struct mig_extent_run run, bool ended);
void mig_channels_ring_all(struct mig_channels *set);

/* So do these, and they leave work for mig_channels_sweep(), as releasing extents does. */
void mig_channels_reset(struct mig_channels *set);
void mig_channel_close(struct mig_channels *set, u32 index);
void mig_channel_drop_worker(struct mig_channels *set, u32 index);

/* It can take a second, so call it with none of our locks held. */
void mig_channels_sweep(struct mig_channels *set);

/* The doorbell. These need no lock. */
void mig_channel_ring(struct mig_channels *set, u32 index);
bool mig_channel_is_rung(const struct mig_channel *channel);
bool mig_channel_answer(struct mig_channel *channel);

#endif /* _MIG_CHANNEL_H */
