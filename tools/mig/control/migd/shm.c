// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/scratch.h"
#include "process.h"
#include "shm.h"

#define SHM_DIR	RUN_DIR "/shm"

const char *shm_path(const struct user *user, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, SHM_DIR "/%s", user->cgroup.name);
	return path;
}

bool shm_is_mounted(const struct user *user)
{
	struct stat inner, outer;
	char path[PATH_MAX];

	return !stat(shm_path(user, path), &inner) && !stat(SHM_DIR, &outer) &&
	       inner.st_dev != outer.st_dev;
}

/* Anyone may write to the mounts, so only root may reach them. */
static bool make_mount_point(const char *path)
{
	return (!mkdir(SHM_DIR, 0700) || errno == EEXIST) &&
	       (!mkdir(path, 0700) || errno == EEXIST);
}

void shm_make(const struct user *user)
{
	static bool said;
	char path[PATH_MAX];

	shm_path(user, path);
	if (shm_is_mounted(user) || (make_mount_point(path) && !scratch_mount(path)))
		return;
	if (!said)
		say("cannot mount a tmpfs on %s: %m; so a guest's processes cannot share memory",
		    path);
	said = true;
}

/* Until it gives up root, a worker may still have the host's own /dev/shm. */
static bool is_confined(pid_t pid)
{
	char path[32], text[4096];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return !read_text(path, text, sizeof(text)) && strstr(text, "\nUid:\t") &&
	       !strstr(text, "\nUid:\t0\t");
}

/* A mount can be copied only from inside its namespace. */
static bool copy_mount(int pidfd, pid_t pid, const char *path)
{
	int home = open("/proc/self/ns/mnt", O_RDONLY), target = open(path, O_PATH);
	int source = open(xasprintf("/proc/%d/root/dev/shm", pid), O_PATH | O_NOFOLLOW), copy;

	if (home < 0 || target < 0 || source < 0 || setns(pidfd, CLONE_NEWNS))
		return false;
	copy = (int)syscall(SYS_open_tree, source, "", OPEN_TREE_CLONE | AT_EMPTY_PATH);
	return copy >= 0 && !setns(home, CLONE_NEWNS) &&
	       !syscall(SYS_move_mount, copy, "", target, "",
			MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

bool shm_take_back(const struct user *user, int pidfd, pid_t pid)
{
	char path[PATH_MAX];
	pid_t child;

	if (!is_confined(pid) || !make_mount_point(shm_path(user, path)))
		return false;
	/* Entering a namespace changes the caller's root directory. */
	child = fork();
	if (!child)
		_exit(!copy_mount(pidfd, pid, path));
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return shm_is_mounted(user);
}

static void remove_mount(const char *path)
{
	umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW);
	rmdir(path);
}

void shm_remove(const struct user *user)
{
	char path[PATH_MAX];

	remove_mount(shm_path(user, path));
}

void shm_remove_all(void)
{
	glob_t found = {};

	glob(SHM_DIR "/*", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		remove_mount(found.gl_pathv[i]);
	globfree(&found);
}
