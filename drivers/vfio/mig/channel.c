// SPDX-License-Identifier: GPL-2.0
/*
 * Channels: free -> open -> draining -> free.
 *
 * A range of the window is emptied only when no worker can still use it. NVIDIA's
 * driver may have pinned its pages, and those would part from the CPU's view.
 * Whoever frees a range only marks it stale, and sweeps after dropping its locks.
 */
#include <linux/file.h>
#include <linux/pid.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "channel.h"
#include "notify.h"
#include "trace.h"
#include "window.h"

static atomic64_t last_generation;

static int init_pinned(struct mig_channels *set, const struct mig_geometry *geometry)
{
	struct file *pinned;
	int ret;

	if (!geometry->extents)
		return 0;
	ret = mig_extents_init(&set->extents, geometry->extents);
	if (ret)
		return ret;
	/* The file fills its BAR, whose size is a power of two. */
	pinned = mig_window_create_huge(roundup_pow_of_two(geometry->extents) * MIG_EXTENT_SIZE,
					geometry->node);
	if (IS_ERR(pinned)) {
		mig_extents_destroy(&set->extents);
		return PTR_ERR(pinned);
	}
	set->pinned = pinned;
	return 0;
}

/* @set must be zeroed. */
int mig_channels_init(struct mig_channels *set, const struct mig_geometry *geometry)
{
	int ret;
	u32 i;

	mutex_init(&set->lock);
	set->count = geometry->channels;
	set->size = geometry->channel_size;
	set->warm_up = true;
	set->channel = kvcalloc(set->count, sizeof(*set->channel), GFP_KERNEL_ACCOUNT);
	if (!set->channel)
		return -ENOMEM;
	init_waitqueue_head(&set->changed);
	for (i = 0; i < set->count; i++) {
		init_waitqueue_head(&set->channel[i].wait);
		init_waitqueue_head(&set->channel[i].parking.wait);
	}

	ret = mig_irqs_init(&set->irqs, MIG_VECTOR_CHANNEL(set->count));
	if (ret)
		goto err_channels;
	set->window = mig_window_create((u64)set->count * set->size);
	ret = PTR_ERR_OR_ZERO(set->window);
	if (ret)
		goto err_irqs;
	ret = init_pinned(set, geometry);
	if (ret)
		goto err_window;
	return 0;

err_window:
	fput(set->window);
err_irqs:
	mig_irqs_destroy(&set->irqs);
err_channels:
	kvfree(set->channel);
	return ret;
}

void mig_channels_destroy(struct mig_channels *set)
{
	u32 i;

	for (i = 0; i < set->count; i++)
		put_pid(set->channel[i].worker);
	if (set->pinned)
		fput(set->pinned);
	mig_extents_destroy(&set->extents);
	fput(set->window);
	mig_irqs_destroy(&set->irqs);
	kvfree(set->channel);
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

static void trace_channel(const struct mig_channels *set, u32 index)
{
	trace_mig_channel_state(set->lease, index, mig_channel_state(set, index),
				pid_nr(set->channel[index].worker));
}

/* Hangs up, and frees the channel if the last of its users has let go. */
static void end(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];
	bool was_ended = channel->ended;

	lockdep_assert_held(&set->lock);

	if (channel->opened && !was_ended)
		tell_guest(set);
	WRITE_ONCE(channel->ended, in_use(channel));
	if (channel->ended) {
		wake_up_all(&channel->wait);
	} else {
		channel->stale = true;
		/* A restore gives extents to a worker that may never come to release them. */
		if (set->movable)
			mig_extents_release_all(&set->extents, index, MIG_END_WORKER);
	}
	/* A worker may exit as soon as it has refused, and its reason must outlast that. */
	if (channel->parking.answer != MIG_STATE_REFUSE || !channel->opened)
		mig_parking_order(&channel->parking, 0);
	wake_up_all(&channel->parking.wait);
	wake_up_all(&set->changed);
	if (!was_ended || !channel->ended)
		trace_channel(set, index);
	mig_channels_hint(set);
}

u32 mig_channel_state(const struct mig_channels *set, u32 index)
{
	lockdep_assert_held(&set->lock);

	if (set->channel[index].ended)
		return MIG_CHANNEL_DRAINING;
	return set->channel[index].opened ? MIG_CHANNEL_OPEN : MIG_CHANNEL_FREE;
}

/* The guest must also wait until the channel is all zeros. migd need not. */
u32 mig_channel_guest_state(const struct mig_channels *set, u32 index)
{
	if (set->channel[index].stale || set->channel[index].sweepers)
		return MIG_CHANNEL_DRAINING;
	return mig_channel_state(set, index);
}

void mig_channels_sweep(struct mig_channels *set)
{
	struct mig_extent_run run = {};
	u32 i;

	mutex_lock(&set->lock);
	for (i = 0; i < set->count; i++) {
		struct mig_channel *channel = &set->channel[i];

		if (!channel->stale)
			continue;
		channel->stale = false;
		channel->sweepers++;
		mutex_unlock(&set->lock);
		mig_window_empty(set->window, MIG_WINDOW_HEADER_SIZE + (u64)i * set->size,
				 set->size);
		mutex_lock(&set->lock);
		channel->sweepers--;
	}
	while ((run = mig_extents_begin_emptying(&set->extents, run.first + run.count)).count) {
		mutex_unlock(&set->lock);
		mig_window_empty(set->pinned, run.first * MIG_EXTENT_SIZE,
				 run.count * MIG_EXTENT_SIZE);
		mutex_lock(&set->lock);
		mig_extents_end_emptying(&set->extents, run);
	}
	mutex_unlock(&set->lock);
	wake_up_all(&set->changed);
}

/* Channels exist only while the slice is pending or ready. Revoked is final. */
void mig_channels_set_status(struct mig_channels *set, u32 status)
{
	u32 i;

	lockdep_assert_held(&set->lock);

	if (set->status == status || set->status == MIG_STATUS_REVOKED)
		return;
	set->status = status;
	wake_up_all(&set->changed);
	tell_guest(set);
	if (status == MIG_STATUS_READY)
		mig_channels_hint(set);
	else if (status != MIG_STATUS_PENDING)
		for (i = 0; i < set->count; i++)
			if (in_use(&set->channel[i]))
				end(set, i);
}

/* A worker that is warming up has mapped nothing, and stays. If there is none, one is wanted. */
void mig_channels_reset(struct mig_channels *set)
{
	bool written = !mig_window_is_empty(set->window);
	const struct mig_channel *first = set->channel;
	u32 i;

	for (i = 0; i < set->count; i++) {
		if (mig_channel_state(set, i) == MIG_CHANNEL_FREE)
			set->channel[i].stale |= written;
		else
			mig_channel_close(set, i);
	}
	if (set->pinned && !mig_window_is_empty(set->pinned))
		mig_extents_distrust_free(&set->extents);
	mig_irqs_reset(&set->irqs);

	if (!set->warm_up && (!first->worker || first->ended)) {
		set->warm_up = true;
		mig_channels_hint(set);
	}
}

static bool try_open(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];

	if (mig_channel_guest_state(set, index) != MIG_CHANNEL_FREE ||
	    (set->status != MIG_STATUS_PENDING && set->status != MIG_STATUS_READY))
		return false;
	atomic_set(&channel->rung, 0);
	/* Pairs with is_open(): an earlier process's ring must not count for this one. */
	smp_store_release(&channel->opened, true);
	trace_channel(set, index);
	/* migd starts a worker, or lets the one that is warming up have the CPU. */
	if (set->status == MIG_STATUS_READY)
		mig_channels_hint(set);
	return true;
}

/* A stopped VM opens nothing. If it could, it would compute while it is not billed. */
void mig_channel_open(struct mig_channels *set, u32 index)
{
	if (!set->stopped && try_open(set, index))
		set->used = true;
}

/* Opens a channel as it was saved, with its next worker parked. Returns false if it cannot. */
bool mig_channel_reopen(struct mig_channels *set, u32 index, struct mig_extent_run run, bool ended)
{
	if (!try_open(set, index))
		return false;
	set->channel[index].run = run;
	if (ended)
		end(set, index);
	else
		mig_parking_order(&set->channel[index].parking, MIG_STATE_PARK);
	return true;
}

bool mig_channels_are_idle(const struct mig_channels *set)
{
	u32 i;

	for (i = 0; i < set->count; i++)
		if (mig_channel_state(set, i) == MIG_CHANNEL_OPEN)
			return false;
	return true;
}

/* A worker that has yet to attach finds the order waiting. */
static void order_all(struct mig_channels *set, u32 order)
{
	u32 i;

	for (i = 0; i < set->count && set->movable; i++)
		if (mig_channel_state(set, i) == MIG_CHANNEL_OPEN)
			mig_parking_order(&set->channel[i].parking, order);
}

void mig_channels_park(struct mig_channels *set)
{
	order_all(set, MIG_STATE_PARK);
}

void mig_channels_set_stopped(struct mig_channels *set, bool stopped)
{
	lockdep_assert_held(&set->lock);

	set->stopped = stopped;
	mig_irqs_latch(&set->irqs, stopped);
	order_all(set, stopped ? MIG_STATE_PARK : MIG_STATE_RUN);
}

/* No doorbell is saved. After a restore all ring both ways, and the guest looks at its channels. */
void mig_channels_ring_all(struct mig_channels *set)
{
	u32 i;

	tell_guest(set);
	for (i = 0; i < set->count; i++) {
		if (mig_channel_state(set, i) != MIG_CHANNEL_OPEN)
			continue;
		mig_channel_ring(set, i);
		mig_irq_raise(&set->irqs, MIG_IRQ_MSIX(MIG_VECTOR_CHANNEL(i)));
	}
}

void mig_channel_close(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];

	if (!channel->opened)
		return;
	WRITE_ONCE(channel->opened, false);
	channel->run = (struct mig_extent_run){};
	mig_extents_release_all(&set->extents, index, MIG_END_GUEST);
	end(set, index);
}

static bool is_open(const struct mig_channel *channel)
{
	/* See try_open(). */
	return smp_load_acquire(&channel->opened) && !READ_ONCE(channel->ended);
}

/* A ring that races with a close is lost, or wakes the next worker once for nothing. */
void mig_channel_ring(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];

	if (!is_open(channel)) {
		/* A guest that was restored from a snapshot learns it this way. */
		tell_guest(set);
		return;
	}
	atomic_set_release(&channel->rung, 1);
	/* A thread that polls only for the hang-up sleeps on. */
	if (wq_has_sleeper(&channel->wait))
		wake_up_poll(&channel->wait, EPOLLIN | EPOLLRDNORM);
}

bool mig_channel_is_rung(const struct mig_channel *channel)
{
	return is_open(channel) && atomic_read(&channel->rung);
}

/* Whether it has been rung since the last answer. */
bool mig_channel_answer(struct mig_channel *channel)
{
	return is_open(channel) && atomic_xchg(&channel->rung, 0);
}

bool mig_channel_wants_worker(const struct mig_channels *set, u32 index)
{
	const struct mig_channel *channel = &set->channel[index];

	lockdep_assert_held(&set->lock);

	return set->status == MIG_STATUS_READY && !channel->ended && !channel->worker &&
	       (channel->opened || (!index && set->warm_up));
}

/* @worker is about to get a file. */
void mig_channel_attach(struct mig_channels *set, u32 index, struct pid *worker)
{
	struct mig_channel *channel = &set->channel[index];

	channel->worker = get_pid(worker);
	channel->generation = atomic64_inc_return(&last_generation);
	channel->has_file = true;
	set->warm_up = false;
	trace_channel(set, index);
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
