/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define SANDBOX_SHM "/dev/shm"

struct sandbox {
	/* The lease's own user and group. Not 0. */
	uid_t uid;
	/* What will be given to dlopen(): a path, or a bare name. */
	const char *library;
	/* The other libraries that may be loaded, as paths. A NULL ends them. May be NULL. */
	char *const *files;
	const char *const *devices;
	unsigned int nr_devices;
	/* The directory to show as SANDBOX_SHM. With NULL, or if it has gone, that is empty. */
	const char *shm;
	/* The directory with the socket of migd's keeper, or NULL. It is shown where it is. */
	const char *keeper;
	/* Let a system call that the filter refuses through, and have the kernel log it. */
	bool log_only;
};

/*
 * Confines the calling process, which must be root and have one thread. Open
 * descriptors and the parent-death signal stay. Returns 0, or -1 after one line
 * on stderr; then the process is half confined and must exit.
 */
int sandbox_enter(const struct sandbox *sandbox);
