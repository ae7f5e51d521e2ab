// SPDX-License-Identifier: GPL-2.0
/* The time that leases use: their events, the totals and the snapshot. */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/slab.h>

#include "event.h"
#include "usage.h"

/* Cloud Hypervisor sets its devices running as it shuts a VM down. That is not running on. */
#define SHUTDOWN_NS	(5ULL * NSEC_PER_SEC)

/*
 * Guards the lists and all that is on them. A lease's events are emitted under
 * it, so the totals always agree with the journal's newest sequence number.
 */
static DEFINE_MUTEX(mig_usage_lock);
static LIST_HEAD(totals);
static LIST_HEAD(open_usages);
static u64 last_lease;

/* Called when a GPU is registered, so that ending a lease needs no memory. */
struct mig_total *mig_total_get(const char *gpu, const char *model, const char *profile)
{
	struct mig_total *total;

	mutex_lock(&mig_usage_lock);
	list_for_each_entry(total, &totals, node)
		if (!strcmp(total->gpu, gpu) && !strcmp(total->profile, profile))
			goto out;
	total = kzalloc(sizeof(*total), GFP_KERNEL);
	if (total) {
		strscpy(total->gpu, gpu, sizeof(total->gpu));
		strscpy(total->model, model, sizeof(total->model));
		strscpy(total->profile, profile, sizeof(total->profile));
		list_add_tail(&total->node, &totals);
	}
out:
	mutex_unlock(&mig_usage_lock);
	return total;
}

void mig_totals_exit(void)
{
	struct mig_total *total, *next;

	list_for_each_entry_safe(total, next, &totals, node)
		kfree(total);
}

/* The VM has not left after all. */
static void bill_held(struct mig_usage *usage)
{
	usage->record.ready_ns += usage->held_ns;
	usage->record.saved_ns = 0;
	usage->held_ns = 0;
	usage->resumed = 0;
}

static void advance(struct mig_usage *usage, u64 now)
{
	lockdep_assert_held(&mig_usage_lock);

	usage->record.duration_ns += now - usage->clock;
	if (usage->ready && !usage->lost && !usage->record.revoked)
		usage->held_ns += now - usage->clock;
	else if (!usage->record.ready_ns && !usage->held_ns)
		usage->record.ready_after_ns += now - usage->clock;
	usage->clock = now;
	if (!usage->record.saved_ns || (usage->resumed && now - usage->resumed > SHUTDOWN_NS))
		bill_held(usage);
}

/* A process can give itself and its cgroups almost any name. */
static void make_printable(char *text)
{
	for (; *text; text++)
		if (!isascii(*text) || !isprint(*text))
			*text = '?';
}

static void describe_opener(struct mig_event *record)
{
	record->pid = task_tgid_nr(current);
	record->uid = from_kuid_munged(&init_user_ns, current_uid());
	get_task_comm(record->comm, current->group_leader);
	make_printable(record->comm);
#ifdef CONFIG_CGROUPS
	/* From the hierarchy's root, whatever the opener's namespace. A long path is cut. */
	rcu_read_lock();
	cgroup_path(task_dfl_cgroup(current), record->cgroup, sizeof(record->cgroup));
	rcu_read_unlock();
	make_printable(record->cgroup);
#endif
}

/* The caller has described the slice in usage->record. The lease is current's. */
void mig_usage_checkout(struct mig_usage *usage, struct mig_total *total, bool ready)
{
	struct mig_event *record = &usage->record;

	describe_opener(record);
	usage->total = total;
	usage->ready = ready;
	usage->open = true;

	mutex_lock(&mig_usage_lock);
	record->lease = ++last_lease;
	record->start_ns = ktime_get_real_ns();
	usage->clock = ktime_get_boottime_ns();
	list_add_tail(&usage->node, &open_usages);
	mig_event_emit(record, MIG_MDEV_EVENT_TYPE_CHECKOUT);
	mutex_unlock(&mig_usage_lock);
}

void mig_usage_set_ready(struct mig_usage *usage, bool ready)
{
	mutex_lock(&mig_usage_lock);
	advance(usage, ktime_get_boottime_ns());
	usage->lost |= usage->ready && !ready;
	usage->ready = ready;
	mutex_unlock(&mig_usage_lock);
}

int mig_usage_verdict(struct mig_usage *usage, enum mig_mdev_verdict verdict)
{
	int ret = 0;

	mutex_lock(&mig_usage_lock);
	if (!usage->open) {
		ret = -ENOENT;
	} else if (usage->record.verdict != verdict) {
		advance(usage, ktime_get_boottime_ns());
		usage->record.verdict = verdict;
		mig_event_emit(&usage->record, MIG_MDEV_EVENT_TYPE_VERDICT);
	}
	mutex_unlock(&mig_usage_lock);
	return ret;
}

int mig_usage_revoke(struct mig_usage *usage)
{
	int ret = 0;

	mutex_lock(&mig_usage_lock);
	if (!usage->open) {
		ret = -ENOENT;
	} else if (!usage->record.revoked) {
		advance(usage, ktime_get_boottime_ns());
		usage->record.revoked = true;
		mig_event_emit(&usage->record, MIG_MDEV_EVENT_TYPE_REVOKED);
	}
	mutex_unlock(&mig_usage_lock);
	return ret;
}

/* From here on the time is the next lease's, if the slice is @at_rest and stays so. */
void mig_usage_saved(struct mig_usage *usage, u64 time_ns, bool at_rest)
{
	mutex_lock(&mig_usage_lock);
	advance(usage, ktime_get_boottime_ns());
	bill_held(usage);
	if (at_rest)
		usage->record.saved_ns = time_ns;
	mig_event_emit(&usage->record, MIG_MDEV_EVENT_TYPE_SAVED);
	mutex_unlock(&mig_usage_lock);
}

void mig_usage_resumed(struct mig_usage *usage)
{
	mutex_lock(&mig_usage_lock);
	if (usage->record.saved_ns && !usage->resumed)
		usage->resumed = ktime_get_boottime_ns();
	mutex_unlock(&mig_usage_lock);
}

/* The time up to the save was the source's. This is the only way for ready_ns to fall. */
static void take_over(struct mig_event *record, const struct mig_origin *origin)
{
	u64 billed_from = record->start_ns + record->ready_after_ns, overlap;

	record->from = *origin;
	overlap = min(max(origin->time_ns, billed_from) - billed_from, record->ready_ns);
	record->ready_ns -= overlap;
	record->ready_after_ns += overlap;
}

/* @origin is NULL if the lease had a VM of its own before. Only its first origin counts. */
void mig_usage_restored(struct mig_usage *usage, const struct mig_origin *origin)
{
	mutex_lock(&mig_usage_lock);
	advance(usage, ktime_get_boottime_ns());
	bill_held(usage);
	if (origin && !usage->record.from.lease)
		take_over(&usage->record, origin);
	mig_event_emit(&usage->record, MIG_MDEV_EVENT_TYPE_RESTORED);
	mutex_unlock(&mig_usage_lock);
}

/* An event that changes nothing. */
void mig_usage_note(struct mig_usage *usage, enum mig_mdev_event_type type, const char *reason)
{
	mutex_lock(&mig_usage_lock);
	advance(usage, ktime_get_boottime_ns());
	strscpy(usage->record.reason, reason, sizeof(usage->record.reason));
	mig_event_emit(&usage->record, type);
	usage->record.reason[0] = '\0';
	mutex_unlock(&mig_usage_lock);
}

void mig_usage_checkin(struct mig_usage *usage)
{
	mutex_lock(&mig_usage_lock);
	advance(usage, ktime_get_boottime_ns());
	usage->open = false;
	list_del(&usage->node);
	usage->total->leases++;
	usage->total->duration_ns += usage->record.duration_ns;
	usage->total->ready_ns += usage->record.ready_ns;
	mig_event_emit(&usage->record, MIG_MDEV_EVENT_TYPE_CHECKIN);
	mutex_unlock(&mig_usage_lock);
}

void mig_usage_add_activity(struct mig_usage *usage, const struct mig_activity *activity)
{
	struct mig_activity *sum = &usage->record.activity;

	mutex_lock(&mig_usage_lock);
	sum->launches += activity->launches;
	sum->copied_bytes += activity->copied_bytes;
	sum->peak_memory_bytes = max(sum->peak_memory_bytes, activity->peak_memory_bytes);
	mutex_unlock(&mig_usage_lock);
}

void mig_usage_emit_activity(struct mig_usage *usage)
{
	mutex_lock(&mig_usage_lock);
	mig_event_emit(&usage->record, MIG_MDEV_EVENT_TYPE_ACTIVITY);
	mutex_unlock(&mig_usage_lock);
}

int mig_usage_snapshot(const struct mig_snapshot_ops *ops, void *arg)
{
	struct mig_total *total;
	struct mig_usage *usage;
	int ret = 0;
	u64 now;

	mutex_lock(&mig_usage_lock);
	now = ktime_get_boottime_ns();
	if (ops->head)
		ret = ops->head(mig_event_newest(), arg);
	list_for_each_entry(total, &totals, node)
		if (ops->total && total->leases)
			ret = ret ?: ops->total(total, arg);
	list_for_each_entry(usage, &open_usages, node) {
		advance(usage, now);
		ret = ret ?: ops->lease(&usage->record, arg);
	}
	mutex_unlock(&mig_usage_lock);
	return ret;
}
