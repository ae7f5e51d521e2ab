/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_NOTIFY_H
#define _MIG_NOTIFY_H

#include <net/genetlink.h>

#include "journal.h"

enum mig_group {
	MIG_GROUP_EVENTS,
	MIG_GROUP_GPUS,
	MIG_GROUP_CHANNELS,
};

extern struct genl_family mig_family;
extern char mig_epoch[UUID_STRING_LEN + 1];

/* Fills in the attributes of one message. Returns true if they did not fit. */
typedef bool mig_put_fn(struct sk_buff *skb, const void *object);

int mig_put_message(struct sk_buff *skb, const struct netlink_callback *cb, u8 cmd,
		    mig_put_fn *put, const void *object);
bool mig_put_text(struct sk_buff *skb, int type, const char *text);
bool mig_put_lease(struct sk_buff *skb, const void *event);
bool mig_put_event(struct sk_buff *skb, const void *event);

void mig_notify_event(const struct mig_event *event);
void mig_notify_gpu(const char *pci);
void mig_notify_channels(u64 lease);

#endif /* _MIG_NOTIFY_H */
