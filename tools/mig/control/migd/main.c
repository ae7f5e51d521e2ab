// SPDX-License-Identifier: MIT
/* migd: makes the GPUs and the workers match what the kernel wants. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach.h"
#include "bucket.h"
#include "gpus.h"
#include "idle.h"
#include "options.h"
#include "process.h"
#include "saves.h"
#include "spares.h"
#include "startup.h"
#include "workers.h"

#define MIGD_LOCK	RUN_DIR "/migd.lock"
/* A create makes several hints. One look for idle slices serves them all. */
#define IDLE_DELAY_MS	100

enum { SIGNALS, GPU_HINTS, CHANNEL_HINTS, PROBE, NR_SOURCES };

/* A guest can make hints without end, by opening and closing a channel. */
static const struct rate pass_rate = { .burst = 200, .interval_ms = 20 };

static struct mig_nl *connect_kernel(const char *group)
{
	struct mig_nl *nl = mig_subscribe(group);

	if (!nl)
		errx(EXIT_FAILURE, "%s", mig_error());
	return nl;
}

/* Children do not inherit this kind of lock, so it goes with this process. */
static void take_lock(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd;

	errno = -make_dirs(RUN_DIR);
	fd = errno ? -1 : open(MIGD_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", MIGD_LOCK);
	/* One that has just been killed takes a moment to go. */
	for (int tries = 0; fcntl(fd, F_SETLK, &lock); tries++) {
		if (tries == 20)
			errx(EXIT_FAILURE, "another migd is running; stop it first");
		usleep(50000);
	}
}

static int catch_signals(void)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		err(EXIT_FAILURE, "signalfd");
	return fd;
}

static __noreturn void too_old_for(const char *option)
{
	errx(EXIT_FAILURE, "the loaded mig_mdev is too old for %s; %s", option,
	     "reboot or reload it, or leave the option out");
}

/* An older module cannot attach a spare, and does not say when a waiting worker is wanted. */
static void suit_module(struct mig_nl *nl)
{
	if ((config.plain_ids || config.model_in_names) && mig_lacks_type_options(nl))
		too_old_for(config.plain_ids ? "--type-ids plain" : "--type-names model");
	/* A module that knows the attribute goes on to look for the GPU. */
	if (config.movable && mig_gpu_set_movable(nl, "none", true) == -EINVAL)
		too_old_for("--movable");
	if (!module_is_old())
		return;
	if (config.pinned_mib)
		too_old_for("--pinned-memory");
	config.spares = false;
	config.idle_until_opened = false;
}

/* This only tidies up. After SIGKILL, the next migd finds out how far this one got. */
static __noreturn void stop(void)
{
	spares_end(NULL);
	workers_exit();
	exit(EXIT_SUCCESS);
}

static void handle_signals(int fd)
{
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGHUP)
			gpus_probe();
		else if (info.ssi_signo != SIGCHLD)
			stop();
	}
}

int main(int argc, char **argv)
{
	struct mig_nl *nl, *gpu_hints, *channel_hints;
	uint64_t gpus_due = 0, workers_due = 0, spares_due = 0, idle_due = 0, due;
	struct pollfd sources[NR_SOURCES];
	struct bucket passes = {};
	int status;
	pid_t pid;

	parse_options(argc, argv);
	umask(022);
	nl = connect_kernel(NULL);
	gpu_hints = connect_kernel(MIG_MDEV_MCGRP_GPUS);
	channel_hints = connect_kernel(MIG_MDEV_MCGRP_CHANNELS);
	suit_module(nl);
	take_lock();
	sources[SIGNALS] = (struct pollfd){ .fd = catch_signals(), .events = POLLIN };
	sources[GPU_HINTS] = (struct pollfd){ .fd = mig_fd(gpu_hints), .events = POLLIN };
	sources[CHANNEL_HINTS] = (struct pollfd){ .fd = mig_fd(channel_hints), .events = POLLIN };
	saves_start();
	workers_init();
	gpus_probe();

	for (;;) {
		bool vacated = false;

		if (workers_due <= monotonic_ms())
			workers_due = bucket_take(&passes, &pass_rate) ?
				      workers_converge(nl, &vacated) :
				      bucket_next(&passes, &pass_rate);
		if (vacated || spares_due <= monotonic_ms())
			spares_due = spares_converge(nl, workers_have_left);
		if (gpus_due <= monotonic_ms())
			gpus_due = gpus_converge(nl);
		if (idle_due <= monotonic_ms())
			idle_due = idle_converge(nl);
		due = earlier(earlier(gpus_due, workers_due), earlier(spares_due, idle_due));
		due = earlier(due, startup_converge());

		sources[PROBE] = (struct pollfd){ .fd = gpus_probe_fd(), .events = POLLIN };
		if (poll(sources, NR_SOURCES, ms_until(due)) < 0)
			continue;
		if (sources[PROBE].revents) {
			gpus_read_probe();
			gpus_due = 0;
		}
		if (sources[GPU_HINTS].revents) {
			mig_drain_gpus(gpu_hints, gpus_kick);
			gpus_due = gpus_all_carved() ? gpus_due : 0;
			spares_due = 0;
			idle_due = earlier(idle_due, monotonic_ms() + IDLE_DELAY_MS);
		}
		if (sources[CHANNEL_HINTS].revents) {
			mig_drain(channel_hints);
			workers_due = 0;
		}
		if (!sources[SIGNALS].revents)
			continue;
		handle_signals(sources[SIGNALS].fd);
		while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
			if (gpus_reaped(nl, pid, status)) {
				gpus_due = 0;
				spares_due = 0;
			} else if (spares_reaped(pid, status)) {
				spares_due = 0;
			} else if (idle_reaped(pid, status)) {
				idle_due = 0;
			} else if (!saves_reaped(pid)) {
				workers_reaped(pid, status);
				workers_due = 0;
			}
		}
	}
}
