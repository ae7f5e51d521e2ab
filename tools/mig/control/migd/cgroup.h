/* SPDX-License-Identifier: MIT */
/* A cgroup for each lease's workers and each spare, outside migd's own, so that they outlive it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
	char name[32];
	/* Whether it is known to exist, and what its cpu.idle was last set to. */
	bool exists, idle;
};

void cgroups_init(void);
/* The limit that each gets, in hundredths of a CPU, or 0 if none. */
uint64_t cgroup_cpu_percent(void);

/* These return 0 or -errno. The first gives EEXIST if the cgroup is there already. */
int cgroup_make(struct cgroup *cgroup);
int cgroup_remove(struct cgroup *cgroup);
/* The window and the pinned memory come on top of --lease-memory. */
int cgroup_limit(const struct cgroup *cgroup, uint64_t window_bytes, uint32_t pinned_mib);

/* fork() into it. If the child is elsewhere after all, its @error is -errno. */
pid_t cgroup_fork(const struct cgroup *cgroup, int *error);
/* An idle cgroup gets a CPU only when nothing else wants it. */
void cgroup_set_idle(struct cgroup *cgroup, bool idle);
/* Kills what is in it, if its first process is called @comm. */
void cgroup_kill_named(const struct cgroup *cgroup, const char *comm);
