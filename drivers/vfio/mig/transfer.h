/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_TRANSFER_H
#define _MIG_TRANSFER_H

#include <linux/fs.h>

#include "lease.h"
#include "stream.h"

/**
 * struct mig_transfer - one save or restore; it lives as long as its data descriptor
 * @lease: holds a reference
 * @set: its channels, whose lock guards the next three members
 * @cancelled: the device has left the state that it belongs to
 * @settled: the journal has its outcome
 * @complete: which was success
 * @lock: held by a read or write; guards the members below
 * @saving: not restoring; never changes
 * @migrating: the hypervisor has logged dirty pages; never changes
 * @error: what every later read or write gives
 * @patience: how many jiffies it may still wait for workers' states
 * @step: the type of record that a save is at
 * @index: the channel or extent that it is at
 * @offset: the byte of the window or, past that, of the extents
 * @source: the head of the stream that is being restored
 * @stream: the bytes
 */
struct mig_transfer {
	struct mig_lease *lease;
	struct mig_channels *set;
	bool cancelled;
	bool settled;
	bool complete;

	struct mutex lock; /* see above */
	bool saving;
	bool migrating;
	int error;
	long patience;
	u32 step;
	u32 index;
	u64 offset;
	struct mig_record_head source;
	struct mig_stream stream;
};

/* These return the data descriptor's file. */
struct file *mig_save_open(struct mig_lease *lease, bool migrating);
struct file *mig_restore_open(struct mig_lease *lease);
u64 mig_save_estimate(struct mig_lease *lease);

/* Never waits. Returns whether it was complete, and drops the caller's reference to @file. */
bool mig_transfer_close(struct file *file);

/* The rest is for save.c and restore.c. */
struct file *mig_transfer_open(struct mig_lease *lease, const struct file_operations *fops);
int mig_transfer_release(struct inode *inode, struct file *file);
int mig_transfer_fail(struct mig_transfer *transfer, int err);

/* Runs under the channels' lock. Gives EAGAIN to be called again when they have changed. */
typedef int mig_step_fn(struct mig_transfer *transfer);

int mig_transfer_do(struct mig_transfer *transfer, mig_step_fn *step);
int mig_transfer_await_parking(struct mig_transfer *transfer, mig_step_fn *step);
int mig_transfer_await_state(struct mig_transfer *transfer, mig_step_fn *step);
int mig_transfer_check_worker(struct mig_transfer *transfer);

#endif /* _MIG_TRANSFER_H */
