// SPDX-License-Identifier: GPL-2.0
/*
 * What a save and a restore share. This is the one place where the kernel waits for our user
 * space: in a read or write of the data descriptor, killably and for a limited time.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>

#include "notify.h"
#include "transfer.h"

static unsigned int park_timeout = 30;
module_param(park_timeout, uint, 0644);
MODULE_PARM_DESC(park_timeout, "Seconds that a save or restore waits for workers to park (default 30)");

static unsigned int state_timeout = 600;
module_param(state_timeout, uint, 0644);
MODULE_PARM_DESC(state_timeout, "Seconds that it then waits for their states in all (default 600)");

static void describe(struct mig_lease *lease, struct mig_record_head *here)
{
	const struct mig_event *record = &lease->usage.record;
	struct mig_channels *set = &lease->channels;

	uuid_parse(mig_epoch, &here->epoch);
	uuid_parse(record->slice, &here->slice);
	mutex_lock(&set->lock);
	here->shown = uuid_is_null(&lease->shown) ? here->slice : lease->shown;
	mutex_unlock(&set->lock);
	here->lease = cpu_to_le64(set->lease);
	here->channels = cpu_to_le32(set->count);
	here->channel_size = cpu_to_le32(set->size);
	here->extents = cpu_to_le32(set->extents.count);
	strscpy(here->model, record->model, sizeof(here->model));
	strscpy(here->profile, record->profile, sizeof(here->profile));
}

struct file *mig_transfer_open(struct mig_lease *lease, const struct file_operations *fops)
{
	struct mig_transfer *transfer = kvzalloc(sizeof(*transfer), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!transfer)
		return ERR_PTR(-ENOMEM);
	file = anon_inode_getfile("[mig-transfer]", fops, transfer,
				  fops->read ? O_RDONLY : O_WRONLY);
	if (IS_ERR(file)) {
		kvfree(transfer);
		return file;
	}
	stream_open(file_inode(file), file);
	kref_get(&lease->ref);
	transfer->lease = lease;
	transfer->set = &lease->channels;
	transfer->saving = fops->read;
	transfer->patience = (long)READ_ONCE(state_timeout) * HZ;
	mutex_init(&transfer->lock);
	describe(lease, &transfer->stream.here);
	return file;
}

int mig_transfer_release(struct inode *inode, struct file *file)
{
	struct mig_transfer *transfer = file->private_data;

	mig_lease_put(transfer->lease);
	mutex_destroy(&transfer->lock);
	kvfree(transfer);
	return 0;
}

/* The caller owes mig_channels_sweep(). */
static void give_up(struct mig_transfer *transfer, const char *reason)
{
	lockdep_assert_held(&transfer->set->lock);

	if (transfer->settled)
		return;
	transfer->settled = true;
	mig_usage_note(&transfer->lease->usage,
		       transfer->saving ? MIG_MDEV_EVENT_TYPE_SAVE_FAILED :
					  MIG_MDEV_EVENT_TYPE_RESTORE_FAILED, reason);
	if (transfer->saving)
		mig_channels_park(transfer->set);
	else
		mig_channels_reset(transfer->set);
}

/* Tells the journal why, and returns @err. */
int mig_transfer_fail(struct mig_transfer *transfer, int err)
{
	mig_stream_refuse(&transfer->stream, err,
			  err == -EINTR ? "the hypervisor was killed" :
			  err == -ENOMEM ? "the hypervisor's cgroup or the host is out of memory" :
					   "the hypervisor's buffer is unusable");
	mutex_lock(&transfer->set->lock);
	/* Bytes after the end undo a restore. */
	if (!transfer->saving && !transfer->cancelled && transfer->complete) {
		transfer->settled = false;
		transfer->complete = false;
	}
	give_up(transfer, transfer->stream.problem);
	mutex_unlock(&transfer->set->lock);
	mig_channels_sweep(transfer->set);
	transfer->error = err;
	return err;
}

bool mig_transfer_close(struct file *file)
{
	struct mig_transfer *transfer = file->private_data;
	struct mig_channels *set = transfer->set;
	bool complete;

	mutex_lock(&set->lock);
	transfer->cancelled = true;
	complete = transfer->complete;
	give_up(transfer, transfer->saving ? "the hypervisor did not read to the end" :
		"the saved state is cut short, or the hypervisor gave up; restore a whole copy");
	mutex_unlock(&set->lock);
	wake_up_all(&set->changed);
	mig_channels_sweep(set);
	fput(file);
	return complete;
}

int mig_transfer_do(struct mig_transfer *transfer, mig_step_fn *step)
{
	int ret;

	mutex_lock(&transfer->set->lock);
	if (transfer->cancelled)
		ret = -ENODEV;
	else if (transfer->set->status == MIG_STATUS_REVOKED)
		ret = mig_stream_refuse(&transfer->stream, -EKEYREVOKED, "the lease is revoked");
	else
		ret = step(transfer);
	mutex_unlock(&transfer->set->lock);
	return ret;
}

/* Takes the time that it waits from @left. Gives EAGAIN if that has run out. */
static int await(struct mig_transfer *transfer, mig_step_fn *step, long *left)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	int ret;

	add_wait_queue(&transfer->set->changed, &wait);
	while ((ret = mig_transfer_do(transfer, step)) == -EAGAIN && *left) {
		ret = -EINTR;
		if (fatal_signal_pending(current))
			break;
		*left = wait_woken(&wait, TASK_KILLABLE, *left);
	}
	remove_wait_queue(&transfer->set->changed, &wait);
	return ret;
}

/* These two blame the worker of the channel @index. */
int mig_transfer_await_parking(struct mig_transfer *transfer, mig_step_fn *step)
{
	unsigned int seconds = READ_ONCE(park_timeout);
	long left = (long)seconds * HZ;
	int ret = await(transfer, step, &left);

	if (ret != -EAGAIN)
		return ret;
	return mig_stream_refuse(&transfer->stream, -ETIMEDOUT,
				 "channel %u: no worker was ready within %u s; check migd, or raise park_timeout",
				 transfer->index, seconds);
}

int mig_transfer_await_state(struct mig_transfer *transfer, mig_step_fn *step)
{
	int ret = await(transfer, step, &transfer->patience);

	if (ret != -EAGAIN)
		return ret;
	return mig_stream_refuse(&transfer->stream, -ETIMEDOUT,
				 "channel %u: its worker took too long over its state; raise state_timeout",
				 transfer->index);
}

/* Whether the worker of the channel @index has gone or has refused. */
int mig_transfer_check_worker(struct mig_transfer *transfer)
{
	const struct mig_parking *parking = &transfer->set->channel[transfer->index].parking;

	if (parking->answer == MIG_STATE_REFUSE)
		return mig_stream_refuse(&transfer->stream, -ECANCELED, "channel %u: %.*s",
					 transfer->index,
					 (int)min_t(u32, parking->chunk->size, MIG_MDEV_TEXT_SIZE),
					 parking->chunk->data);
	if (mig_channel_state(transfer->set, transfer->index) == MIG_CHANNEL_OPEN)
		return 0;
	return mig_stream_refuse(&transfer->stream, -EPIPE,
				 "channel %u ended: its worker died or its slice failed",
				 transfer->index);
}
