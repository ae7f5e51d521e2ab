/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_JOURNAL_H
#define _MIG_JOURNAL_H

#include <linux/sched.h>
#include <linux/types.h>
#include <linux/uuid.h>
#include <uapi/linux/mig_mdev.h>

struct mig_activity {
	u64 launches;
	u64 copied_bytes;
	u64 peak_memory_bytes;
};

/* The lease whose save a lease was restored from, and the wall clock at that save. */
struct mig_origin {
	char epoch[UUID_STRING_LEN + 1];
	char slice[UUID_STRING_LEN + 1];
	u64 lease;
	u64 time_ns;
};

/*
 * A record, with the fields of the netlink spec's event. The members from @pid
 * on belong to a lease. An error about a GPU without slices has no @slice or
 * @profile, and a slice without a place has no @size.
 */
struct mig_event {
	u64 seq;
	u64 time_ns;
	u32 type;
	u32 xid;
	u32 start;
	u32 size;
	char slice[UUID_STRING_LEN + 1];
	char gpu[MIG_MDEV_UUID_SIZE];
	char profile[MIG_MDEV_NAME_SIZE];
	char tenant[MIG_MDEV_TEXT_SIZE];
	char reason[MIG_MDEV_TEXT_SIZE];

	u32 pid;
	u32 uid;
	u32 verdict;
	bool revoked;
	char comm[TASK_COMM_LEN];
	char model[MIG_MDEV_TEXT_SIZE];
	char cgroup[MIG_MDEV_CGROUP_SIZE];
	u64 lease;
	u64 start_ns;
	u64 duration_ns;
	u64 ready_after_ns;
	u64 ready_ns;
	u64 saved_ns;
	struct mig_origin from;
	struct mig_activity activity;
};

/* A ring that overwrites its oldest records. The caller serialises. */
struct mig_journal {
	struct mig_event *records;
	u32 capacity;
	u64 newest;
};

int mig_journal_init(struct mig_journal *journal, u32 capacity);
void mig_journal_destroy(struct mig_journal *journal);
const struct mig_event *mig_journal_append(struct mig_journal *journal,
					   const struct mig_event *event);
const struct mig_event *mig_journal_find(const struct mig_journal *journal, u64 seq);

#endif /* _MIG_JOURNAL_H */
