// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cgroup.h"
#include "options.h"

static int enable(const char *controller)
{
	char above[PATH_MAX], own[PATH_MAX];

	snprintf(above, sizeof(above), "%s/../cgroup.subtree_control", config.cgroup);
	snprintf(own, sizeof(own), "%s/cgroup.subtree_control", config.cgroup);
	if (!write_text(own, controller))
		return 0;
	return write_text(above, controller) ?: write_text(own, controller);
}

static bool can_limit_cpu;

static void enable_cpu(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cpu.max", config.cgroup);
	can_limit_cpu = !enable("+cpu") && !access(path, F_OK);
	if (can_limit_cpu || !config.lease_cpu_us)
		return;
	say("cannot limit the CPU time of leases: %s is missing; %s", path,
	    "boot with CONFIG_CFS_BANDWIDTH, or use --lease-cpu none");
	if (config.must_limit_cpu)
		exit(EXIT_FAILURE);
}

void cgroups_init(void)
{
	int ret;

	if (!config.cgroup)
		return;
	ret = make_dirs(config.cgroup) ?: enable("+memory") ?: enable("+pids");
	if (ret)
		errx(EXIT_FAILURE, "cannot limit memory and tasks in %s: %s; %s", config.cgroup,
		     strerror(-ret), "mount cgroup v2, or use --cgroup");
	enable_cpu();
}

static const char *path_of(uint64_t lease, const char *file, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/lease-%" PRIu64 "/%s", config.cgroup, lease, file);
	return path;
}

static int set(uint64_t lease, const char *file, uint64_t value)
{
	char path[PATH_MAX], text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return write_text(path_of(lease, file, path), text);
}

int cgroup_join(uint64_t lease)
{
	char path[PATH_MAX];

	if (!config.cgroup)
		return 0;
	return make_dirs(path_of(lease, "", path)) ?: set(lease, "cgroup.procs", 0);
}

static int limit_cpu(uint64_t lease)
{
	char path[PATH_MAX];

	if (!can_limit_cpu)
		return 0;
	if (config.lease_cpu_us)
		return set(lease, "cpu.max", config.lease_cpu_us);
	return write_text(path_of(lease, "cpu.max", path), "max");
}

int cgroup_limit(uint64_t lease, uint64_t shared_bytes)
{
	if (!config.cgroup)
		return 0;
	return set(lease, "memory.max", config.lease_memory + shared_bytes) ?:
	       set(lease, "pids.max", config.lease_tasks) ?: limit_cpu(lease);
}

int cgroup_remove(uint64_t lease)
{
	char path[PATH_MAX];

	if (!config.cgroup || !rmdir(path_of(lease, "", path)) || errno == ENOENT)
		return 0;
	return -errno;
}
