// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mig_mdev.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/keeper.h"
#include "lib/util.h"
#include "moving.h"

struct moving moving;

static struct channel {
	pid_t guest;
	int connection, memory;
	struct mover_worker worker;
} channels[MIG_MDEV_MAX_CHANNELS];
static struct mover_worker (*fork_another)(unsigned int, int, int, bool);
static char *keeper_dir, *keeper_socket;
static uint64_t due = NEVER;
static pid_t keeper;
static FILE *list;

static bool find_owner(pid_t pid, char *owner)
{
	return copy_string(owner, "0", OWNER_SIZE);
}

static void start_keeper(const char *directory)
{
	int listener, kept = open(moving.state_dir, O_DIRECTORY | O_CLOEXEC);

	keeper_dir = xasprintf("%s/keeper", directory);
	keeper_socket = xasprintf("%s/socket", keeper_dir);
	if (kept < 0 || mkdir(keeper_dir, 0755))
		err(EXIT_FAILURE, "%s", kept < 0 ? moving.state_dir : keeper_dir);
	listener = keeper_listen(keeper_socket);
	keeper = listener < 0 ? -1 : fork();
	if (keeper < 0)
		errx(EXIT_FAILURE, "cannot listen on %s", keeper_socket);
	if (keeper) {
		close(listener);
		close(kept);
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		keeper_serve(listener, kept, find_owner);
}

static void choose_next_time(void)
{
	if (moving.every_ms)
		due = monotonic_ms() + 1 + random() % (2L * moving.every_ms);
}

void moving_begin(const char *directory)
{
	char *path = xasprintf("%s/move", directory);

	setenv("MIG_LOCAL_MOVE", path, 1);
	free(path);
	if (moving.state_dir)
		start_keeper(directory);
	path = moving.record ? xasprintf("%s/moves", moving.record) : NULL;
	list = path ? fopen(path, "ae") : NULL;
	if (path && !list)
		err(EXIT_FAILURE, "%s", path);
	free(path);
	choose_next_time();
}

void moving_end(const char *directory)
{
	char *path = xasprintf("%s/move", directory);

	unlink(path);
	free(path);
	if (!keeper)
		return;
	kill(keeper, SIGKILL);
	waitpid(keeper, NULL, 0);
	unlink(keeper_socket);
	rmdir(keeper_dir);
}

const char **moving_add_options(const char **next, int state)
{
	*next++ = "--state-fd";
	*next++ = xasprintf("%d", state);
	if (moving.park_ms) {
		*next++ = "--park-ms";
		*next++ = moving.park_ms;
	}
	if (keeper_socket) {
		*next++ = "--keeper";
		*next++ = keeper_socket;
	}
	return next;
}

void moving_add(unsigned int index, pid_t guest, int connection, int memory,
		struct mover_worker worker)
{
	channels[index] = (struct channel){
		guest, fcntl(connection, F_DUPFD_CLOEXEC, 0), fcntl(memory, F_DUPFD_CLOEXEC, 0),
		worker,
	};
}

void moving_remove(unsigned int index)
{
	close(channels[index].connection);
	close(channels[index].memory);
	close(channels[index].worker.state);
	channels[index].guest = 0;
}

int moving_timeout(void)
{
	uint64_t now = monotonic_ms();

	return due == NEVER ? -1 : due > now ? (int)(due - now) : 0;
}

static struct mover_worker start(unsigned int index)
{
	return fork_another(index, channels[index].connection, channels[index].memory, true);
}

/* Both workers count in one entry. */
static const char *move_one(unsigned int index, int peers, struct worker_activity *entry)
{
	struct channel *channel = &channels[index];
	pid_t before = channel->worker.pid;
	uint64_t memory = atomic_exchange(&entry->memory_bytes, 0);
	const char *outcome = move_channel(&(struct move){
		channel->guest, channel->memory, &channel->worker, start, index, moving.record,
		peers,
	});

	if (channel->worker.pid == before)
		entry->memory_bytes = memory;
	if (list) {
		fprintf(list, "%s\n", outcome);
		fflush(list);
	}
	return outcome;
}

void moving_serve(int listener, int peers, pid_t *workers, struct worker_activity *activity,
		  struct mover_worker (*fork_worker)(unsigned int, int, int, bool))
{
	int asker = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	bool is_due = monotonic_ms() >= due;
	struct ucred who = {};

	fork_another = fork_worker;
	getsockopt(asker, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){ sizeof(who) });
	for (unsigned int i = 0; i < ARRAY_SIZE(channels); i++) {
		const char *outcome;

		if (!channels[i].guest || (!is_due && channels[i].guest != who.pid))
			continue;
		outcome = move_one(i, peers, &activity[i]);
		workers[i] = channels[i].worker.pid;
		if (channels[i].guest == who.pid)
			send(asker, outcome, strlen(outcome), MSG_NOSIGNAL);
	}
	if (asker >= 0)
		close(asker);
	if (is_due)
		choose_next_time();
}
