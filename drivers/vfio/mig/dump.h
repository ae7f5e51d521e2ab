/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_DUMP_H
#define _MIG_DUMP_H

#include <linux/netlink.h>

/* A start function takes the whole dump; mig_dump_send() then hands it out. */
int mig_dump_gpus(struct netlink_callback *cb);
int mig_dump_slices(struct netlink_callback *cb);
int mig_dump_leases(struct netlink_callback *cb);
int mig_dump_channels(struct netlink_callback *cb);
int mig_dump_snapshot(struct netlink_callback *cb);
int mig_dump_send(struct sk_buff *skb, struct netlink_callback *cb);
int mig_dump_done(struct netlink_callback *cb);

int mig_replay_start(struct netlink_callback *cb);
int mig_replay_send(struct sk_buff *skb, struct netlink_callback *cb);

#endif /* _MIG_DUMP_H */
