// SPDX-License-Identifier: GPL-2.0
/* The module's one journal, and its followers. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>

#include "event.h"
#include "notify.h"

#define MAX_RECORDS	SZ_4M

static unsigned int journal_records = 8192;
module_param(journal_records, uint, 0444);
MODULE_PARM_DESC(journal_records, "Records that the journal holds (default 8192)");

/* Guards the journal, and keeps notifications in sequence. */
static DEFINE_MUTEX(mig_journal_lock);
static struct mig_journal journal;

/* Sets the type and the time of @event, and records a copy. Cannot fail. */
void mig_event_emit(struct mig_event *event, enum mig_mdev_event_type type)
{
	mutex_lock(&mig_journal_lock);
	event->type = type;
	event->time_ns = ktime_get_real_ns();
	mig_notify_event(mig_journal_append(&journal, event));
	mutex_unlock(&mig_journal_lock);
}

u64 mig_event_newest(void)
{
	u64 seq;

	mutex_lock(&mig_journal_lock);
	seq = journal.newest;
	mutex_unlock(&mig_journal_lock);
	return seq;
}

/* Copies the first record from @seq on, if there is one. */
bool mig_event_read(u64 seq, struct mig_event *event)
{
	const struct mig_event *record;

	mutex_lock(&mig_journal_lock);
	record = mig_journal_find(&journal, seq);
	if (record)
		*event = *record;
	mutex_unlock(&mig_journal_lock);
	return record;
}

int __init mig_events_init(void)
{
	uuid_t epoch;

	if (!journal_records || journal_records > MAX_RECORDS) {
		pr_err("journal_records must be from 1 to %u\n", MAX_RECORDS);
		return -EINVAL;
	}
	/* Trying anyway would end with the OOM killer. */
	if (PFN_UP(journal_records * sizeof(struct mig_event)) > totalram_pages() / 2) {
		pr_err("journal_records=%u would take more than half of the memory\n",
		       journal_records);
		return -ENOMEM;
	}
	uuid_gen(&epoch);
	snprintf(mig_epoch, sizeof(mig_epoch), "%pUb", &epoch);
	return mig_journal_init(&journal, journal_records);
}

void mig_events_exit(void)
{
	mig_journal_destroy(&journal);
}
