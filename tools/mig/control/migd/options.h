/* SPDX-License-Identifier: MIT */
#pragma once

#include "lib/util.h"

/* What a new cgroup has in cpu.max. */
#define CPU_PERIOD_US	100000
#define MIB_SHIFT	20
#define DEFAULT_CGROUP	"/sys/fs/cgroup/mig-mdev"

struct config {
	const char *models;
	const char *nvml, *cuda, *worker;
	/* What NVIDIA's /dev and /proc paths begin with. */
	const char *root;
	const char **gpus;
	unsigned int nr_gpus;
	bool enable_mig, moving, plain_ids, model_in_names;
	/* Both are off under an older module. */
	bool spares, idle_until_opened;
	uint32_t channels, channel_size, pinned_mib;
	bool movable;
	/* NULL if saved states go to the hypervisor whole. */
	const char *state_dir;
	const char *seccomp, *libraries;
	/* NULL if leases get no cgroups. */
	const char *cgroup;
	uint64_t lease_memory, lease_tasks;
	/* The CPU time of a lease in each CPU_PERIOD_US, or 0 for no limit. */
	uint64_t lease_cpu_us;
	bool must_limit_cpu;
	uint64_t rescan_ms;
};

extern struct config config;

void parse_options(int argc, char **argv);
bool gpu_is_chosen(const char *pci, const char *uuid);
