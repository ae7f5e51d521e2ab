/* SPDX-License-Identifier: MIT */
/*
 * migd's main process starts workers and never loads NVML. Each GPU has a carver
 * process, so a slow GPU delays no other and an exit closes every NVIDIA handle.
 */
#ifndef MIGD_H
#define MIGD_H

#include <sys/types.h>

#include "kernel/kernel.h"
#include "lib/util.h"

#define RUN_DIR		"/run/mig-mdev"
#define NEVER		UINT64_MAX
/* What a new cgroup has in cpu.max. */
#define CPU_PERIOD_US	100000

struct config {
	const char *models;
	const char *nvml, *cuda, *worker;
	/* What NVIDIA's /dev and /proc paths begin with. */
	const char *root;
	const char **gpus;
	unsigned int nr_gpus;
	bool enable_mig, moving;
	uint32_t channels, channel_size;
	const char *seccomp;
	/* NULL if leases get no cgroups. */
	const char *cgroup;
	uint64_t lease_memory, lease_tasks;
	/* The CPU time of a lease in each CPU_PERIOD_US, or 0 for no limit. */
	uint64_t lease_cpu_us;
	bool must_limit_cpu;
	uint64_t rescan_ms;
};

extern struct config config;

/* options.c */
void parse_options(int argc, char **argv);
bool gpu_is_chosen(const char *pci, const char *uuid);

/* process.c: fork(), after which the child has no blocked signal and dies with migd. */
pid_t fork_helper(int keep_fd);
/* Passes on the result of a call from kernel.h, or exits with its error. */
int checked(int ret);

/* gpus.c and workers.c. To converge returns when it must next be done, or NEVER. */
void gpus_probe(void);
int gpus_probe_fd(void);
void gpus_read_probe(void);
/* Wakes that GPU's carver, or all if @pci is NULL. */
void gpus_kick(const char *pci);
/* Whether each GPU has a carver to act on its hints. */
bool gpus_all_carved(void);
uint64_t gpus_converge(struct mig_nl *nl);
bool gpus_reaped(struct mig_nl *nl, pid_t pid, int status);

void workers_init(void);
uint64_t workers_converge(struct mig_nl *nl);
void workers_reaped(pid_t pid, int status);

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* The timeout for poll(). */
int ms_until(uint64_t when);

#endif
