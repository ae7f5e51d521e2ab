// SPDX-License-Identifier: MIT
/* Makes the workers match the channels. The kernel knows each worker, whoever started it. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bucket.h"
#include "cgroup.h"
#include "options.h"
#include "spawn.h"
#include "workers.h"

#define FIRST_RETRY_MS	10
#define LAST_RETRY_MS	1000

/* What one guest can cost the host by opening channels, and by crashing their workers. */
static const struct rate start_rate = { .burst = 64, .interval_ms = 100 };
static const struct rate log_rate = { .burst = 5, .interval_ms = 60000 };

struct lease {
	struct lease *next;
	uint64_t id;
	struct bucket starts, lines;
	bool has_channels;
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
	lease->next = leases;
	leases = lease;
	return lease;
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
			find_or_add(id);
	closedir(dir);
}

/* A guest can make a worker speak without making it fail. */
static void charge_log(struct lease *lease, unsigned int index, int status)
{
	/* SIGKILL is ours, or the kernel has logged it. */
	bool failed = status && status != SIGKILL;

	if (!failed && !activity_has_lines(lease->id, index))
		return;
	if (bucket_take(&lease->lines, &log_rate) && failed)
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

/* Returns when to try again, or NEVER. */
static uint64_t start(struct lease *lease, const struct mig_channel *channel)
{
	uint64_t now = monotonic_ms();
	pid_t pid;
	int fd;

	if (lease->children[channel->index])
		return NEVER;
	if (!bucket_take(&lease->starts, &start_rate))
		return bucket_next(&lease->starts, &start_rate);
	/* It is by this file that a later migd finds the lease's cgroup. */
	fd = activity_open(lease->id);
	if (fd >= 0)
		close(fd);
	pid = spawn_worker(channel, bucket_next(&lease->lines, &log_rate) > now);
	if (pid < 0)
		return now + LAST_RETRY_MS;
	lease->children[channel->index] = pid;
	lease->nr_children++;
	return NEVER;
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

/* Kills a worker that is not our child. Returns whether it is dead. */
static bool kill_orphan(struct mig_nl *nl, const struct mig_channel *channel)
{
	struct pollfd process = { (int)syscall(SYS_pidfd_open, channel->pid, 0), POLLIN, 0 };
	bool dead = false;

	if (process.fd < 0)
		return false;
	/* Its number could have passed to a stranger before we opened it. */
	if (is_still_worker(nl, channel)) {
		syscall(SYS_pidfd_send_signal, process.fd, SIGKILL, NULL, 0);
		dead = poll(&process, 1, 0) > 0;
	}
	close(process.fd);
	return dead;
}

/* Returns false if nothing will tell us when to try again. */
static bool stop(struct mig_nl *nl, struct lease *lease, const struct mig_channel *channel)
{
	struct mig_activity activity;
	int fd, ret;

	if (channel->pid && (pid_t)channel->pid == lease->children[channel->index]) {
		kill((pid_t)channel->pid, SIGKILL);
		return true;
	}
	if (channel->pid && !kill_orphan(nl, channel))
		return false;

	fd = activity_open(lease->id);
	activity_read(fd, channel->index, &activity);
	ret = mig_channel_release(nl, channel, &activity);
	if (fd >= 0) {
		if (!ret)
			activity_clear(fd, channel->index);
		close(fd);
	}
	return !ret;
}

static bool is_open(uint64_t id, const struct mig_event *open, int count)
{
	for (int i = 0; i < count; i++)
		if (open[i].lease == id)
			return true;
	return false;
}

/* Returns false if something must be tried again. */
static bool forget_ended_leases(struct mig_nl *nl)
{
	struct mig_event *open = NULL;
	bool done = true;
	int count = -1;

	for (struct lease **link = &leases, *lease; (lease = *link);) {
		bool ended = !lease->has_channels && !lease->nr_children;

		if (ended && count < 0)
			count = checked(mig_list_leases(nl, &open));
		ended = ended && !is_open(lease->id, open, count);
		if (!ended || cgroup_remove(lease->id)) {
			done &= !ended;
			link = &lease->next;
			continue;
		}
		activity_erase(lease->id);
		*link = lease->next;
		free(lease);
	}
	free(open);
	return done;
}

uint64_t workers_converge(struct mig_nl *nl)
{
	static uint64_t retry_ms;
	struct mig_channel *channels;
	int count = checked(mig_list_channels(nl, &channels));
	uint64_t due = NEVER;
	bool done = true;

	for (struct lease *lease = leases; lease; lease = lease->next)
		lease->has_channels = false;
	for (struct mig_channel *channel = channels; channel < channels + count; channel++) {
		struct lease *lease = find_or_add(channel->lease);

		lease->has_channels = true;
		if (channel->wants_worker)
			due = earlier(due, start(lease, channel));
		else if (channel->generation && channel->state == MIG_MDEV_CHANNEL_STATE_DRAINING)
			done &= stop(nl, lease, channel);
	}
	free(channels);
	done &= forget_ended_leases(nl);

	retry_ms = done ? 0 : earlier(2 * retry_ms ?: FIRST_RETRY_MS, LAST_RETRY_MS);
	return done ? due : earlier(due, monotonic_ms() + retry_ms);
}
