/* SPDX-License-Identifier: MIT */
/*
 * The user id and the cgroup that a lease's workers share. A lease that is handed a spare takes
 * over the spare's, whose cgroup is user-UID. Any other lease's follow from its id, and its cgroup
 * is lease-ID. A link named ID.cgroup, beside the lease's activity file, tells a later migd which.
 */
#pragma once

#include "cgroup.h"
#include "grant.h"

struct user {
	/* 0 if it follows from the lease's id. */
	uint32_t uid;
	struct cgroup cgroup;
};

/* Reads the link. Without one, the user follows from the id. */
void user_load(struct user *user, uint64_t lease);
void user_store(const struct user *user, uint64_t lease);
/* Removes the cgroup and the link. Returns 0 or -errno. */
int user_erase(struct user *user, uint64_t lease);
uint32_t user_id(const struct user *user, uint64_t lease, const struct grant *grant);

/* Chooses a spare's, and makes its cgroup. Returns 0 or -errno. */
int user_new(struct user *user, const struct grant *grant);
/* Clears away an earlier migd's spares: the cgroups user-UID for which @is_leased is false. */
void users_sweep(bool (*is_leased)(uint32_t uid));
