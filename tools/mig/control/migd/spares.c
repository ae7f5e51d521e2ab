// SPDX-License-Identifier: MIT
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "activity.h"
#include "attach.h"
#include "lib/handover.h"
#include "options.h"
#include "shm.h"
#include "spares.h"
#include "spawn.h"
#include "work.h"

/* A slice that is opened again, moved or removed at once is not worth a spare. */
#define DELAY_MS	250
#define RECHECK_MS	1000
#define END_WAIT_MS	2000

static const struct rate failure_rate = { .burst = 3, .interval_ms = 300000 };

/* It lasts while its slice stays ready, and then until its process has gone. */
struct spare {
	struct spare *next;
	/* As last dumped. The generation is another each time that a slice has been pending. */
	struct mig_slice slice;
	bool ready;
	/* 0 while there is no process. Otherwise @user and @hold are valid. */
	pid_t pid;
	struct user user;
	/* See grant_hold(). */
	int hold;
	/* -1 unless the process is there to be handed a channel. */
	int socket;
	/* 0 until the slice is seen to be vacant. */
	uint64_t start_at;
	struct bucket failures;
};

static struct spare *spares;

#define for_each_spare(spare)	for (struct spare *spare = spares; spare; spare = spare->next)

static struct spare *find(uint64_t generation)
{
	for_each_spare(spare)
		if (spare->slice.generation == generation)
			return spare;
	return NULL;
}

static void close_socket(struct spare *spare)
{
	if (spare->socket >= 0)
		close(spare->socket);
	spare->socket = -1;
}

/* The process has gone, or is a lease's now. */
static void let_go(struct spare *spare)
{
	close_socket(spare);
	grant_release(spare->hold);
	spare->pid = 0;
	spare->start_at = 0;
}

static void dismiss(struct spare *spare)
{
	if (spare->socket < 0)
		return;
	/* Dying takes CPU time, and a carver may be waiting. */
	cgroup_set_idle(&spare->user.cgroup, false);
	kill(spare->pid, SIGKILL);
	close_socket(spare);
}

static void note_failure(struct spare *spare, const char *cause)
{
	bucket_take(&spare->failures, &failure_rate);
	spare->start_at = 0;
	say("slice %s: its spare worker failed: %s%s", spare->slice.slice, cause,
	    bucket_next(&spare->failures, &failure_rate) > monotonic_ms() ?
	    "; it goes without one for a few minutes" : "");
}

/* Returns 0 or -errno. */
static int fork_spare(struct spare *spare, const struct grant *grant)
{
	const struct spawn spawn = {
		.user = &spare->user,
		.pinned_mib = spare->slice.pinned_mib,
		.movable = spare->slice.movable,
		.quiet = work_is_quiet(work_of_slice(spare->slice.slice)),
	};
	int ends[2], ret;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	shm_make(&spare->user);
	cgroup_set_idle(&spare->user.cgroup, true);
	spare->socket = ends[0];
	spare->pid = spawn_spare(&spawn, spare->slice.instance, grant, ends[1]);
	ret = spare->pid < 0 ? -errno : 0;
	close(ends[1]);
	return ret;
}

static void start(struct spare *spare)
{
	struct grant grant;
	int ret;

	spare->hold = grant_hold(spare->slice.instance, &grant);
	if (spare->hold < 0) {
		/* Its instance is being destroyed, or a lease's worker will say what is wrong. */
		spare->start_at = monotonic_ms() + config.rescan_ms;
		return;
	}
	ret = user_new(&spare->user, &grant) ?: fork_spare(spare, &grant);
	if (!ret)
		return;
	cgroup_remove(&spare->user.cgroup);
	shm_remove(&spare->user);
	let_go(spare);
	note_failure(spare, strerror(-ret));
}

/* Returns when to look again, or NEVER. */
static uint64_t replenish(struct spare *spare, bool vacant)
{
	uint64_t now = monotonic_ms(), allowed_at = bucket_next(&spare->failures, &failure_rate);

	if (!vacant) {
		spare->start_at = 0;
		return spare->slice.lease ? NEVER : now + RECHECK_MS;
	}
	if (spare->start_at && spare->start_at <= now)
		start(spare);
	if (spare->pid)
		return NEVER;
	spare->start_at = spare->start_at ?: (allowed_at > now ? allowed_at : now) + DELAY_MS;
	return spare->start_at;
}

static void match_slices(struct mig_nl *nl)
{
	struct mig_slice *slices;
	int count = checked(mig_list_slices(nl, &slices));

	for_each_spare(spare)
		spare->ready = false;
	for (const struct mig_slice *slice = slices; slice < slices + count; slice++) {
		struct spare *spare = find(slice->generation);

		if (slice->state != MIG_MDEV_SLICE_STATE_READY)
			continue;
		if (!spare) {
			spare = xcalloc(1, sizeof(*spare));
			*spare = (struct spare){ .next = spares, .socket = -1 };
			spares = spare;
		}
		spare->slice = *slice;
		spare->ready = true;
	}
	free(slices);
}

/* A new slice can be given the instance of one that has just been removed. */
static bool is_occupied(const char *instance)
{
	for_each_spare(spare)
		if (spare->pid && !strcmp(spare->slice.instance, instance))
			return true;
	return false;
}

uint64_t spares_converge(struct mig_nl *nl, bool (*is_vacant)(const struct mig_slice *slice))
{
	uint64_t due = NEVER;

	if (!config.spares)
		return NEVER;
	match_slices(nl);
	for (struct spare **link = &spares, *spare; (spare = *link);) {
		if (!spare->ready && !spare->pid) {
			*link = spare->next;
			free(spare);
			continue;
		}
		if (!spare->ready)
			dismiss(spare);
		else if (!is_occupied(spare->slice.instance))
			due = earlier(due, replenish(spare, is_vacant(&spare->slice)));
		link = &spare->next;
	}
	return due;
}

bool spares_reaped(pid_t pid, int status)
{
	for_each_spare(spare) {
		if (spare->pid != pid)
			continue;
		if (spare->socket >= 0)
			note_failure(spare, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
								  "see above");
		cgroup_remove(&spare->user.cgroup);
		shm_remove(&spare->user);
		let_go(spare);
		return true;
	}
	return false;
}

void spares_end(const char *pci)
{
	uint64_t deadline = monotonic_ms() + END_WAIT_MS;
	int status;

	for_each_spare(spare)
		if (!pci || !strcmp(spare->slice.pci, pci))
			dismiss(spare);
	for_each_spare(spare) {
		while (spare->pid && spare->socket < 0 && monotonic_ms() < deadline) {
			if (waitpid(spare->pid, &status, WNOHANG) > 0)
				spares_reaped(spare->pid, status);
			else
				usleep(1000);
		}
	}
}

/* One that has failed hangs up before it exits. */
static bool is_waiting(const struct spare *spare)
{
	struct pollfd hangup = { .fd = spare->socket };

	return spare->socket >= 0 && !poll(&hangup, 1, 0);
}

pid_t spares_hand_over(uint64_t generation, const struct mig_channel *channel, struct user *user)
{
	struct handover handover = { .index = channel->index, .channel = -EIO };
	struct spare *spare = find(generation);
	pid_t pid;

	if (!spare || !is_waiting(spare))
		return 0;
	pid = spare->pid;
	handover.activity = activity_open(channel->lease);
	if (handover.activity >= 0)
		handover.channel = attach_child(channel, pid, spare->slice.instance);
	if (handover.channel >= 0) {
		*user = spare->user;
		user_store(user, channel->lease);
		/* The kernel takes it for the worker by now, so it is dealt with as one. */
		if (!handover_send(spare->socket, &handover))
			kill(pid, SIGKILL);
		close(handover.channel);
		let_go(spare);
	} else if (attach_is_late(handover.channel)) {
		pid = -1;
	} else {
		dismiss(spare);
		pid = 0;
	}
	if (handover.activity >= 0)
		close(handover.activity);
	return pid;
}
