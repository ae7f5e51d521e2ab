// SPDX-License-Identifier: GPL-2.0
/* Multicast messages, and the encoding that the dumps share with them. */
#include "notify.h"

/* Larger than any notification. */
#define NOTIFICATION_SIZE	1536

char mig_epoch[UUID_STRING_LEN + 1] __ro_after_init;

/* Appends a message: part of the dump @cb, or a notification if that is NULL. */
int mig_put_message(struct sk_buff *skb, const struct netlink_callback *cb, u8 cmd,
		    mig_put_fn *put, const void *object)
{
	void *header;

	header = genlmsg_put(skb, cb ? NETLINK_CB(cb->skb).portid : 0, cb ? cb->nlh->nlmsg_seq : 0,
			     &mig_family, cb ? NLM_F_MULTI : 0, cmd);
	if (!header)
		return -EMSGSIZE;
	if (put(skb, object)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* Leaves the attribute out if @text is empty. */
bool mig_put_text(struct sk_buff *skb, int type, const char *text)
{
	return *text && nla_put_string(skb, type, text);
}

static bool put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, MIG_MDEV_A_EVENT_PAD);
}

static bool put_origin(struct sk_buff *skb, const struct mig_origin *from)
{
	return nla_put_string(skb, MIG_MDEV_A_EVENT_FROM_EPOCH, from->epoch) ||
	       nla_put_string(skb, MIG_MDEV_A_EVENT_FROM_SLICE, from->slice) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_FROM_LEASE, from->lease) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_FROM_NS, from->time_ns);
}

bool mig_put_lease(struct sk_buff *skb, const void *object)
{
	const struct mig_event *event = object;

	if (nla_put_string(skb, MIG_MDEV_A_EVENT_EPOCH, mig_epoch) ||
	    nla_put_string(skb, MIG_MDEV_A_EVENT_GPU, event->gpu) ||
	    mig_put_text(skb, MIG_MDEV_A_EVENT_SLICE, event->slice) ||
	    mig_put_text(skb, MIG_MDEV_A_EVENT_PROFILE, event->profile) ||
	    mig_put_text(skb, MIG_MDEV_A_EVENT_TENANT, event->tenant))
		return true;
	if (!event->lease)
		return false;
	return put_u64(skb, MIG_MDEV_A_EVENT_LEASE, event->lease) ||
	       nla_put_u32(skb, MIG_MDEV_A_EVENT_VERDICT, event->verdict) ||
	       (event->revoked && nla_put_flag(skb, MIG_MDEV_A_EVENT_REVOKED)) ||
	       nla_put_u32(skb, MIG_MDEV_A_EVENT_PID, event->pid) ||
	       nla_put_u32(skb, MIG_MDEV_A_EVENT_UID, event->uid) ||
	       nla_put_string(skb, MIG_MDEV_A_EVENT_COMM, event->comm) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_START_NS, event->start_ns) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_DURATION_NS, event->duration_ns) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_READY_NS, event->ready_ns) ||
	       mig_put_text(skb, MIG_MDEV_A_EVENT_MODEL, event->model) ||
	       mig_put_text(skb, MIG_MDEV_A_EVENT_CGROUP, event->cgroup) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_READY_AFTER_NS, event->ready_after_ns) ||
	       (event->saved_ns && put_u64(skb, MIG_MDEV_A_EVENT_SAVED_NS, event->saved_ns)) ||
	       (event->from.lease && put_origin(skb, &event->from));
}

static bool put_activity(struct sk_buff *skb, const struct mig_activity *activity)
{
	return put_u64(skb, MIG_MDEV_A_EVENT_LAUNCHES, activity->launches) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_COPIED_BYTES, activity->copied_bytes) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_PEAK_MEMORY_BYTES, activity->peak_memory_bytes);
}

bool mig_put_event(struct sk_buff *skb, const void *object)
{
	const struct mig_event *event = object;

	return nla_put_u32(skb, MIG_MDEV_A_EVENT_TYPE, event->type) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_SEQ, event->seq) ||
	       put_u64(skb, MIG_MDEV_A_EVENT_TIME_NS, event->time_ns) ||
	       mig_put_lease(skb, event) ||
	       mig_put_text(skb, MIG_MDEV_A_EVENT_REASON, event->reason) ||
	       (event->xid && nla_put_u32(skb, MIG_MDEV_A_EVENT_XID, event->xid)) ||
	       (event->size && (nla_put_u32(skb, MIG_MDEV_A_EVENT_START, event->start) ||
				nla_put_u32(skb, MIG_MDEV_A_EVENT_SIZE, event->size))) ||
	       (event->type == MIG_MDEV_EVENT_TYPE_ACTIVITY && put_activity(skb, &event->activity));
}

static void notify(enum mig_group group, u8 cmd, mig_put_fn *put, const void *object)
{
	struct sk_buff *skb;

	if (!genl_has_listeners(&mig_family, &init_net, group))
		return;
	skb = genlmsg_new(NOTIFICATION_SIZE, GFP_KERNEL);
	if (!skb || mig_put_message(skb, NULL, cmd, put, object)) {
		/* As after an overrun, the listeners must dump. */
		nlmsg_free(skb);
		genl_set_err(&mig_family, &init_net, 0, group, -ENOBUFS);
		return;
	}
	/* If it were allowed to sleep, netlink would yield to a congested listener. */
	genlmsg_multicast(&mig_family, skb, 0, group, GFP_NOWAIT);
}

void mig_notify_event(const struct mig_event *event)
{
	notify(MIG_GROUP_EVENTS, MIG_MDEV_CMD_EVENT_NTF, mig_put_event, event);
}

static bool put_pci(struct sk_buff *skb, const void *pci)
{
	return nla_put_string(skb, MIG_MDEV_A_GPU_PCI, pci);
}

void mig_notify_gpu(const char *pci)
{
	notify(MIG_GROUP_GPUS, MIG_MDEV_CMD_GPU_CHANGE_NTF, put_pci, pci);
}

static bool put_lease_id(struct sk_buff *skb, const void *lease)
{
	return nla_put_u64_64bit(skb, MIG_MDEV_A_CHANNEL_LEASE, *(const u64 *)lease,
				 MIG_MDEV_A_CHANNEL_PAD);
}

void mig_notify_channels(u64 lease)
{
	notify(MIG_GROUP_CHANNELS, MIG_MDEV_CMD_CHANNEL_CHANGE_NTF, put_lease_id, &lease);
}
