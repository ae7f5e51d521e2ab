/* SPDX-License-Identifier: MIT */
/* A cgroup for each lease's workers, outside migd's own, so that they outlive it. */
#pragma once

#include <stdint.h>

void cgroups_init(void);
/* These return 0 or -errno. */
int cgroup_join(uint64_t lease);
int cgroup_limit(uint64_t lease, uint64_t shared_bytes);
int cgroup_remove(uint64_t lease);
