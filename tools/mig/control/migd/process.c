// SPDX-License-Identifier: MIT
/* What all of migd's processes share. */
#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "process.h"

void close_all_but(int keep_fd)
{
	keep_fd = keep_fd < 0 ? STDERR_FILENO : keep_fd;
	close_range(STDERR_FILENO + 1, keep_fd - 1, 0);
	close_range(keep_fd + 1, ~0U, 0);
}

pid_t fork_helper(int keep_fd)
{
	pid_t parent = getpid(), pid = fork();
	sigset_t none;

	if (pid)
		return pid;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	close_all_but(keep_fd);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return 0;
}

int checked(int ret)
{
	if (ret < 0)
		errx(EXIT_FAILURE, "lost the mig_mdev module: %s", mig_error());
	return ret;
}

int ms_until(uint64_t when)
{
	uint64_t now = monotonic_ms();

	if (when == NEVER)
		return -1;
	return when > now ? (int)earlier(when - now, INT_MAX) : 0;
}
