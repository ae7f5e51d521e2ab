// SPDX-License-Identifier: GPL-2.0
/*
 * Channels: free -> open -> draining -> free.
 *
 * A range of the window is emptied only when no worker can still use it. NVIDIA's
 * driver may have pinned its pages, and those would part from the CPU's view.
 */
#include <linux/file.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "channel.h"
#include "notify.h"
#include "window.h"

static atomic64_t last_generation;

int mig_channels_init(struct mig_channels *set, u32 count, u32 size)
{
	int ret;
	u32 i;

	mutex_init(&set->lock);
	set->count = count;
	set->size = size;
	set->warm_up = true;
	set->channel = kcalloc(count, sizeof(*set->channel), GFP_KERNEL_ACCOUNT);
	if (!set->channel)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		init_waitqueue_head(&set->channel[i].wait);

	ret = mig_irqs_init(&set->irqs, MIG_VECTOR_CHANNEL(count));
	if (ret)
		goto err_channels;
	set->window = mig_window_create((u64)count * size);
	ret = PTR_ERR_OR_ZERO(set->window);
	if (ret)
		goto err_irqs;
	return 0;

err_irqs:
	mig_irqs_destroy(&set->irqs);
err_channels:
	kfree(set->channel);
	return ret;
}

void mig_channels_destroy(struct mig_channels *set)
{
	u32 i;

	for (i = 0; i < set->count; i++)
		put_pid(set->channel[i].worker);
	fput(set->window);
	mig_irqs_destroy(&set->irqs);
	kfree(set->channel);
	mutex_destroy(&set->lock);
}

/* One notification for each dump, however fast a guest opens and closes. */
void mig_channels_hint(struct mig_channels *set)
{
	lockdep_assert_held(&set->lock);

	if (!set->hinted)
		mig_notify_channels(set->lease);
	set->hinted = true;
}

static void tell_guest(struct mig_channels *set)
{
	mig_irq_raise(&set->irqs, MIG_IRQ_MSIX(MIG_VECTOR_STATUS));
}

static bool in_use(const struct mig_channel *channel)
{
	return channel->opened || channel->worker || channel->has_file;
}

static void empty(struct mig_channels *set, u32 index)
{
	mig_window_empty(set->window, (u64)index * set->size, set->size);
}

/* Hangs up, and frees the channel if the last of its users has let go. */
static void end(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];

	lockdep_assert_held(&set->lock);

	if (channel->opened && !channel->ended)
		tell_guest(set);
	WRITE_ONCE(channel->rung, false);
	WRITE_ONCE(channel->ended, in_use(channel));
	if (channel->ended)
		wake_up_all(&channel->wait);
	else
		empty(set, index);
	mig_channels_hint(set);
}

u32 mig_channel_state(const struct mig_channels *set, u32 index)
{
	lockdep_assert_held(&set->lock);

	if (set->channel[index].ended)
		return MIG_CHANNEL_DRAINING;
	return set->channel[index].opened ? MIG_CHANNEL_OPEN : MIG_CHANNEL_FREE;
}

/* Channels exist only while the slice is pending or ready. Revoked is final. */
void mig_channels_set_status(struct mig_channels *set, u32 status)
{
	u32 i;

	lockdep_assert_held(&set->lock);

	if (set->status == status || set->status == MIG_STATUS_REVOKED)
		return;
	set->status = status;
	tell_guest(set);
	if (status == MIG_STATUS_READY)
		mig_channels_hint(set);
	else if (status != MIG_STATUS_PENDING)
		for (i = 0; i < set->count; i++)
			if (in_use(&set->channel[i]))
				end(set, i);
}

/* A worker that is warming up has mapped nothing, and stays. */
void mig_channels_reset(struct mig_channels *set)
{
	u32 i;

	for (i = 0; i < set->count; i++) {
		if (mig_channel_state(set, i) == MIG_CHANNEL_FREE)
			empty(set, i);
		else
			mig_channel_close(set, i);
	}
	mig_irqs_reset(&set->irqs);
}

void mig_channel_open(struct mig_channels *set, u32 index)
{
	if (mig_channel_state(set, index) != MIG_CHANNEL_FREE ||
	    (set->status != MIG_STATUS_PENDING && set->status != MIG_STATUS_READY))
		return;
	WRITE_ONCE(set->channel[index].opened, true);
	if (mig_channel_wants_worker(set, index))
		mig_channels_hint(set);
}

void mig_channel_close(struct mig_channels *set, u32 index)
{
	if (!set->channel[index].opened)
		return;
	WRITE_ONCE(set->channel[index].opened, false);
	end(set, index);
}

void mig_channel_ring(struct mig_channels *set, u32 index)
{
	if (mig_channel_state(set, index) != MIG_CHANNEL_OPEN) {
		/* A guest that was restored from a snapshot learns it this way. */
		tell_guest(set);
		return;
	}
	WRITE_ONCE(set->channel[index].rung, true);
	wake_up_all(&set->channel[index].wait);
}

bool mig_channel_wants_worker(const struct mig_channels *set, u32 index)
{
	const struct mig_channel *channel = &set->channel[index];

	lockdep_assert_held(&set->lock);

	return set->status == MIG_STATUS_READY && !channel->ended && !channel->worker &&
	       (channel->opened || (!index && set->warm_up));
}

/* The calling process becomes the worker, and is about to get a file. */
void mig_channel_attach(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];

	channel->worker = get_pid(task_tgid(current));
	channel->generation = atomic64_inc_return(&last_generation);
	channel->has_file = true;
	set->warm_up = false;
	mig_channels_hint(set);
}

void mig_channel_drop_file(struct mig_channels *set, u32 index)
{
	set->channel[index].has_file = false;
	end(set, index);
}

void mig_channel_drop_worker(struct mig_channels *set, u32 index)
{
	put_pid(set->channel[index].worker);
	set->channel[index].worker = NULL;
	end(set, index);
}
