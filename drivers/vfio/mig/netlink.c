// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family of Documentation/netlink/specs/mig_mdev.yaml. */
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "dump.h"
#include "netlink_policy.h"
#include "notify.h"
#include "prepare.h"
#include "slice.h"

static int refuse(struct genl_info *info, int type, int err, const char *problem)
{
	return mig_refuse(info->extack, info->attrs[type], err, problem);
}

static int require(struct genl_info *info, int type, const char *problem)
{
	return info->attrs[type] ? 0 : refuse(info, type, -EINVAL, problem);
}

static u64 get_u64(struct genl_info *info, int type)
{
	return info->attrs[type] ? nla_get_u64(info->attrs[type]) : 0;
}

static int get_slice_name(struct genl_info *info, int type, const char **name)
{
	const struct nlattr *attr = info->attrs[type];

	if (!attr || strlen(nla_data(attr)) != UUID_STRING_LEN || !uuid_is_valid(nla_data(attr)))
		return refuse(info, type, -EINVAL, "slice must be a UUID");
	*name = nla_data(attr);
	return 0;
}

static int get_reason(struct genl_info *info, int type, char *reason)
{
	return mig_parse_text(info->extack, info->attrs[type], reason, MIG_MDEV_TEXT_SIZE,
			      "reason must be up to 127 bytes of text");
}

static struct mig_gpu *lock_gpu(struct genl_info *info, int type)
{
	if (require(info, type, "pci is missing"))
		return ERR_PTR(-EINVAL);
	return mig_gpu_lock(nla_data(info->attrs[type]), info->extack);
}

static int gpu_new(struct sk_buff *skb, struct genl_info *info)
{
	struct {
		struct mig_catalogue catalogue;
		struct mig_settings settings;
	} *new = kzalloc(sizeof(*new), GFP_KERNEL);
	int ret;

	if (!new)
		return -ENOMEM;
	new->settings.moving = true;
	ret = require(info, MIG_MDEV_A_GPU_PCI, "pci is missing") ?:
	      mig_parse_catalogue(info, &new->catalogue) ?:
	      mig_parse_settings(info, &new->catalogue, &new->settings) ?:
	      mig_gpu_register(nla_data(info->attrs[MIG_MDEV_A_GPU_PCI]), &new->catalogue,
			       &new->settings, info->extack);
	kfree(new);
	return ret;
}

static int gpu_del(struct sk_buff *skb, struct genl_info *info)
{
	return require(info, MIG_MDEV_A_GPU_PCI, "pci is missing") ?:
	       mig_gpu_unregister(nla_data(info->attrs[MIG_MDEV_A_GPU_PCI]), info->extack);
}

static int gpu_set(struct sk_buff *skb, struct genl_info *info)
{
	struct mig_gpu *gpu = lock_gpu(info, MIG_MDEV_A_GPU_PCI);
	int ret;

	if (IS_ERR(gpu))
		return PTR_ERR(gpu);
	gpu->proposed = gpu->settings;
	ret = mig_parse_settings(info, &gpu->catalogue, &gpu->proposed) ?:
	      mig_gpu_configure(gpu, &gpu->proposed, info->extack);
	mig_gpu_unlock(gpu);
	return ret;
}

static int gpu_error(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *xid = info->attrs[MIG_MDEV_A_EVENT_XID];
	char reason[MIG_MDEV_TEXT_SIZE];
	const char *name = NULL;
	struct mig_slice *slice;
	struct mig_gpu *gpu;
	int ret;

	ret = get_reason(info, MIG_MDEV_A_EVENT_REASON, reason);
	if (!ret && info->attrs[MIG_MDEV_A_EVENT_SLICE])
		ret = get_slice_name(info, MIG_MDEV_A_EVENT_SLICE, &name);
	if (ret)
		return ret;
	gpu = lock_gpu(info, MIG_MDEV_A_EVENT_PCI);
	if (IS_ERR(gpu))
		return PTR_ERR(gpu);
	slice = name ? mig_slice_find(gpu, name) : NULL;
	if (name && !slice)
		ret = refuse(info, MIG_MDEV_A_EVENT_SLICE, -ENOENT, "slice is not on that GPU");
	else
		mig_slice_error(gpu, slice, xid ? nla_get_u32(xid) : 0, reason);
	mig_gpu_unlock(gpu);
	return ret;
}

struct report {
	struct genl_info *info;
	const char *name;
	u32 state;
	char text[MIG_MDEV_TEXT_SIZE];
	int ret;
};

static int report_to_gpu(struct mig_gpu *gpu, void *arg)
{
	struct report *report = arg;
	struct mig_slice *slice = mig_slice_find(gpu, report->name);

	if (!slice)
		return 0;
	report->ret = mig_slice_report(slice, get_u64(report->info, MIG_MDEV_A_SLICE_GENERATION),
				       report->state, report->text, report->info->extack);
	return 1;
}

static int slice_set(struct sk_buff *skb, struct genl_info *info)
{
	struct report report = { .info = info };
	int ret;

	ret = get_slice_name(info, MIG_MDEV_A_SLICE_SLICE, &report.name) ?:
	      require(info, MIG_MDEV_A_SLICE_GENERATION, "generation is missing") ?:
	      require(info, MIG_MDEV_A_SLICE_STATE, "state is missing");
	if (ret)
		return ret;
	report.state = nla_get_u32(info->attrs[MIG_MDEV_A_SLICE_STATE]);
	if (report.state == MIG_MDEV_SLICE_STATE_READY)
		ret = require(info, MIG_MDEV_A_SLICE_INSTANCE, "instance is missing") ?:
		      mig_parse_text(info->extack, info->attrs[MIG_MDEV_A_SLICE_INSTANCE],
				     report.text, MIG_MDEV_UUID_SIZE,
				     "instance must be up to 63 bytes of text");
	else if (report.state == MIG_MDEV_SLICE_STATE_FAILED)
		ret = require(info, MIG_MDEV_A_SLICE_REASON, "reason is missing") ?:
		      get_reason(info, MIG_MDEV_A_SLICE_REASON, report.text);
	else
		ret = get_reason(info, MIG_MDEV_A_SLICE_REASON, report.text);
	if (ret)
		return ret;
	if (!mig_visit_gpus(report_to_gpu, &report))
		return refuse(info, MIG_MDEV_A_SLICE_SLICE, -ENOENT, "slice does not exist");
	return report.ret;
}

static int get_fixed_start(struct genl_info *info, u8 *start)
{
	const struct nlattr *attr = info->attrs[MIG_MDEV_A_SLICE_FIXED_START];

	if (attr && nla_get_u32(attr) >= MIG_MDEV_MAX_SLOTS)
		return mig_refuse(info->extack, attr, -EINVAL, "fixed-start must be from 0 to 15");
	*start = attr ? nla_get_u32(attr) : MIG_NOWHERE;
	return 0;
}

static int slice_prepare(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *movable = info->attrs[MIG_MDEV_A_SLICE_MOVABLE];
	struct mig_order order = {
		.pinned_mib = MIG_GPU_DEFAULT,
		.movable = movable ? !!nla_get_u8(movable) : MIG_GPU_DEFAULT,
	};
	const char *name = NULL;

	return get_slice_name(info, MIG_MDEV_A_SLICE_SLICE, &name) ?:
	       mig_parse_text(info->extack, info->attrs[MIG_MDEV_A_SLICE_TENANT], order.tenant,
			      sizeof(order.tenant), "tenant must be up to 127 bytes of text") ?:
	       mig_parse_pinned(info->extack, info->attrs[MIG_MDEV_A_SLICE_PINNED_MIB],
				&order.pinned_mib) ?:
	       get_fixed_start(info, &order.fixed_start) ?:
	       mig_prepare(name, &order);
}

static int lease_set(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *verdict = info->attrs[MIG_MDEV_A_EVENT_VERDICT];
	const struct nlattr *epoch = info->attrs[MIG_MDEV_A_EVENT_EPOCH];
	bool revoke = info->attrs[MIG_MDEV_A_EVENT_REVOKED];
	u64 id = get_u64(info, MIG_MDEV_A_EVENT_LEASE);
	int ret = require(info, MIG_MDEV_A_EVENT_LEASE, "lease is missing");

	if (!ret && !revoke)
		ret = require(info, MIG_MDEV_A_EVENT_VERDICT, "verdict or revoked is missing");
	if (ret)
		return ret;
	if (epoch && strcasecmp(nla_data(epoch), mig_epoch))
		return refuse(info, MIG_MDEV_A_EVENT_EPOCH, -ESTALE, "epoch is not current");

	if (verdict)
		ret = mig_lease_verdict(id, nla_get_u32(verdict));
	if (!ret && revoke)
		ret = mig_lease_revoke(id);
	return ret ? refuse(info, MIG_MDEV_A_EVENT_LEASE, ret, "lease is not open") : 0;
}

static int channel_release(struct sk_buff *skb, struct genl_info *info)
{
	const struct mig_activity activity = {
		.launches = get_u64(info, MIG_MDEV_A_CHANNEL_LAUNCHES),
		.copied_bytes = get_u64(info, MIG_MDEV_A_CHANNEL_COPIED_BYTES),
		.peak_memory_bytes = get_u64(info, MIG_MDEV_A_CHANNEL_PEAK_MEMORY_BYTES),
	};
	int ret;

	ret = require(info, MIG_MDEV_A_CHANNEL_LEASE, "lease is missing") ?:
	      require(info, MIG_MDEV_A_CHANNEL_INDEX, "index is missing") ?:
	      require(info, MIG_MDEV_A_CHANNEL_GENERATION, "generation is missing");
	if (ret)
		return ret;
	ret = mig_lease_release(get_u64(info, MIG_MDEV_A_CHANNEL_LEASE),
				nla_get_u32(info->attrs[MIG_MDEV_A_CHANNEL_INDEX]),
				get_u64(info, MIG_MDEV_A_CHANNEL_GENERATION), &activity);
	if (ret == -EBUSY)
		GENL_SET_ERR_MSG(info, "the worker's descriptor is still open or mapped");
	else if (ret)
		GENL_SET_ERR_MSG(info, "lease, index and generation name no worker");
	return ret;
}

/* To carve GPUs and hand out tenants' channels, CAP_NET_ADMIN is too little. */
static int pre_doit(const struct genl_split_ops *op, struct sk_buff *skb, struct genl_info *info)
{
	if (op->cmd == MIG_MDEV_CMD_LEASE_SET || netlink_capable(skb, CAP_SYS_ADMIN))
		return 0;
	GENL_SET_ERR_MSG(info, "this needs CAP_SYS_ADMIN");
	return -EPERM;
}

#define DO(command, name) {						\
	.cmd = (command), .flags = GENL_ADMIN_PERM, .doit = (name),	\
	.policy = mig_mdev_##name##_nl_policy,				\
	.maxattr = ARRAY_SIZE(mig_mdev_##name##_nl_policy) - 1,		\
}

#define DUMP(command, take) {						\
	.cmd = (command), .flags = GENL_ADMIN_PERM,			\
	.start = (take), .dumpit = mig_dump_send, .done = mig_dump_done, \
}

static const struct genl_ops ops[] = {
	DO(MIG_MDEV_CMD_GPU_NEW, gpu_new),
	DO(MIG_MDEV_CMD_GPU_DEL, gpu_del),
	DO(MIG_MDEV_CMD_GPU_SET, gpu_set),
	DUMP(MIG_MDEV_CMD_GPU_GET, mig_dump_gpus),
	DO(MIG_MDEV_CMD_GPU_ERROR, gpu_error),
	DUMP(MIG_MDEV_CMD_SLICE_GET, mig_dump_slices),
	DO(MIG_MDEV_CMD_SLICE_SET, slice_set),
	DUMP(MIG_MDEV_CMD_LEASE_GET, mig_dump_leases),
	DO(MIG_MDEV_CMD_LEASE_SET, lease_set),
	DUMP(MIG_MDEV_CMD_CHANNEL_GET, mig_dump_channels),
	DO(MIG_MDEV_CMD_CHANNEL_RELEASE, channel_release),
	{
		.cmd = MIG_MDEV_CMD_EVENT_GET,
		.flags = GENL_ADMIN_PERM,
		.start = mig_replay_start,
		.dumpit = mig_replay_send,
		.policy = mig_mdev_event_get_nl_policy,
		.maxattr = ARRAY_SIZE(mig_mdev_event_get_nl_policy) - 1,
	},
	DUMP(MIG_MDEV_CMD_SNAPSHOT_GET, mig_dump_snapshot),
	DO(MIG_MDEV_CMD_SLICE_PREPARE, slice_prepare),
};

static const struct genl_multicast_group groups[] = {
	[MIG_GROUP_EVENTS] = { MIG_MDEV_MCGRP_EVENTS, GENL_MCAST_CAP_NET_ADMIN },
	[MIG_GROUP_GPUS] = { MIG_MDEV_MCGRP_GPUS, GENL_MCAST_CAP_NET_ADMIN },
	[MIG_GROUP_CHANNELS] = { MIG_MDEV_MCGRP_CHANNELS, GENL_MCAST_CAP_NET_ADMIN },
};

/* Without netnsok, so it exists in the initial network namespace only. */
struct genl_family mig_family __ro_after_init = {
	.name = MIG_MDEV_FAMILY_NAME,
	.version = MIG_MDEV_FAMILY_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.pre_doit = pre_doit,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};
