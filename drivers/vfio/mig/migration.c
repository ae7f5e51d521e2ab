// SPDX-License-Identifier: GPL-2.0
/*
 * VFIO's migration states. Cloud Hypervisor enters STOP on every pause and resets the device if
 * that fails, so stopping and running neither wait nor fail.
 */
#include <linux/file.h>

#include "compat.h"
#include "transfer.h"
#include "vfio.h"

static void set_stopped(struct mig_device *mig, bool stopped)
{
	struct mig_lease *lease = mig->slice.lease;

	mig->migration.migrating = mig->migration.logging;
	mutex_lock(&lease->channels.lock);
	mig_channels_set_stopped(&lease->channels, stopped);
	mutex_unlock(&lease->channels.lock);
	if (!stopped)
		mig_usage_resumed(&lease->usage);
}

static bool end_transfer(struct mig_migration *migration)
{
	struct file *file = migration->file;

	migration->file = NULL;
	return !file || mig_transfer_close(file);
}

/* Each transfer puts a record into the journal, as a lease does. */
static int begin_transfer(struct mig_device *mig, bool saving)
{
	struct mig_lease *lease = mig->slice.lease;
	int ret = mig_pace_open(&mig->pace);
	struct file *file;

	if (ret)
		return ret;
	file = saving ? mig_save_open(lease, mig->migration.migrating) : mig_restore_open(lease);
	if (IS_ERR(file))
		return PTR_ERR(file);
	mig->migration.file = file;
	return 0;
}

/* One arc. The slice does no DMA, so RUNNING_P2P is no different from RUNNING. */
static int step(struct mig_device *mig, enum vfio_device_mig_state next)
{
	struct mig_migration *migration = &mig->migration;
	enum vfio_device_mig_state now = migration->state;

	if (next == VFIO_DEVICE_STATE_STOP_COPY || next == VFIO_DEVICE_STATE_RESUMING)
		return begin_transfer(mig, next == VFIO_DEVICE_STATE_STOP_COPY);
	if (migration->file) {
		if (end_transfer(migration) || now == VFIO_DEVICE_STATE_STOP_COPY)
			return 0;
		migration->state = VFIO_DEVICE_STATE_ERROR;
		return -EBADMSG;
	}
	if (now == VFIO_DEVICE_STATE_STOP || next == VFIO_DEVICE_STATE_STOP)
		set_stopped(mig, next == VFIO_DEVICE_STATE_STOP);
	return 0;
}

static struct file *set_state(struct vfio_device *vdev, enum vfio_device_mig_state wanted)
{
	struct mig_device *mig = to_mig(vdev);
	struct mig_migration *migration = &mig->migration;
	enum vfio_device_mig_state next;
	struct file *file = NULL;
	int ret = 0;

	mutex_lock(&migration->lock);
	/* With no log to tell by, this gives QEMU away, which never makes a mere snapshot. */
	if (!MIG_CAN_LOG && wanted == VFIO_DEVICE_STATE_RUNNING_P2P)
		migration->logging = true;
	/* Only a reset leaves this state, and the core would warn of the attempt. */
	if (migration->state == VFIO_DEVICE_STATE_ERROR)
		ret = -EINVAL;
	while (!ret && migration->state != wanted) {
		ret = vfio_mig_get_next_state(vdev, migration->state, wanted, &next) ?:
		      step(mig, next);
		if (ret)
			break;
		migration->state = next;
		if (migration->file)
			file = get_file(migration->file);
	}
	mutex_unlock(&migration->lock);
	return ret ? ERR_PTR(ret) : file;
}

static int get_state(struct vfio_device *vdev, enum vfio_device_mig_state *state)
{
	struct mig_migration *migration = &to_mig(vdev)->migration;

	mutex_lock(&migration->lock);
	*state = migration->state;
	mutex_unlock(&migration->lock);
	return 0;
}

static int __maybe_unused mig_get_data_size(struct vfio_device *vdev, unsigned long *size)
{
	*size = mig_save_estimate(to_mig(vdev)->slice.lease);
	return 0;
}

static const struct vfio_migration_ops migration_ops = {
	.migration_set_state = set_state,
	.migration_get_state = get_state,
	MIG_VFIO_DATA_SIZE_OP
};

static int set_logging(struct vfio_device *vdev, bool logging)
{
	struct mig_migration *migration = &to_mig(vdev)->migration;

	mutex_lock(&migration->lock);
	migration->logging = logging;
	migration->migrating |= logging;
	mutex_unlock(&migration->lock);
	return 0;
}

static int log_start(struct vfio_device *vdev, struct rb_root_cached *ranges, u32 count,
		     u64 *page_size)
{
	return set_logging(vdev, true);
}

static int log_stop(struct vfio_device *vdev)
{
	return set_logging(vdev, false);
}

/* The slice never writes to the guest's RAM. */
static int log_read(struct vfio_device *vdev, unsigned long iova, unsigned long length,
		    struct iova_bitmap *dirty)
{
	return 0;
}

static const struct vfio_log_ops log_ops = {
	.log_start = log_start,
	.log_stop = log_stop,
	.log_read_and_clear = log_read,
};

void mig_migration_init(struct mig_device *mig)
{
	mutex_init(&mig->migration.lock);
	mig->migration.state = VFIO_DEVICE_STATE_RUNNING;
	mig->vdev.migration_flags = VFIO_MIGRATION_STOP_COPY | VFIO_MIGRATION_P2P;
	mig->vdev.mig_ops = &migration_ops;
	mig->vdev.log_ops = MIG_CAN_LOG ? &log_ops : NULL;
}

/* Resets the channels too, so that no worker runs on from half a restore. */
void mig_migration_reset(struct mig_device *mig)
{
	struct mig_lease *lease = mig->slice.lease;

	mutex_lock(&mig->migration.lock);
	end_transfer(&mig->migration);
	mutex_lock(&lease->channels.lock);
	mig_channels_reset(&lease->channels);
	lease->shown = uuid_null;
	mutex_unlock(&lease->channels.lock);
	set_stopped(mig, false);
	mig->migration.state = VFIO_DEVICE_STATE_RUNNING;
	mutex_unlock(&mig->migration.lock);
	mig_channels_sweep(&lease->channels);
}

/* The lease is about to end. */
void mig_migration_close(struct mig_device *mig)
{
	mutex_lock(&mig->migration.lock);
	end_transfer(&mig->migration);
	mig->migration.state = VFIO_DEVICE_STATE_RUNNING;
	mig->migration.logging = false;
	mutex_unlock(&mig->migration.lock);
}
