// SPDX-License-Identifier: GPL-2.0
/* Saving a slice: each record is made when the hypervisor comes to read it. */
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "transfer.h"
#include "window.h"

/* What a maker of records returns, besides 0 and errors, when it has no more. */
#define NO_MORE		1

/* Without its worker's state a channel is worthless, so none of them is saved. */
static int check_unmovable(struct mig_transfer *transfer)
{
	/* A snapshot leaves the VM running, but a migration would end its job for good. */
	if (!transfer->migrating || mig_channels_are_idle(transfer->set))
		return 0;
	return mig_stream_refuse(&transfer->stream, -EBUSY,
				 "the slice is in use and not movable; end the guest's CUDA programs, or use --movable");
}

/* An earlier save may have left the workers under another order. */
static int park(struct mig_transfer *transfer)
{
	mig_channels_park(transfer->set);
	return 0;
}

/* Once all have parked, notes which channels the stream will have. */
static int find_parked(struct mig_transfer *transfer)
{
	struct mig_channels *set = transfer->set;
	u32 i, late = set->count;
	int ret;

	for (i = 0; i < set->count; i++) {
		const struct mig_channel *channel = &set->channel[i];
		bool served = channel->opened && channel->worker && !channel->ended;

		__assign_bit(i, transfer->stream.open, channel->opened);
		__assign_bit(i, transfer->stream.served, served);
		if (!served || channel->parking.answer == MIG_STATE_DONE)
			continue;
		transfer->index = i;
		ret = mig_transfer_check_worker(transfer);
		if (ret)
			return ret;
		late = min(late, i);
	}
	transfer->index = late;
	return late < set->count ? -EAGAIN : 0;
}

static int make_preamble(struct mig_transfer *transfer)
{
	int ret;

	if (transfer->set->movable)
		ret = mig_transfer_do(transfer, park) ?:
		      mig_transfer_await_parking(transfer, find_parked);
	else
		ret = mig_transfer_do(transfer, check_unmovable);
	if (!ret)
		mig_stream_begin(&transfer->stream);
	return ret;
}

static int make_head(struct mig_transfer *transfer)
{
	struct mig_stream *stream = &transfer->stream;

	if (stream->last)
		return NO_MORE;
	stream->record.head = stream->here;
	mig_stream_seal(stream, MIG_RECORD_HEAD, sizeof(stream->here));
	return 0;
}

static int make_channel(struct mig_transfer *transfer)
{
	struct mig_stream *stream = &transfer->stream;
	u32 index = find_next_bit(stream->open, transfer->set->count, transfer->index);
	const struct mig_channel *channel;

	if (index == transfer->set->count)
		return NO_MORE;
	channel = &transfer->set->channel[index];
	stream->record.channel = (struct mig_record_channel){
		.index = cpu_to_le32(index),
		.kind = cpu_to_le32(test_bit(index, stream->served) ? MIG_KIND_SERVED :
				    channel->ended ? MIG_KIND_ENDED : MIG_KIND_UNSERVED),
		.run_first = cpu_to_le32(channel->run.first),
		.run_count = cpu_to_le32(channel->run.count),
	};
	mig_stream_seal(stream, MIG_RECORD_CHANNEL, sizeof(stream->record.channel));
	transfer->index = index + 1;
	return 0;
}

/* The ends that will have an extent after a restore, and its channel. */
static u32 saved_ends(const struct mig_transfer *transfer, u32 extent, u32 *channel)
{
	u32 ends = mig_extents_owner(&transfer->set->extents, extent, channel);

	if (!test_bit(*channel, transfer->stream.open))
		return 0;
	return test_bit(*channel, transfer->stream.served) ? ends : ends & MIG_END_GUEST;
}

static int make_extents(struct mig_transfer *transfer)
{
	u32 first, end, ends = 0, channel, other, count = transfer->set->extents.count;
	struct mig_stream *stream = &transfer->stream;

	for (first = transfer->index; first < count; first++) {
		ends = saved_ends(transfer, first, &channel);
		if (ends)
			break;
	}
	if (!ends)
		return NO_MORE;
	for (end = first + 1; end < count; end++)
		if (saved_ends(transfer, end, &other) != ends || other != channel)
			break;
	stream->record.extents = (struct mig_record_extents){
		.first = cpu_to_le32(first),
		.count = cpu_to_le32(end - first),
		.channel = cpu_to_le32(channel),
		.ends = cpu_to_le32(ends / MIG_END_GUEST),
	};
	mig_stream_seal(stream, MIG_RECORD_EXTENTS, sizeof(stream->record.extents));
	transfer->index = end;
	return 0;
}

/* @index counts the channels and then the extents, and @offset is within one of them. */
static int make_pages(struct mig_transfer *transfer)
{
	struct mig_record_pages *pages = &transfer->stream.record.pages;
	struct mig_channels *set = transfer->set;

	if (bitmap_empty(transfer->stream.open, set->count))
		return NO_MORE;
	for (; transfer->index < set->count + set->extents.count; transfer->index++) {
		bool window = transfer->index < set->count;
		u32 channel, index = transfer->index - (window ? 0 : set->count);
		u64 unit = window ? set->size : MIG_EXTENT_SIZE;
		u64 header = window ? MIG_WINDOW_HEADER_SIZE : 0, start = header + index * unit;
		u64 pos = start + transfer->offset;
		ssize_t size = 0;

		if (window ? test_bit(index, transfer->stream.open) :
			     saved_ends(transfer, index, &channel))
			size = mig_window_gather(window ? set->window : set->pinned, &pos,
						 start + unit, pages->data, MIG_STATE_MAX_DATA);
		if (size < 0)
			return size;
		transfer->offset = size ? pos + size - start : 0;
		if (!size)
			continue;
		pages->bar = cpu_to_le32(window ? MIG_PCI_BAR_WINDOW : MIG_PCI_BAR_EXTENTS);
		pages->zero = 0;
		pages->offset = cpu_to_le64(pos - header);
		mig_stream_seal(&transfer->stream, MIG_RECORD_PAGES, sizeof(*pages) + size);
		return 0;
	}
	return NO_MORE;
}

/* Leaves the next piece in the record, and its size in @offset. */
static int take_piece(struct mig_transfer *transfer)
{
	struct mig_parking *parking = &transfer->set->channel[transfer->index].parking;
	int ret = mig_transfer_check_worker(transfer);

	if (ret)
		return ret;
	if (parking->order != MIG_STATE_SAVE)
		mig_parking_order(parking, MIG_STATE_SAVE);
	transfer->offset = 0;
	if (!parking->chunk)
		return parking->answer ? 0 : -EAGAIN;
	transfer->offset = parking->chunk->size;
	memcpy(transfer->stream.record.state.data, parking->chunk->data, parking->chunk->size);
	kvfree(parking->chunk);
	parking->chunk = NULL;
	wake_up_all(&parking->wait);
	return 0;
}

static int make_state(struct mig_transfer *transfer)
{
	struct mig_stream *stream = &transfer->stream;
	int ret;

	transfer->index = find_first_bit(stream->served, transfer->set->count);
	if (transfer->index == transfer->set->count)
		return NO_MORE;
	ret = mig_transfer_await_state(transfer, take_piece);
	if (ret)
		return ret;
	if (!transfer->offset)
		__clear_bit(transfer->index, stream->served);
	stream->record.state.index = cpu_to_le32(transfer->index);
	mig_stream_seal(stream, MIG_RECORD_STATE, sizeof(stream->record.state) + transfer->offset);
	return 0;
}

static int make_end(struct mig_transfer *transfer)
{
	struct mig_channels *set = transfer->set;
	u64 now = ktime_get_real_ns();

	/* Workers that cannot be parked may still be computing. */
	mig_usage_saved(&transfer->lease->usage, now, set->movable || mig_channels_are_idle(set));
	transfer->settled = true;
	transfer->complete = true;
	transfer->stream.record.end.time_ns = cpu_to_le64(now);
	mig_stream_seal(&transfer->stream, MIG_RECORD_END, sizeof(struct mig_record_end));
	return 0;
}

static int make(struct mig_transfer *transfer)
{
	switch (transfer->step) {
	case MIG_RECORD_HEAD:
		return mig_transfer_do(transfer, make_head);
	case MIG_RECORD_CHANNEL:
		return mig_transfer_do(transfer, make_channel);
	case MIG_RECORD_EXTENTS:
		return mig_transfer_do(transfer, make_extents);
	case MIG_RECORD_PAGES:
		return make_pages(transfer);
	case MIG_RECORD_STATE:
		return make_state(transfer);
	case MIG_RECORD_END:
		return mig_transfer_do(transfer, make_end);
	default:
		return transfer->stream.begun ? NO_MORE : make_preamble(transfer);
	}
}

static int next_record(struct mig_transfer *transfer)
{
	int ret;

	if (fatal_signal_pending(current))
		return -EINTR;
	cond_resched();
	while ((ret = make(transfer)) == NO_MORE) {
		transfer->step++;
		transfer->index = 0;
		transfer->offset = 0;
	}
	return ret;
}

static ssize_t save_read(struct file *file, char __user *buf, size_t count, loff_t *ppos)
{
	struct mig_transfer *transfer = file->private_data;
	struct mig_stream *stream = &transfer->stream;
	size_t done = 0, len;
	int ret;

	if (mutex_lock_killable(&transfer->lock))
		return -EINTR;
	ret = transfer->error ?: READ_ONCE(transfer->cancelled) ? -ENODEV : 0;
	while (!ret && done < count) {
		len = min_t(size_t, count - done, stream->size - stream->pos);
		if (!len && stream->last == MIG_RECORD_END)
			break;
		if (!len)
			ret = next_record(transfer);
		else if (copy_to_user(buf + done, (u8 *)&stream->record + stream->pos, len))
			ret = -EFAULT;
		stream->pos += len;
		done += len;
	}
	if (ret)
		mig_transfer_fail(transfer, ret);
	mutex_unlock(&transfer->lock);
	return ret ?: (ssize_t)done;
}

static const struct file_operations save_fops = {
	.owner = THIS_MODULE,
	.read = save_read,
	.release = mig_transfer_release,
};

struct file *mig_save_open(struct mig_lease *lease, bool migrating)
{
	struct file *file = mig_transfer_open(lease, &save_fops);

	if (!IS_ERR(file))
		((struct mig_transfer *)file->private_data)->migrating = migrating;
	return file;
}

/* Only the workers know how large their states are, and they may not be asked yet. */
u64 mig_save_estimate(struct mig_lease *lease)
{
	struct mig_channels *set = &lease->channels;
	u64 size = PAGE_SIZE;

	mutex_lock(&set->lock);
	if (set->movable && !mig_channels_are_idle(set))
		size += mig_window_present(set->window) +
			(set->pinned ? mig_window_present(set->pinned) : 0);
	mutex_unlock(&set->lock);
	return size;
}
