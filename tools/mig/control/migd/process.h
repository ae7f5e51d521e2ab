/* SPDX-License-Identifier: MIT */
/*
 * migd's main process starts workers and never loads NVML. Each GPU has a carver
 * process, so a slow GPU delays no other and an exit closes every NVIDIA handle.
 */
#pragma once

#include <sys/types.h>

#include "kernel/kernel.h"
#include "lib/util.h"

#define RUN_DIR		"/run/mig-mdev"

/* fork(), after which the child has no blocked signal and dies with migd. */
pid_t fork_helper(int keep_fd);
/* Closes each descriptor above the standard three. @keep_fd may be -1. */
void close_all_but(int keep_fd);
/* Passes on the result of a call from kernel.h, or exits with its error. */
int checked(int ret);

/* The timeout for poll(). */
int ms_until(uint64_t when);
