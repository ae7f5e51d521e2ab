/* SPDX-License-Identifier: MIT */
/*
 * The /dev/shm that one user's workers share: a tmpfs that migd mounts and each of them is given.
 * Under systemd those mounts end with migd, so the next one takes them back from the workers.
 */
#pragma once

#include <limits.h>

#include "user.h"

const char *shm_path(const struct user *user, char path[PATH_MAX]);
bool shm_is_mounted(const struct user *user);
/* Mounts an empty one, unless there is one. If that fails, it says so. */
void shm_make(const struct user *user);
/* Mounts the one that a worker has, which @pidfd and @pid both name. Returns whether it did. */
bool shm_take_back(const struct user *user, int pidfd, pid_t pid);
/* Workers that have it keep it. */
void shm_remove(const struct user *user);
void shm_remove_all(void);
