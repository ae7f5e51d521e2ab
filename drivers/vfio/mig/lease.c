// SPDX-License-Identifier: GPL-2.0
/* Leases, and the rule that two of them never have workers on the same slots. */
#include <linux/pid.h>
#include <linux/slab.h>

#include "lease.h"
#include "trace.h"

/* The registers and netlink number these states alike. */
#define SAME(a, b)	static_assert((a) == (b))
SAME(MIG_STATUS_PENDING, MIG_MDEV_SLICE_STATE_PENDING);
SAME(MIG_STATUS_READY, MIG_MDEV_SLICE_STATE_READY);
SAME(MIG_STATUS_FAILED, MIG_MDEV_SLICE_STATE_FAILED);
SAME(MIG_CHANNEL_FREE, MIG_MDEV_CHANNEL_STATE_FREE);
SAME(MIG_CHANNEL_OPEN, MIG_MDEV_CHANNEL_STATE_OPEN);
SAME(MIG_CHANNEL_DRAINING, MIG_MDEV_CHANNEL_STATE_DRAINING);

static DEFINE_MUTEX(mig_leases_lock);
static LIST_HEAD(leases);

struct mig_lease *mig_lease_alloc(const struct mig_geometry *geometry)
{
	struct mig_lease *lease = kzalloc(sizeof(*lease), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!lease)
		return ERR_PTR(-ENOMEM);
	ret = mig_channels_init(&lease->channels, geometry);
	if (ret) {
		kfree(lease);
		return ERR_PTR(ret);
	}
	kref_init(&lease->ref);
	return lease;
}

static void lease_free(struct kref *ref)
{
	struct mig_lease *lease = container_of(ref, struct mig_lease, ref);

	mig_channels_destroy(&lease->channels);
	kfree(lease);
}

void mig_lease_put(struct mig_lease *lease)
{
	kref_put(&lease->ref, lease_free);
}

static struct mig_lease *find(u64 id)
{
	struct mig_lease *lease;

	lockdep_assert_held(&mig_leases_lock);

	list_for_each_entry(lease, &leases, node)
		if (lease->channels.lease == id)
			return lease;
	return NULL;
}

static void trace_lease(const struct mig_lease *lease, u32 state)
{
	trace_mig_lease_state(lease->channels.lease, lease->usage.record.slice, state);
}

static void set_status(struct mig_lease *lease, u32 status)
{
	mutex_lock(&lease->channels.lock);
	mig_channels_set_status(&lease->channels, status);
	mutex_unlock(&lease->channels.lock);
}

static void follow(struct mig_lease *lease, u32 state, const char *instance, u32 slots)
{
	lockdep_assert_held(&mig_leases_lock);

	strscpy(lease->instance, instance, sizeof(lease->instance));
	lease->slots = slots;
	set_status(lease, state);
}

/* Checks out. The caller has described the slice in lease->usage.record. */
void mig_lease_begin(struct mig_lease *lease, struct mig_total *total, u32 state,
		     const char *instance, u32 slots)
{
	kref_get(&lease->ref);
	mutex_lock(&mig_leases_lock);
	mig_usage_checkout(&lease->usage, total, state == MIG_MDEV_SLICE_STATE_READY);
	lease->channels.lease = lease->usage.record.lease;
	list_add_tail(&lease->node, &leases);
	trace_lease(lease, MIG_TRACE_OPEN);
	follow(lease, state, instance, slots);
	mutex_unlock(&mig_leases_lock);
}

/* The slice's state has changed. */
void mig_lease_follow(struct mig_lease *lease, u32 state, const char *instance, u32 slots)
{
	mutex_lock(&mig_leases_lock);
	mig_usage_set_ready(&lease->usage, state == MIG_MDEV_SLICE_STATE_READY);
	follow(lease, state, instance, slots);
	mutex_unlock(&mig_leases_lock);
}

/* Drops the list's reference if nothing is left to do for @lease. */
static void retire(struct mig_lease *lease)
{
	lockdep_assert_held(&mig_leases_lock);

	if (!lease->ended || lease->workers)
		return;
	if (lease->had_worker)
		mig_usage_emit_activity(&lease->usage);
	trace_lease(lease, MIG_TRACE_RETIRED);
	list_del(&lease->node);
	mig_lease_put(lease);
}

/* Checks in. Workers only start to drain. The caller owes mig_channels_sweep(). */
void mig_lease_end(struct mig_lease *lease)
{
	mig_usage_checkin(&lease->usage);
	mig_irqs_disable(&lease->channels.irqs);
	trace_lease(lease, MIG_TRACE_ENDED);

	mutex_lock(&lease->channels.lock);
	mig_channels_set_status(&lease->channels, MIG_STATUS_REVOKED);
	mig_channels_reset(&lease->channels);
	mig_channels_hint(&lease->channels);
	mutex_unlock(&lease->channels.lock);

	mutex_lock(&mig_leases_lock);
	lease->ended = true;
	retire(lease);
	mutex_unlock(&mig_leases_lock);
}

int mig_lease_verdict(u64 id, enum mig_mdev_verdict verdict)
{
	struct mig_lease *lease;
	int ret;

	mutex_lock(&mig_leases_lock);
	lease = find(id);
	ret = lease ? mig_usage_verdict(&lease->usage, verdict) : -ENOENT;
	mutex_unlock(&mig_leases_lock);
	return ret;
}

int mig_lease_revoke(u64 id)
{
	struct mig_lease *lease;
	int ret;

	mutex_lock(&mig_leases_lock);
	lease = find(id);
	ret = lease ? mig_usage_revoke(&lease->usage) : -ENOENT;
	if (!ret) {
		trace_lease(lease, MIG_TRACE_REVOKED);
		set_status(lease, MIG_STATUS_REVOKED);
	}
	mutex_unlock(&mig_leases_lock);
	return ret;
}

/* migd reuses instances, so an earlier tenant's worker could be on this very one. */
static bool slots_are_clear(const struct mig_lease *lease)
{
	const struct mig_lease *other;

	lockdep_assert_held(&mig_leases_lock);

	list_for_each_entry(other, &leases, node)
		if (other != lease && other->worker_slots & lease->slots &&
		    !strcmp(other->usage.record.gpu, lease->usage.record.gpu))
			return false;
	return true;
}

/*
 * Gives the channel that @arg names its worker, and fills in @arg's instance. The
 * caller owes mig_channel_drop_file() and mig_lease_put().
 */
struct mig_lease *mig_lease_attach(struct mig_worker_attach *arg, struct pid *worker)
{
	struct mig_lease *lease;
	int ret = -ENOENT;

	BUILD_BUG_ON(sizeof(arg->instance) != sizeof(lease->instance));
	mutex_lock(&mig_leases_lock);
	lease = find(arg->lease);
	if (!lease || arg->index >= lease->channels.count)
		goto out;

	mutex_lock(&lease->channels.lock);
	if (!slots_are_clear(lease) || !mig_channel_wants_worker(&lease->channels, arg->index)) {
		ret = -EBUSY;
	} else if (arg->flags & MIG_ATTACH_INSTANCE &&
		   strncmp(arg->instance, lease->instance, sizeof(arg->instance))) {
		ret = -ESTALE;
	} else {
		mig_channel_attach(&lease->channels, arg->index, worker);
		lease->workers++;
		lease->worker_slots |= lease->slots;
		lease->had_worker = true;
		strscpy_pad(arg->instance, lease->instance, sizeof(arg->instance));
		kref_get(&lease->ref);
		ret = 0;
	}
	mutex_unlock(&lease->channels.lock);
out:
	mutex_unlock(&mig_leases_lock);
	return ret ? ERR_PTR(ret) : lease;
}

int mig_lease_release(u64 id, u32 index, u64 generation, const struct mig_activity *activity)
{
	struct mig_channel *channel;
	struct mig_lease *lease;
	int ret = -ENOENT;

	mutex_lock(&mig_leases_lock);
	lease = find(id);
	if (!lease || index >= lease->channels.count)
		goto out;

	mutex_lock(&lease->channels.lock);
	channel = &lease->channels.channel[index];
	if (!channel->worker || channel->generation != generation)
		ret = -ESTALE;
	else
		ret = channel->has_file ? -EBUSY : 0;
	if (!ret)
		mig_channel_drop_worker(&lease->channels, index);
	mutex_unlock(&lease->channels.lock);
	if (ret)
		goto out;

	mig_usage_add_activity(&lease->usage, activity);
	if (!--lease->workers)
		lease->worker_slots = 0;
	kref_get(&lease->ref);
	retire(lease);
out:
	mutex_unlock(&mig_leases_lock);
	if (ret)
		return ret;
	mig_channels_sweep(&lease->channels);
	mig_lease_put(lease);
	return 0;
}

static void describe(const struct mig_channels *set, u32 index, bool clear,
		     struct mig_channel_info *info)
{
	const struct mig_channel *channel = &set->channel[index];

	*info = (struct mig_channel_info){
		.lease = set->lease,
		.index = index,
		.state = mig_channel_state(set, index),
		.wants_worker = clear && mig_channel_wants_worker(set, index),
	};
	if (!channel->worker)
		return;
	info->generation = channel->generation;
	/* Once the process is reaped, its number may be another's. */
	if (pid_has_task(channel->worker, PIDTYPE_TGID))
		info->pid = pid_vnr(channel->worker);
}

/* Visits the channels that are not free, or that have or want a worker. */
int mig_visit_channels(int (*fn)(const struct mig_channel_info *info, void *arg), void *arg)
{
	struct mig_channel_info info;
	struct mig_lease *lease;
	int ret = 0;
	u32 i;

	mutex_lock(&mig_leases_lock);
	list_for_each_entry(lease, &leases, node) {
		struct mig_channels *set = &lease->channels;
		bool clear = slots_are_clear(lease);

		mutex_lock(&set->lock);
		set->hinted = false;
		for (i = 0; i < set->count && !ret; i++) {
			describe(set, i, clear, &info);
			if (info.state != MIG_CHANNEL_FREE || info.generation || info.wants_worker)
				ret = fn(&info, arg);
		}
		mutex_unlock(&set->lock);
	}
	mutex_unlock(&mig_leases_lock);
	return ret;
}

/* What is left has workers whose exit nobody reported. */
void mig_leases_exit(void)
{
	struct mig_lease *lease, *next;

	list_for_each_entry_safe(lease, next, &leases, node)
		mig_lease_put(lease);
}
