// SPDX-License-Identifier: GPL-2.0
/*
 * Netlink dumps. Each is encoded before its first message is sent, so it is
 * consistent and a slow reader holds no lock.
 */
#include <linux/sizes.h>

#include "compat.h"
#include "dump.h"
#include "event.h"
#include "notify.h"
#include "slice.h"

/* Holds the largest message, a GPU with every profile and blocker. */
#define CHUNK_SIZE	SKB_WITH_OVERHEAD(SZ_8K)

/* The messages that are still to be sent, in a chain of buffers. */
struct dump {
	struct sk_buff *first, *last;
};

static struct dump *dump_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct dump) > sizeof(cb->ctx));
	return (struct dump *)cb->ctx;
}

static int add(struct netlink_callback *cb, u8 cmd, mig_put_fn *put, const void *object)
{
	struct dump *dump = dump_of(cb);
	struct sk_buff *chunk = dump->last;
	u32 before = chunk ? chunk->len : 0;
	int ret = 0;

	if (!chunk || mig_put_message(chunk, cb, cmd, put, object)) {
		chunk = alloc_skb(CHUNK_SIZE, GFP_KERNEL_ACCOUNT);
		if (!chunk)
			return -ENOMEM;
		*(dump->last ? &dump->last->next : &dump->first) = chunk;
		dump->last = chunk;
		before = 0;
		ret = mig_put_message(chunk, cb, cmd, put, object);
	}
	cb->min_dump_alloc = max_t(u32, cb->min_dump_alloc, chunk->len - before);
	return ret;
}

int mig_dump_send(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump *dump = dump_of(cb);
	struct sk_buff *chunk;

	while ((chunk = dump->first)) {
		while (chunk->len) {
			u32 len = NLMSG_ALIGN(((struct nlmsghdr *)chunk->data)->nlmsg_len);

			if (len > skb_tailroom(skb))
				return skb->len ?: -EMSGSIZE;
			skb_put_data(skb, chunk->data, len);
			skb_pull(chunk, len);
		}
		dump->first = chunk->next;
		skb_mark_not_on_list(chunk);
		consume_skb(chunk);
	}
	return 0;
}

int mig_dump_done(struct netlink_callback *cb)
{
	kfree_skb_list(dump_of(cb)->first);
	return 0;
}

/* Netlink does not call done() for a dump that failed to start. */
static int started(struct netlink_callback *cb, int ret)
{
	if (ret)
		mig_dump_done(cb);
	return ret;
}

/* On failure the whole message is cancelled, open nests and all. */
static bool put_nest(struct sk_buff *skb, int type, mig_put_fn *put, const void *object)
{
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || put(skb, object))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool put_engines(struct sk_buff *skb, const void *object)
{
	const u32 *engines = object;
	int i;

	for (i = 0; i < MIG_ENGINES; i++)
		if (nla_put_u32(skb, MIG_MDEV_A_ENGINES_DECODERS + i, engines[i]))
			return true;
	return false;
}

/* The object for a nest that describes a GPU's profile or blocker. */
struct part {
	struct mig_gpu *gpu;
	u32 index;
};

static bool put_profile(struct sk_buff *skb, const void *object)
{
	const struct part *part = object;
	const struct mig_profile *profile = &part->gpu->catalogue.profiles[part->index];
	const struct mig_shape *shape = &part->gpu->catalogue.grid.shapes[part->index];

	cond_resched();
	return nla_put_u32(skb, MIG_MDEV_A_PROFILE_ID, profile->id) ||
	       nla_put_string(skb, MIG_MDEV_A_PROFILE_NAME, profile->name) ||
	       nla_put_u32(skb, MIG_MDEV_A_PROFILE_SIZE, shape->size) ||
	       nla_put_u32(skb, MIG_MDEV_A_PROFILE_STARTS, shape->starts) ||
	       nla_put_u32(skb, MIG_MDEV_A_PROFILE_MAX_INSTANCES, shape->max_instances) ||
	       nla_put_u32(skb, MIG_MDEV_A_PROFILE_MEMORY_MIB, profile->memory_mib) ||
	       nla_put_u32(skb, MIG_MDEV_A_PROFILE_SMS, profile->sms) ||
	       put_nest(skb, MIG_MDEV_A_PROFILE_ENGINES, put_engines, shape->engines) ||
	       nla_put_u32(skb, MIG_MDEV_A_PROFILE_AVAILABLE,
			   mig_gpu_available(part->gpu, part->index));
}

static bool put_blocker(struct sk_buff *skb, const void *object)
{
	const struct part *part = object;
	const struct mig_piece *piece = &part->gpu->settings.blocked.pieces[part->index];
	const struct mig_blocker *blocker = &part->gpu->settings.blockers[part->index];

	return nla_put_u32(skb, MIG_MDEV_A_BLOCKER_START, piece->start) ||
	       nla_put_u32(skb, MIG_MDEV_A_BLOCKER_SIZE, piece->size) ||
	       (piece->shape != MIG_NOWHERE &&
		nla_put_u32(skb, MIG_MDEV_A_BLOCKER_PROFILE_ID,
			    part->gpu->catalogue.profiles[piece->shape].id)) ||
	       mig_put_text(skb, MIG_MDEV_A_BLOCKER_REASON, blocker->reason) ||
	       (blocker->temporary && nla_put_flag(skb, MIG_MDEV_A_BLOCKER_TEMPORARY));
}

static bool put_blockers(struct sk_buff *skb, const void *object)
{
	struct part part = *(const struct part *)object;

	for (; part.index < part.gpu->settings.blocked.nr_pieces; part.index++)
		if (put_nest(skb, MIG_MDEV_A_BLOCKERS_BLOCKER, put_blocker, &part))
			return true;
	return false;
}

static bool put_versions(struct sk_buff *skb, const struct mig_settings *settings)
{
	return ((settings->compute_major || settings->compute_minor) &&
		(nla_put_u32(skb, MIG_MDEV_A_GPU_COMPUTE_MAJOR, settings->compute_major) ||
		 nla_put_u32(skb, MIG_MDEV_A_GPU_COMPUTE_MINOR, settings->compute_minor))) ||
	       (settings->cuda_version &&
		nla_put_u32(skb, MIG_MDEV_A_GPU_CUDA_VERSION, settings->cuda_version)) ||
	       mig_put_text(skb, MIG_MDEV_A_GPU_DRIVER_VERSION, settings->driver_version);
}

static bool put_gpu(struct sk_buff *skb, const void *object)
{
	struct part part = *(const struct part *)object;
	const struct mig_catalogue *catalogue = &part.gpu->catalogue;
	const struct mig_settings *settings = &part.gpu->settings;

	if (nla_put_string(skb, MIG_MDEV_A_GPU_PCI, pci_name(part.gpu->pdev)) ||
	    nla_put_u32(skb, MIG_MDEV_A_GPU_STATE, settings->state) ||
	    nla_put_u32(skb, MIG_MDEV_A_GPU_HEALTH, settings->health) ||
	    mig_put_text(skb, MIG_MDEV_A_GPU_REASON, settings->reason) ||
	    nla_put_u8(skb, MIG_MDEV_A_GPU_MOVING, settings->moving) ||
	    put_nest(skb, MIG_MDEV_A_GPU_BLOCKED, put_blockers, &part) ||
	    nla_put_string(skb, MIG_MDEV_A_GPU_UUID, catalogue->uuid) ||
	    mig_put_text(skb, MIG_MDEV_A_GPU_MODEL, catalogue->model) ||
	    nla_put_u32(skb, MIG_MDEV_A_GPU_SLOTS, catalogue->grid.slots) ||
	    put_nest(skb, MIG_MDEV_A_GPU_ENGINES, put_engines, catalogue->grid.engines) ||
	    nla_put_u32(skb, MIG_MDEV_A_GPU_CHANNELS, catalogue->channels) ||
	    nla_put_u32(skb, MIG_MDEV_A_GPU_CHANNEL_SIZE, catalogue->channel_size) ||
	    nla_put_s32(skb, MIG_MDEV_A_GPU_NUMA_NODE, dev_to_node(&part.gpu->pdev->dev)) ||
	    (settings->pinned_mib &&
	     nla_put_u32(skb, MIG_MDEV_A_GPU_PINNED_MIB, settings->pinned_mib)) ||
	    (catalogue->plain_ids && nla_put_flag(skb, MIG_MDEV_A_GPU_PLAIN_IDS)) ||
	    (catalogue->model_in_names && nla_put_flag(skb, MIG_MDEV_A_GPU_MODEL_IN_NAMES)) ||
	    (settings->remove_idle && nla_put_flag(skb, MIG_MDEV_A_GPU_REMOVE_IDLE)) ||
	    (settings->movable && nla_put_u8(skb, MIG_MDEV_A_GPU_MOVABLE, 1)) ||
	    put_versions(skb, settings))
		return true;
	for (; part.index < catalogue->grid.nr_shapes; part.index++)
		if (put_nest(skb, MIG_MDEV_A_GPU_PROFILE, put_profile, &part))
			return true;
	return false;
}

static int add_gpu(struct mig_gpu *gpu, void *cb)
{
	struct part part = { .gpu = gpu };

	return add(cb, MIG_MDEV_CMD_GPU_GET, put_gpu, &part);
}

int mig_dump_gpus(struct netlink_callback *cb)
{
	return started(cb, mig_visit_gpus(add_gpu, cb));
}

static bool put_slice(struct sk_buff *skb, const void *object)
{
	const struct mig_slice *slice = object;

	return nla_put_string(skb, MIG_MDEV_A_SLICE_SLICE, slice->name) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_SLICE_GENERATION, slice->generation,
				 MIG_MDEV_A_SLICE_PAD) ||
	       nla_put_u32(skb, MIG_MDEV_A_SLICE_STATE, slice->state) ||
	       mig_put_text(skb, MIG_MDEV_A_SLICE_REASON, slice->reason) ||
	       mig_put_text(skb, MIG_MDEV_A_SLICE_INSTANCE, slice->instance) ||
	       nla_put_string(skb, MIG_MDEV_A_SLICE_GPU, slice->gpu->catalogue.uuid) ||
	       nla_put_string(skb, MIG_MDEV_A_SLICE_PCI, pci_name(slice->gpu->pdev)) ||
	       nla_put_string(skb, MIG_MDEV_A_SLICE_PROFILE, mig_slice_profile(slice)->name) ||
	       nla_put_u32(skb, MIG_MDEV_A_SLICE_PROFILE_ID, mig_slice_profile(slice)->id) ||
	       (slice->start != MIG_NOWHERE &&
		nla_put_u32(skb, MIG_MDEV_A_SLICE_START, slice->start)) ||
	       nla_put_u32(skb, MIG_MDEV_A_SLICE_SIZE, mig_slice_size(slice)) ||
	       (slice->pinned_mib &&
		nla_put_u32(skb, MIG_MDEV_A_SLICE_PINNED_MIB, slice->pinned_mib)) ||
	       (slice->fixed_start != MIG_NOWHERE &&
		nla_put_u32(skb, MIG_MDEV_A_SLICE_FIXED_START, slice->fixed_start)) ||
	       (slice->movable && nla_put_u8(skb, MIG_MDEV_A_SLICE_MOVABLE, 1)) ||
	       mig_put_text(skb, MIG_MDEV_A_SLICE_TENANT, slice->tenant) ||
	       (slice->lease &&
		nla_put_u64_64bit(skb, MIG_MDEV_A_SLICE_LEASE, slice->lease->channels.lease,
				  MIG_MDEV_A_SLICE_PAD)) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_SLICE_SINCE_NS, slice->since_ns,
				 MIG_MDEV_A_SLICE_PAD);
}

static int add_slices(struct mig_gpu *gpu, void *cb)
{
	struct mig_slice *slice;
	int ret = 0;

	list_for_each_entry(slice, &gpu->slices, node)
		ret = ret ?: add(cb, MIG_MDEV_CMD_SLICE_GET, put_slice, slice);
	return ret;
}

int mig_dump_slices(struct netlink_callback *cb)
{
	return started(cb, mig_visit_gpus(add_slices, cb));
}

static int add_lease(const struct mig_event *lease, void *cb)
{
	return add(cb, MIG_MDEV_CMD_LEASE_GET, mig_put_lease, lease);
}

int mig_dump_leases(struct netlink_callback *cb)
{
	static const struct mig_snapshot_ops ops = { .lease = add_lease };

	return started(cb, mig_usage_snapshot(&ops, cb));
}

static bool put_channel(struct sk_buff *skb, const void *object)
{
	const struct mig_channel_info *info = object;

	return nla_put_u64_64bit(skb, MIG_MDEV_A_CHANNEL_LEASE, info->lease,
				 MIG_MDEV_A_CHANNEL_PAD) ||
	       nla_put_u32(skb, MIG_MDEV_A_CHANNEL_INDEX, info->index) ||
	       nla_put_u32(skb, MIG_MDEV_A_CHANNEL_STATE, info->state) ||
	       (info->generation && nla_put_u64_64bit(skb, MIG_MDEV_A_CHANNEL_GENERATION,
						      info->generation, MIG_MDEV_A_CHANNEL_PAD)) ||
	       (info->pid && nla_put_u32(skb, MIG_MDEV_A_CHANNEL_PID, info->pid)) ||
	       (info->wants_worker && nla_put_flag(skb, MIG_MDEV_A_CHANNEL_WANTS_WORKER));
}

static int add_channel(const struct mig_channel_info *info, void *cb)
{
	return add(cb, MIG_MDEV_CMD_CHANNEL_GET, put_channel, info);
}

int mig_dump_channels(struct netlink_callback *cb)
{
	return started(cb, mig_visit_channels(add_channel, cb));
}

static bool put_head(struct sk_buff *skb, const void *seq)
{
	return nla_put_string(skb, MIG_MDEV_A_SNAPSHOT_EPOCH, mig_epoch) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_SNAPSHOT_SEQ, *(const u64 *)seq,
				 MIG_MDEV_A_SNAPSHOT_PAD) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_SNAPSHOT_TIME_NS, ktime_get_real_ns(),
				 MIG_MDEV_A_SNAPSHOT_PAD);
}

static int add_head(u64 seq, void *cb)
{
	return add(cb, MIG_MDEV_CMD_SNAPSHOT_GET, put_head, &seq);
}

static bool put_total(struct sk_buff *skb, const void *object)
{
	const struct mig_total *total = object;
	const int pad = MIG_MDEV_A_TOTAL_PAD;

	return nla_put_string(skb, MIG_MDEV_A_TOTAL_GPU, total->gpu) ||
	       nla_put_string(skb, MIG_MDEV_A_TOTAL_PROFILE, total->profile) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_TOTAL_LEASES, total->leases, pad) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_TOTAL_DURATION_NS, total->duration_ns, pad) ||
	       nla_put_u64_64bit(skb, MIG_MDEV_A_TOTAL_READY_NS, total->ready_ns, pad) ||
	       mig_put_text(skb, MIG_MDEV_A_TOTAL_MODEL, total->model);
}

static bool put_nested_total(struct sk_buff *skb, const void *total)
{
	return put_nest(skb, MIG_MDEV_A_SNAPSHOT_TOTAL, put_total, total);
}

static int add_nested_total(const struct mig_total *total, void *cb)
{
	return add(cb, MIG_MDEV_CMD_SNAPSHOT_GET, put_nested_total, total);
}

static bool put_nested_lease(struct sk_buff *skb, const void *lease)
{
	return put_nest(skb, MIG_MDEV_A_SNAPSHOT_LEASE, mig_put_lease, lease);
}

static int add_nested_lease(const struct mig_event *lease, void *cb)
{
	return add(cb, MIG_MDEV_CMD_SNAPSHOT_GET, put_nested_lease, lease);
}

int mig_dump_snapshot(struct netlink_callback *cb)
{
	static const struct mig_snapshot_ops ops = {
		.head = add_head,
		.total = add_nested_total,
		.lease = add_nested_lease,
	};

	return started(cb, mig_usage_snapshot(&ops, cb));
}

/* The journal is too large to copy, and its sequence numbers show any gap. */
struct replay {
	u64 next, last;
};

int mig_replay_start(struct netlink_callback *cb)
{
	const struct nlattr *seq = genl_info_dump(cb)->attrs[MIG_MDEV_A_EVENT_SEQ];
	struct replay *replay = (struct replay *)cb->ctx;

	BUILD_BUG_ON(sizeof(*replay) > sizeof(cb->ctx));
	replay->next = seq ? nla_get_u64(seq) : 0;
	replay->last = mig_event_newest();
	return 0;
}

int mig_replay_send(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct replay *replay = (struct replay *)cb->ctx;
	struct mig_event event;

	while (mig_event_read(replay->next, &event) && event.seq <= replay->last) {
		if (mig_put_message(skb, cb, MIG_MDEV_CMD_EVENT_GET, mig_put_event, &event))
			return skb->len ?: -EMSGSIZE;
		replay->next = event.seq + 1;
	}
	return 0;
}
