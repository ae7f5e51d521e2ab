// SPDX-License-Identifier: MIT
/* From fork() to the worker's exec(). */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/mig_channel.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "activity.h"
#include "cgroup.h"
#include "grant.h"
#include "options.h"
#include "process.h"
#include "spawn.h"

/* A range that systemd leaves unused. */
#define FIRST_UID	0x70000000U
#define UID_ROUNDS	4096

static void detach(bool quiet)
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
	close_range(STDERR_FILENO + 1, ~0U, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int attach(struct mig_channel_attach *arg)
{
	int control = open("/dev/mig-mdev", O_RDWR | O_CLOEXEC), fd;

	if (control < 0)
		err(EXIT_FAILURE, "/dev/mig-mdev");
	fd = ioctl(control, MIG_CHANNEL_ATTACH, arg);
	/* The channel has closed since the dump. */
	if (fd < 0 && (errno == EBUSY || errno == ENOENT))
		exit(EXIT_SUCCESS);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot attach to a channel");
	return fd;
}

static char *number(uint64_t value)
{
	return xasprintf("%" PRIu64, value);
}

static char *passed_on(int fd)
{
	fcntl(fd, F_SETFD, 0);
	return number(fd);
}

/* Leases with workers never share a place, and a place's successive leases differ too. */
static uint64_t uid_of(uint64_t lease, const struct grant *grant)
{
	return FIRST_UID + lease % UID_ROUNDS * GRANT_PLACES + grant->place;
}

static __noreturn void run(const struct mig_channel_attach *arg, const struct grant *grant,
			   int channel, int activity)
{
	const char *const argv[] = {
		"mig-worker", "--channel-fd", passed_on(channel), "--instance", arg->instance,
		"--activity-fd", passed_on(activity), "--index", number(arg->index),
		"--cuda", config.cuda, "--seccomp", config.seccomp,
		"--uid", number(uid_of(arg->lease, grant)),
		"--device", grant->nodes[0], "--device", grant->nodes[1],
		"--device", grant->nodes[2], "--device", grant->nodes[3],
		"--device", grant->nodes[4], NULL
	};

	execv(config.worker, (char **)argv);
	err(EXIT_FAILURE, "%s", config.worker);
}

pid_t spawn_worker(const struct mig_channel *channel, uint32_t pinned_mib, bool quiet)
{
	struct mig_channel_attach arg = { .lease = channel->lease, .index = channel->index };
	int fd, activity, ret;
	struct grant grant;
	pid_t pid = fork();

	if (pid)
		return pid;
	detach(quiet);
	/* Out of migd's cgroup first: once attached, its death would be the guest's error. */
	ret = cgroup_join(arg.lease);
	fd = attach(&arg);
	activity = activity_open(arg.lease);
	if (activity < 0)
		err(EXIT_FAILURE, "%s", ACTIVITY_DIR);
	if (!grant_read(arg.instance, &grant))
		errx(EXIT_FAILURE, "%s has no record in %s", arg.instance, RUN_DIR);
	ret = ret ?: cgroup_limit(arg.lease, grant.window_bytes +
				  ((uint64_t)pinned_mib << MIB_SHIFT));
	if (ret)
		errx(EXIT_FAILURE, "%s: %s", config.cgroup, strerror(-ret));
	run(&arg, &grant, fd, activity);
}
