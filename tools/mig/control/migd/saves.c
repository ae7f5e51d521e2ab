// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/keeper.h"
#include "options.h"
#include "saves.h"

static struct mig_nl *nl;
static pid_t keeper;
static int listener;

static uint64_t lease_of_worker(pid_t pid)
{
	struct mig_channel *channels;
	int count = checked(mig_list_channels(nl, &channels));
	uint64_t lease = 0;

	for (int i = 0; i < count; i++)
		lease = pid && channels[i].pid == (uint32_t)pid ? channels[i].lease : lease;
	free(channels);
	return lease;
}

/* A file is named after the slice that it was saved from. */
static bool find_owner(pid_t pid, char *owner)
{
	uint64_t lease = lease_of_worker(pid);
	struct mig_event *leases;
	int count = checked(mig_list_leases(nl, &leases));
	bool found = false;

	for (int i = 0; i < count; i++) {
		if (leases[i].lease == lease)
			found = copy_string(owner, leases[i].slice, OWNER_SIZE);
	}
	free(leases);
	return found;
}

static int open_directory(void)
{
	int directory = open(config.state_dir, O_DIRECTORY | O_CLOEXEC);

	if (directory < 0)
		err(EXIT_FAILURE, "--state-dir %s", config.state_dir);
	return directory;
}

static void fork_keeper(bool again)
{
	int directory;

	keeper = fork_helper(listener);
	if (keeper < 0)
		err(EXIT_FAILURE, "fork");
	if (keeper)
		return;
	prctl(PR_SET_NAME, "migd-keeper");
	/* Whatever ended the last one may still be so. */
	if (again)
		sleep(1);
	directory = open_directory();
	nl = mig_open();
	if (!nl)
		errx(EXIT_FAILURE, "%s", mig_error());
	for (;;)
		keeper_serve(listener, directory, find_owner);
}

void saves_start(void)
{
	struct statfs system;
	int directory, file;

	if (!config.state_dir)
		return;
	mkdir(config.state_dir, 0700);
	directory = open_directory();
	file = openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (file < 0)
		err(EXIT_FAILURE, "--state-dir %s: cannot make a file with O_TMPFILE",
		    config.state_dir);
	if (!fstatfs(file, &system) && system.f_type == TMPFS_MAGIC)
		say("--state-dir is on tmpfs, where a save past --lease-memory kills its worker");
	close(file);
	close(directory);
	listener = make_dirs(KEEPER_DIR) ?: keeper_listen(KEEPER_SOCKET);
	errno = -listener;
	if (listener < 0)
		err(EXIT_FAILURE, "%s", KEEPER_SOCKET);
	fork_keeper(false);
}

bool saves_reaped(pid_t pid)
{
	if (pid != keeper)
		return false;
	fork_keeper(true);
	return true;
}
