/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_USAGE_H
#define _MIG_USAGE_H

#include <linux/list.h>

#include "journal.h"

/* The ended leases of one profile on one GPU. Lives until the module goes. */
struct mig_total {
	struct list_head node;
	char gpu[MIG_MDEV_UUID_SIZE];
	char model[MIG_MDEV_TEXT_SIZE];
	char profile[MIG_MDEV_NAME_SIZE];
	u64 leases;
	u64 duration_ns;
	u64 ready_ns;
};

/**
 * struct mig_usage - the account of one lease, guarded by mig_usage_lock
 * @node: in the list of open leases
 * @total: where it is added at checkin
 * @record: what its events say; the lease id and the GPU never change
 * @clock: CLOCK_BOOTTIME up to which @record's times are counted
 * @held_ns: the time since the save, which is billed only if the VM runs on here
 * @resumed: CLOCK_BOOTTIME when it began to, or 0
 * @open: between checkout and checkin
 * @ready: its slice is ready
 * @lost: its slice was ready and then failed; no later time is billable
 */
struct mig_usage {
	struct list_head node;
	struct mig_total *total;
	struct mig_event record;
	u64 clock;
	u64 held_ns;
	u64 resumed;
	bool open;
	bool ready;
	bool lost;
};

/* Each callback returns 0 to go on. @head and @total may be NULL. */
struct mig_snapshot_ops {
	int (*head)(u64 seq, void *arg);
	int (*total)(const struct mig_total *total, void *arg);
	int (*lease)(const struct mig_event *lease, void *arg);
};

struct mig_total *mig_total_get(const char *gpu, const char *model, const char *profile);
void mig_totals_exit(void);

void mig_usage_checkout(struct mig_usage *usage, struct mig_total *total, bool ready);
void mig_usage_set_ready(struct mig_usage *usage, bool ready);
int mig_usage_verdict(struct mig_usage *usage, enum mig_mdev_verdict verdict);
int mig_usage_revoke(struct mig_usage *usage);
void mig_usage_saved(struct mig_usage *usage, u64 time_ns, bool at_rest);
void mig_usage_resumed(struct mig_usage *usage);
void mig_usage_restored(struct mig_usage *usage, const struct mig_origin *origin);
void mig_usage_note(struct mig_usage *usage, enum mig_mdev_event_type type, const char *reason);
void mig_usage_checkin(struct mig_usage *usage);
void mig_usage_add_activity(struct mig_usage *usage, const struct mig_activity *activity);
void mig_usage_emit_activity(struct mig_usage *usage);
int mig_usage_snapshot(const struct mig_snapshot_ops *ops, void *arg);

#endif /* _MIG_USAGE_H */
