// SPDX-License-Identifier: GPL-2.0
/* Restoring a slice: each record takes effect once stream.c has found it sound. */
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "transfer.h"
#include "window.h"

/* Of the record. stream.c has checked each index that is given to this. */
static u32 channel_index(const struct mig_transfer *transfer, __le32 index)
{
	return array_index_nospec(le32_to_cpu(index), transfer->set->count);
}

/* The workers of a VM that ran here before may still be leaving. */
static int find_clean(struct mig_transfer *transfer)
{
	struct mig_channels *set = transfer->set;

	for (transfer->index = 0; transfer->index < set->count; transfer->index++)
		if (mig_channel_guest_state(set, transfer->index) != MIG_CHANNEL_FREE)
			return -EAGAIN;
	transfer->index = 0;
	return set->extents.nr_free == set->extents.count ? 0 : -EAGAIN;
}

static int open_channel(struct mig_transfer *transfer)
{
	const struct mig_record_channel *saved = &transfer->stream.record.channel;
	struct mig_extent_run run = {
		le32_to_cpu(saved->run_first), le32_to_cpu(saved->run_count)
	};

	if (mig_channel_reopen(transfer->set, channel_index(transfer, saved->index), run,
			       le32_to_cpu(saved->kind) == MIG_KIND_ENDED))
		return 0;
	return mig_stream_refuse(&transfer->stream, -EIO, "the slice has failed; use another");
}

static int restore_channel(struct mig_transfer *transfer)
{
	bool first = bitmap_weight(transfer->stream.open, MIG_MDEV_MAX_CHANNELS) == 1;

	if (!transfer->set->movable)
		return mig_stream_refuse(&transfer->stream, -EMEDIUMTYPE,
					 "it was saved with a running job; use a slice that was made with --movable");
	return (first ? mig_transfer_await_parking(transfer, find_clean) : 0) ?:
	       mig_transfer_do(transfer, open_channel);
}

static int restore_extents(struct mig_transfer *transfer)
{
	const struct mig_record_extents *saved = &transfer->stream.record.extents;
	struct mig_extent_run run = { le32_to_cpu(saved->first), le32_to_cpu(saved->count) };
	int ret;

	transfer->index = channel_index(transfer, saved->channel);
	ret = transfer->set->channel[transfer->index].opened ? 0 :
	      mig_transfer_check_worker(transfer);
	if (ret || mig_extents_restore(&transfer->set->extents, transfer->index,
				       le32_to_cpu(saved->ends) * MIG_END_GUEST, run))
		return ret;
	return mig_stream_refuse(&transfer->stream, -EBADMSG,
				 "the saved state is corrupt: an extent comes twice");
}

static int restore_pages(struct mig_transfer *transfer)
{
	const struct mig_record_pages *pages = &transfer->stream.record.pages;
	u32 channel, size = le32_to_cpu(transfer->stream.record.size) - sizeof(*pages);
	struct mig_channels *set = transfer->set;
	u64 offset = le64_to_cpu(pages->offset);

	if (le32_to_cpu(pages->bar) == MIG_PCI_BAR_WINDOW)
		return mig_window_fill(set->window, MIG_WINDOW_HEADER_SIZE + offset, pages->data,
				       size);
	if (mig_extents_owner(&set->extents, offset / MIG_EXTENT_SIZE, &channel))
		return mig_window_fill(set->pinned, offset, pages->data, size);
	return mig_stream_refuse(&transfer->stream, -EBADMSG,
				 "the saved state is corrupt: it has memory for a free extent");
}

static struct mig_parking *parking_of(struct mig_transfer *transfer)
{
	return &transfer->set->channel[transfer->index].parking;
}

/* Waits for migd to start a worker. */
static int begin_state(struct mig_transfer *transfer)
{
	struct mig_parking *parking = parking_of(transfer);
	int ret = mig_transfer_check_worker(transfer);

	if (ret || parking->order == MIG_STATE_RESTORE)
		return ret;
	if (!parking->answer)
		return -EAGAIN;
	mig_parking_order(parking, MIG_STATE_RESTORE);
	return 0;
}

static int give_piece(struct mig_transfer *transfer)
{
	const struct mig_record *record = &transfer->stream.record;
	u32 size = le32_to_cpu(record->size) - sizeof(record->state);
	struct mig_parking *parking = parking_of(transfer);
	int ret = mig_transfer_check_worker(transfer);

	if (ret)
		return ret;
	if (!size) {
		if (!parking->last)
			wake_up_all(&parking->wait);
		parking->last = true;
		return parking->answer ? 0 : -EAGAIN;
	}
	if (parking->chunk)
		return -EAGAIN;
	parking->chunk = mig_chunk_alloc(size);
	if (!parking->chunk)
		return -ENOMEM;
	memcpy(parking->chunk->data, record->state.data, size);
	wake_up_all(&parking->wait);
	return 0;
}

static int restore_state(struct mig_transfer *transfer)
{
	transfer->index = channel_index(transfer, transfer->stream.record.state.index);
	return mig_transfer_await_parking(transfer, begin_state) ?:
	       mig_transfer_await_state(transfer, give_piece);
}

static int keep_head(struct mig_transfer *transfer)
{
	transfer->source = transfer->stream.record.head;
	return 0;
}

static int finish(struct mig_transfer *transfer)
{
	const struct mig_record_head *source = &transfer->source;
	struct mig_channels *set = transfer->set;
	struct mig_origin origin = {
		.lease = le64_to_cpu(source->lease),
		.time_ns = le64_to_cpu(transfer->stream.record.end.time_ns),
	};
	bool own = uuid_equal(&source->epoch, &transfer->stream.here.epoch) &&
		   origin.lease == set->lease;

	snprintf(origin.epoch, sizeof(origin.epoch), "%pUb", &source->epoch);
	snprintf(origin.slice, sizeof(origin.slice), "%pUb", &source->slice);
	mig_usage_restored(&transfer->lease->usage, own || set->used ? NULL : &origin);
	transfer->lease->shown = source->shown;
	mig_channels_ring_all(set);
	transfer->settled = true;
	transfer->complete = true;
	return 0;
}

/* @type is what mig_stream_got() gave. */
static int apply(struct mig_transfer *transfer, int type)
{
	switch (type) {
	case MIG_RECORD_HEAD:
		return mig_transfer_do(transfer, keep_head);
	case MIG_RECORD_CHANNEL:
		return restore_channel(transfer);
	case MIG_RECORD_EXTENTS:
		return mig_transfer_do(transfer, restore_extents);
	case MIG_RECORD_PAGES:
		return restore_pages(transfer);
	case MIG_RECORD_STATE:
		return restore_state(transfer);
	case MIG_RECORD_END:
		return mig_transfer_do(transfer, finish);
	default:
		return type;
	}
}

static ssize_t restore_write(struct file *file, const char __user *buf, size_t count, loff_t *ppos)
{
	struct mig_transfer *transfer = file->private_data;
	struct mig_stream *stream = &transfer->stream;
	size_t done, len;
	int ret;

	if (mutex_lock_killable(&transfer->lock))
		return -EINTR;
	ret = transfer->error;
	for (done = 0; !ret && done < count; done += len) {
		len = min_t(size_t, count - done, mig_stream_wants(stream));
		if (READ_ONCE(transfer->cancelled))
			ret = -ENODEV;
		else if (fatal_signal_pending(current))
			ret = -EINTR;
		else if (copy_from_user((u8 *)&stream->record + stream->pos, buf + done, len))
			ret = -EFAULT;
		else
			ret = apply(transfer, mig_stream_got(stream, len));
		cond_resched();
	}
	if (ret)
		mig_transfer_fail(transfer, ret);
	mutex_unlock(&transfer->lock);
	return ret ?: (ssize_t)count;
}

static const struct file_operations restore_fops = {
	.owner = THIS_MODULE,
	.write = restore_write,
	.release = mig_transfer_release,
};

/* Whatever the slice held is dropped. */
struct file *mig_restore_open(struct mig_lease *lease)
{
	struct file *file = mig_transfer_open(lease, &restore_fops);

	if (IS_ERR(file))
		return file;
	mutex_lock(&lease->channels.lock);
	mig_channels_reset(&lease->channels);
	mutex_unlock(&lease->channels.lock);
	mig_channels_sweep(&lease->channels);
	return file;
}
