// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cgroup.h"
#include "options.h"

#define DEFAULT_WEIGHT	"100"
/* Pinned memory also takes page tables, and lists of pages in NVIDIA's driver. */
#define PINNED_PER_OVERHEAD	128

static bool can_limit_cpu;
/* The directory that holds the others, and how many of those are idle and how many are not. */
static struct cgroup top = { .name = "." };
static unsigned int nr_idle, nr_busy;

static int enable(const char *controller)
{
	char above[PATH_MAX], own[PATH_MAX];

	snprintf(above, sizeof(above), "%s/../cgroup.subtree_control", config.cgroup);
	snprintf(own, sizeof(own), "%s/cgroup.subtree_control", config.cgroup);
	if (!write_text(own, controller))
		return 0;
	return write_text(above, controller) ?: write_text(own, controller);
}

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

static const char *path_of(const struct cgroup *cgroup, const char *file, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s/%s", config.cgroup, cgroup->name, file);
	return path;
}

static int set(const struct cgroup *cgroup, const char *file, uint64_t value)
{
	char path[PATH_MAX], text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return write_text(path_of(cgroup, file, path), text);
}

static bool reads(const struct cgroup *cgroup, const char *file, const char *expected)
{
	char path[PATH_MAX], text[24];

	return !read_text(path_of(cgroup, file, path), text, sizeof(text)) &&
	       !strcmp(text, expected);
}

/*
 * cpu.idle ranks a cgroup only among its siblings, and VMs are elsewhere in the tree. So the top
 * is idle while all in it are. That is not done to a directory that the operator has chosen,
 * which may hold others' cgroups, or has given a weight, which cpu.idle would erase.
 */
static void update_top(void)
{
	bool idle = nr_idle && !nr_busy;

	if (!top.exists || idle == top.idle)
		return;
	top.idle = idle;
	if (reads(&top, idle ? "cpu.weight" : "cpu.idle", idle ? DEFAULT_WEIGHT : "1"))
		set(&top, "cpu.idle", idle);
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
	top.exists = !strcmp(config.cgroup, DEFAULT_CGROUP);
	top.idle = reads(&top, "cpu.idle", "1");
	update_top();
}

uint64_t cgroup_cpu_percent(void)
{
	return can_limit_cpu ? config.lease_cpu_us * 100 / CPU_PERIOD_US : 0;
}

static unsigned int *count_of(const struct cgroup *cgroup)
{
	return cgroup->idle ? &nr_idle : &nr_busy;
}

int cgroup_make(struct cgroup *cgroup)
{
	char path[PATH_MAX];
	int ret;

	if (!config.cgroup)
		return 0;
	ret = mkdir(path_of(cgroup, "", path), 0755) ? -errno : 0;
	if (ret && ret != -EEXIST)
		return ret;
	*count_of(cgroup) -= cgroup->exists;
	cgroup->exists = true;
	cgroup->idle = ret && reads(cgroup, "cpu.idle", "1");
	++*count_of(cgroup);
	return ret;
}

int cgroup_remove(struct cgroup *cgroup)
{
	char path[PATH_MAX];

	if (config.cgroup && rmdir(path_of(cgroup, "", path)) && errno != ENOENT)
		return -errno;
	*count_of(cgroup) -= cgroup->exists;
	cgroup->exists = false;
	update_top();
	return 0;
}

void cgroup_set_idle(struct cgroup *cgroup, bool idle)
{
	if (cgroup->exists && cgroup->idle != idle) {
		set(cgroup, "cpu.idle", idle);
		--*count_of(cgroup);
		cgroup->idle = idle;
		++*count_of(cgroup);
	}
	update_top();
}

static int limit_cpu(const struct cgroup *cgroup)
{
	char path[PATH_MAX];

	if (!can_limit_cpu)
		return 0;
	if (config.lease_cpu_us)
		return set(cgroup, "cpu.max", config.lease_cpu_us);
	return write_text(path_of(cgroup, "cpu.max", path), "max");
}

int cgroup_limit(const struct cgroup *cgroup, uint64_t window_bytes, uint32_t pinned_mib)
{
	uint64_t pinned_bytes = (uint64_t)pinned_mib << MIB_SHIFT;
	uint64_t shared_bytes = window_bytes + pinned_bytes + pinned_bytes / PINNED_PER_OVERHEAD;

	if (!config.cgroup)
		return 0;
	return set(cgroup, "memory.max", config.lease_memory + shared_bytes) ?:
	       set(cgroup, "pids.max", config.lease_tasks) ?: limit_cpu(cgroup);
}

/* Moving a process in later waits for an RCU grace period, and holds up every fork meanwhile. */
static pid_t clone_into(const struct cgroup *cgroup)
{
	char path[PATH_MAX];
	int dir = open(path_of(cgroup, "", path), O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct clone_args args = {
		.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = dir
	};
	pid_t pid;

	if (dir < 0)
		return -1;
	pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
	close(dir);
	return pid;
}

pid_t cgroup_fork(const struct cgroup *cgroup, int *error)
{
	pid_t pid = config.cgroup ? clone_into(cgroup) : fork();

	*error = 0;
	if (pid >= 0 || !config.cgroup)
		return pid;
	/* A lease at its limit of tasks still needs a worker, whose failure tells the guest. */
	pid = fork();
	if (!pid)
		*error = set(cgroup, "cgroup.procs", 0);
	return pid;
}

void cgroup_kill_named(const struct cgroup *cgroup, const char *comm)
{
	char path[PATH_MAX], text[24];

	if (read_text(path_of(cgroup, "cgroup.procs", path), text, sizeof(text)))
		return;
	snprintf(path, sizeof(path), "/proc/%.*s/comm", (int)strcspn(text, "\n"), text);
	if (!read_text(path, text, sizeof(text)) && !strcmp(text, comm))
		set(cgroup, "cgroup.kill", 1);
}
