// SPDX-License-Identifier: MIT
/* Makes the workers match the channels. The kernel knows each worker, whoever started it. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "activity.h"
#include "options.h"
#include "shm.h"
#include "spares.h"
#include "spawn.h"
#include "work.h"
#include "workers.h"

#define FIRST_RETRY_MS	10
#define LAST_RETRY_MS	1000
/* Among a task's flags in /proc/PID/stat. */
#define PF_EXITING	4

/* What one slice can cost the host by opening channels or leases. */
static const struct rate start_rate = { .burst = 64, .interval_ms = 100 };

struct lease {
	struct lease *next;
	uint64_t id;
	/* Looked up once, when it first has or wants a worker. Empty if it had none by then. */
	char slice[MIG_UUID_TEXT], instance[MIG_MDEV_UUID_SIZE];
	bool looked_up;
	struct user user;
	/* In the latest dump: whether it has any channel or worker, and how many are not free. */
	bool has_channels, has_workers;
	uint32_t taken;
	pid_t children[MIG_MDEV_MAX_CHANNELS];
	unsigned int nr_children;
};

static struct lease *leases;

static struct lease *find_or_add(uint64_t id)
{
	struct lease *lease;

	for (lease = leases; lease; lease = lease->next)
		if (lease->id == id)
			return lease;
	lease = xcalloc(1, sizeof(*lease));
	lease->id = id;
	user_load(&lease->user, id);
	lease->next = leases;
	leases = lease;
	return lease;
}

static bool is_leased(uint32_t uid)
{
	for (struct lease *lease = leases; lease; lease = lease->next)
		if (lease->user.uid == uid)
			return true;
	return false;
}

/* Picks up what an earlier migd left, so that it gets cleared away. */
void workers_init(void)
{
	struct dirent *entry;
	uint64_t id;
	DIR *dir;

	cgroups_init();
	errno = -make_dirs(ACTIVITY_DIR);
	dir = errno ? NULL : opendir(ACTIVITY_DIR);
	if (!dir)
		err(EXIT_FAILURE, "%s", ACTIVITY_DIR);
	while ((entry = readdir(dir)))
		if (parse_number(entry->d_name, UINT64_MAX, &id))
			cgroup_make(&find_or_add(id)->user.cgroup);
	closedir(dir);
	users_sweep(is_leased);
	shm_remove_all();
	errno = -migd_show_running();
	if (errno)
		err(EXIT_FAILURE, "%s", TALLY_DIR);
}

void workers_exit(void)
{
	for (struct lease *lease = leases; lease; lease = lease->next)
		cgroup_set_idle(&lease->user.cgroup, false);
	shm_remove_all();
}

/* A worker that warms up must not slow the boot of a guest that has not asked for it yet. */
static void prioritise(struct lease *lease)
{
	cgroup_set_idle(&lease->user.cgroup, config.idle_until_opened && !lease->taken);
}

/* A guest can make a worker speak without making it fail. */
static void charge_log(struct lease *lease, unsigned int index, int status)
{
	/* SIGKILL is ours, or the kernel has logged it. */
	bool failed = status && status != SIGKILL;
	struct worker_activity entry = activity_read(lease->id, index);

	if (!failed && !entry.lines)
		return;
	if (work_may_log(work_of_slice(lease->slice)) && failed)
		say("lease %" PRIu64 ": the worker of channel %u failed: %s", lease->id, index,
		    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
}

void workers_reaped(pid_t pid, int status)
{
	for (struct lease *lease = leases; lease; lease = lease->next) {
		for (unsigned int i = 0; lease->nr_children && i < MIG_MDEV_MAX_CHANNELS; i++) {
			if (lease->children[i] != pid)
				continue;
			lease->children[i] = 0;
			lease->nr_children--;
			charge_log(lease, i, status);
			return;
		}
	}
}

static pid_t start_cold(struct lease *lease, const struct work *work,
			const struct mig_channel *channel)
{
	const struct spawn spawn = {
		.user = &lease->user,
		.pinned_mib = work->leased.pinned_mib,
		.movable = work->leased.movable,
		.quiet = work_is_quiet(work),
	};

	user_store(&lease->user, lease->id);
	/* If this fails, the worker says so. */
	cgroup_make(&lease->user.cgroup);
	shm_make(&lease->user);
	prioritise(lease);
	return spawn_worker(&spawn, channel);
}

/* Returns when to try again, or NEVER. */
static uint64_t start(struct lease *lease, const struct mig_channel *channel)
{
	struct work *work = work_of_slice(lease->slice);
	pid_t pid;

	/* With no slice, the lease has ended since the dump. */
	if (lease->children[channel->index] || !work)
		return NEVER;
	if (!bucket_take(&work->starts, &start_rate))
		return bucket_next(&work->starts, &start_rate);
	/* This also makes the file by which a later migd finds the lease's cgroup. */
	activity_reset(lease->id, channel->index, true);
	pid = spares_hand_over(work->leased.generation, channel, &lease->user) ?:
	      start_cold(lease, work, channel);
	if (pid < 0)
		return monotonic_ms() + LAST_RETRY_MS;
	prioritise(lease);
	lease->children[channel->index] = pid;
	lease->nr_children++;
	return NEVER;
}

/* A worker that crashes ends its channel, and is then killed like any other. */
static void excuse_unless_dying(const struct mig_channel *channel)
{
	char path[32], text[512], *after_name;
	unsigned int flags;

	snprintf(path, sizeof(path), "/proc/%u/stat", channel->pid);
	after_name = read_text(path, text, sizeof(text)) ? NULL : strrchr(text, ')');
	if (after_name && sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 &&
	    !(flags & PF_EXITING))
		activity_excuse(channel->lease, channel->index);
}

static bool is_still_worker(struct mig_nl *nl, const struct mig_channel *channel)
{
	struct mig_channel *all;
	int count = checked(mig_list_channels(nl, &all));
	bool found = false;

	for (int i = 0; i < count; i++)
		found |= all[i].generation == channel->generation && all[i].pid == channel->pid;
	free(all);
	return found;
}

/* If an earlier migd started the lease's workers, the next one must get their /dev/shm. */
static void recover_shm(struct mig_nl *nl, const struct lease *lease,
			const struct mig_channel *channels, int count)
{
	bool found = shm_is_mounted(&lease->user);

	for (const struct mig_channel *each = channels; !found && each < channels + count; each++) {
		int pidfd = each->lease == lease->id && each->pid ?
			    (int)syscall(SYS_pidfd_open, each->pid, 0) : -1;

		if (pidfd < 0)
			continue;
		found = is_still_worker(nl, each) &&
			shm_take_back(&lease->user, pidfd, (pid_t)each->pid);
		close(pidfd);
	}
}

/* Kills a worker that is not our child. Returns whether it is dead. */
static bool kill_orphan(struct mig_nl *nl, const struct mig_channel *channel)
{
	struct pollfd process = { (int)syscall(SYS_pidfd_open, channel->pid, 0), POLLIN, 0 };
	bool dead = false;

	if (process.fd < 0)
		return false;
	/* Its number could have passed to a stranger before we opened it. */
	if (is_still_worker(nl, channel)) {
		excuse_unless_dying(channel);
		syscall(SYS_pidfd_send_signal, process.fd, SIGKILL, NULL, 0);
		dead = poll(&process, 1, 0) > 0;
	}
	close(process.fd);
	return dead;
}

/* Returns false if nothing will tell us when to try again. */
static bool stop(struct mig_nl *nl, struct lease *lease, const struct mig_channel *channel)
{
	struct worker_activity entry;
	struct mig_activity activity;

	if (channel->pid && (pid_t)channel->pid == lease->children[channel->index]) {
		excuse_unless_dying(channel);
		kill((pid_t)channel->pid, SIGKILL);
		return true;
	}
	if (channel->pid && !kill_orphan(nl, channel))
		return false;

	entry = activity_read(lease->id, channel->index);
	activity = (struct mig_activity){
		.launches = entry.launches,
		.copied_bytes = entry.copied_bytes,
		.peak_memory_bytes = entry.peak_memory_bytes,
	};
	/* In this order, a reader always finds the counts in the entry or in the tally. */
	work_add(work_of_slice(lease->slice), channel, &entry);
	if (mig_channel_release(nl, channel, &activity))
		return false;
	activity_reset(lease->id, channel->index, false);
	return true;
}

static bool is_open(uint64_t id, const struct mig_event *open, int count)
{
	for (int i = 0; i < count; i++)
		if (open[i].lease == id)
			return true;
	return false;
}

/* Returns false if something must be tried again. */
static bool forget_ended_leases(struct mig_nl *nl, bool *vacated)
{
	struct mig_event *open = NULL;
	bool done = true;
	int count = -1;

	for (struct lease **link = &leases, *lease; (lease = *link);) {
		bool ended = !lease->has_channels && !lease->nr_children;

		if (ended && count < 0)
			count = checked(mig_list_leases(nl, &open));
		ended = ended && !is_open(lease->id, open, count);
		if (!ended || user_erase(&lease->user, lease->id)) {
			done &= !ended;
			link = &lease->next;
			continue;
		}
		shm_remove(&lease->user);
		activity_erase(lease->id);
		*link = lease->next;
		free(lease);
		*vacated = true;
	}
	free(open);
	return done;
}

/* Brings the leases up to date with a dump of the channels. */
static void survey(struct mig_nl *nl, const struct mig_channel *channels, int count)
{
	for (struct lease *lease = leases; lease; lease = lease->next) {
		lease->has_channels = false;
		lease->has_workers = false;
		lease->taken = 0;
	}
	for (const struct mig_channel *channel = channels; channel < channels + count; channel++) {
		struct lease *lease = find_or_add(channel->lease);
		const struct work *work;

		lease->has_channels = true;
		lease->has_workers |= !!channel->generation;
		lease->taken += channel->state != MIG_MDEV_CHANNEL_STATE_FREE;
		if (lease->looked_up || !(channel->wants_worker || channel->generation))
			continue;
		lease->looked_up = true;
		work = work_of_lease(nl, lease->id, channels, count);
		if (work)
			copy_string(lease->slice, work->slice, sizeof(lease->slice));
		if (work && work->leased.lease == lease->id)
			memcpy(lease->instance, work->leased.instance, sizeof(lease->instance));
	}
	for (struct lease *lease = leases; lease; lease = lease->next) {
		prioritise(lease);
		work_note_channels(work_of_slice(lease->slice), lease->id, lease->taken);
	}
}

bool workers_have_left(const struct mig_slice *slice)
{
	if (slice->lease) {
		find_or_add(slice->lease);
		return false;
	}
	/* The workers of a lease that ended while no migd ran could be on any instance. */
	for (const struct lease *lease = leases; lease; lease = lease->next)
		if ((lease->has_workers || lease->nr_children) &&
		    (!*lease->instance || !strcmp(lease->instance, slice->instance)))
			return false;
	return true;
}

uint64_t workers_converge(struct mig_nl *nl, bool *vacated)
{
	static uint64_t retry_ms;
	struct mig_channel *channels;
	int count = checked(mig_list_channels(nl, &channels));
	uint64_t due = NEVER;
	bool done = true;

	survey(nl, channels, count);
	for (struct mig_channel *channel = channels; channel < channels + count; channel++) {
		struct lease *lease = find_or_add(channel->lease);

		if (channel->wants_worker) {
			recover_shm(nl, lease, channels, count);
			due = earlier(due, start(lease, channel));
		} else if (channel->generation &&
			   channel->state == MIG_MDEV_CHANNEL_STATE_DRAINING) {
			done &= stop(nl, lease, channel);
		}
	}
	free(channels);
	done &= forget_ended_leases(nl, vacated);

	retry_ms = done ? 0 : earlier(2 * retry_ms ?: FIRST_RETRY_MS, LAST_RETRY_MS);
	return done ? due : earlier(due, monotonic_ms() + retry_ms);
}
