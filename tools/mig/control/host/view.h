/* SPDX-License-Identifier: MIT */
/*
 * NVML opens every GPU that it can, and a GPU that is open cannot be reset. So a process
 * that starts NVML first hides from itself the GPUs that it must leave alone.
 */
#pragma once

#include <stdbool.h>

#include "kernel/kernel.h"

#define NVIDIA_MAJOR	195
#define CONTROL_MINOR	255

/*
 * @root is what NVIDIA's /dev and /proc paths begin with. These return NULL, or one line
 * that says what failed. They can be repeated, to hide GPUs that have appeared since.
 */
const char *view_only(const char *root, const char *pci);
const char *view_without_drained(const char *root, const struct mig_gpu *gpus, int count);
