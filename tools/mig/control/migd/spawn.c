// SPDX-License-Identifier: MIT
/* From fork() to the worker's exec(). */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "activity.h"
#include "attach.h"
#include "options.h"
#include "saves.h"
#include "shm.h"
#include "spawn.h"

/* @keep_fd may be -1. */
static void detach(bool quiet, int keep_fd)
{
	int null = open("/dev/null", O_RDWR);
	sigset_t none;

	setsid();
	if (null < 0)
		err(EXIT_FAILURE, "/dev/null");
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	if (quiet)
		dup2(null, STDERR_FILENO);
	/* Whatever started migd may have left it descriptors that a tenant must not have. */
	close_all_but(keep_fd);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static char *number(const char *option, uint64_t value)
{
	return xasprintf("%s=%" PRIu64, option, value);
}

static char *passed_on(const char *option, int fd)
{
	fcntl(fd, F_SETFD, 0);
	return number(option, fd);
}

/* @error is that of cgroup_fork(). */
static void limit(const struct spawn *spawn, const struct grant *grant, int error)
{
	error = error ?: cgroup_limit(&spawn->user->cgroup, grant->window_bytes, spawn->pinned_mib);
	if (error)
		errx(EXIT_FAILURE, "%s: %s", config.cgroup, strerror(-error));
}

#define MAX_MORE 6

/* @more holds the options that vary. The first ones say where the worker gets its channel. */
static __noreturn void run(const char *instance, const struct grant *grant, uint32_t uid,
			   char *const more[MAX_MORE])
{
	const char *const argv[] = {
		"mig-worker", "--instance", instance, "--cuda", config.cuda,
		"--seccomp", config.seccomp, "--libraries", config.libraries, number("--uid", uid),
		"--device", grant->nodes[0], "--device", grant->nodes[1],
		"--device", grant->nodes[2], "--device", grant->nodes[3],
		"--device", grant->nodes[4],
		more[0], more[1], more[2], more[3], more[4], more[5], NULL
	};

	execv(config.worker, (char **)argv);
	err(EXIT_FAILURE, "%s", config.worker);
}

static void add_options(char **next, const struct spawn *spawn)
{
	char path[PATH_MAX];

	if (shm_is_mounted(spawn->user))
		*next++ = xasprintf("--shm=%s", shm_path(spawn->user, path));
	if (spawn->movable)
		*next++ = "--movable";
	if (spawn->movable && config.state_dir)
		*next = "--keeper=" KEEPER_SOCKET;
}

pid_t spawn_worker(const struct spawn *spawn, const struct mig_channel *channel)
{
	char instance[MIG_MDEV_UUID_SIZE], *options[MAX_MORE] = {};
	int fd, activity, error;
	struct grant grant;
	/* Out of migd's cgroup first: once attached, its death would be the guest's error. */
	pid_t pid = cgroup_fork(&spawn->user->cgroup, &error);

	if (pid)
		return pid;
	detach(spawn->quiet, -1);
	fd = attach_self(channel, instance);
	if (attach_is_late(fd))
		exit(EXIT_SUCCESS);
	if (fd < 0)
		errx(EXIT_FAILURE, "cannot attach to a channel: %s", strerror(-fd));
	activity = activity_open(channel->lease);
	if (activity < 0)
		err(EXIT_FAILURE, "%s", ACTIVITY_DIR);
	if (!grant_read(instance, &grant))
		errx(EXIT_FAILURE, "%s has no record in %s", instance, RUN_DIR);
	limit(spawn, &grant, error);
	options[0] = passed_on("--channel-fd", fd);
	options[1] = passed_on("--activity-fd", activity);
	options[2] = number("--index", channel->index);
	add_options(&options[3], spawn);
	run(instance, &grant, user_id(spawn->user, channel->lease, &grant), options);
}

pid_t spawn_spare(const struct spawn *spawn, const char *instance, const struct grant *grant,
		  int socket)
{
	char *options[MAX_MORE] = {};
	int error;
	pid_t pid = cgroup_fork(&spawn->user->cgroup, &error);

	if (pid)
		return pid;
	detach(spawn->quiet, socket);
	limit(spawn, grant, error);
	options[0] = passed_on("--spare-fd", socket);
	add_options(&options[1], spawn);
	run(instance, grant, spawn->user->uid, options);
}
