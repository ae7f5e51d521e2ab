/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/mount.h>

/* Mounts a small, empty file system that a worker may write to. Returns 0, or -1 and errno. */
static inline int scratch_mount(const char *path)
{
	return mount("mig-worker", path, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC,
		     "mode=1777,size=64m,nr_inodes=1k");
}
