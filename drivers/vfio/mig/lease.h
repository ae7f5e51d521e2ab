/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_LEASE_H
#define _MIG_LEASE_H

#include <linux/kref.h>

#include "channel.h"
#include "usage.h"

/* The registers from MIG_REG_MEMORY_MIB on. */
struct mig_facts {
	__le32 memory_mib;
	__le32 sms;
	__le32 capability;
	__le32 cuda_version;
	char driver_version[MIG_DRIVER_VERSION_BYTES];
	char model[MIG_MODEL_BYTES];
};

/**
 * struct mig_lease - one use of a slice by a hypervisor
 * @ref: held by the list, the slice and each channel file
 * @channels: all that the guest uses
 * @facts: what it is told of its slice; guarded by the channels' lock
 * @shown: after a restore, the UUID that it knows its slice by; likewise
 * @usage: all that the accounts see
 * @node: in the list while the lease is open or has workers
 * @instance: the MIG UUID, while the slice is ready
 * @slots: where that instance is
 * @worker_slots: where the workers are or may have been
 * @workers: attached and not released
 * @had_worker: there will be an activity event
 * @ended: checked in
 *
 * mig_leases_lock guards the members from @node on. A lease points to neither
 * its slice nor its GPU, and can outlive both.
 */
struct mig_lease {
	struct kref ref;
	struct mig_channels channels;
	struct mig_facts facts;
	uuid_t shown;
	struct mig_usage usage;

	struct list_head node;
	char instance[MIG_MDEV_UUID_SIZE];
	u32 slots;
	u32 worker_slots;
	u32 workers;
	bool had_worker;
	bool ended;
};

/* A channel, as a dump shows it. */
struct mig_channel_info {
	u64 lease;
	u64 generation;
	u32 index;
	u32 state;
	u32 pid;
	bool wants_worker;
};

struct mig_lease *mig_lease_alloc(const struct mig_geometry *geometry);
void mig_lease_put(struct mig_lease *lease);
void mig_lease_begin(struct mig_lease *lease, struct mig_total *total, u32 state,
		     const char *instance, u32 slots);
void mig_lease_follow(struct mig_lease *lease, u32 state, const char *instance, u32 slots);
void mig_lease_end(struct mig_lease *lease);

int mig_lease_verdict(u64 id, enum mig_mdev_verdict verdict);
int mig_lease_revoke(u64 id);
struct mig_lease *mig_lease_attach(struct mig_worker_attach *arg, struct pid *worker);
int mig_lease_release(u64 id, u32 index, u64 generation, const struct mig_activity *activity);
int mig_visit_channels(int (*fn)(const struct mig_channel_info *info, void *arg), void *arg);
void mig_leases_exit(void);

#endif /* _MIG_LEASE_H */
