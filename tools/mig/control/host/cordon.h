/* SPDX-License-Identifier: MIT */
/*
 * A cordon outlasts a reboot as a file named by the GPU's UUID. Its first line is
 * "cordoned" or "draining", and its second the reason. An active GPU has none.
 */
#pragma once

#include "kernel/kernel.h"

/* Sets @gpu's state and reason. If it fails, with -errno, the state is cordoned. */
int cordon_load(struct mig_gpu *gpu);
/* Writes only if the file differs. */
int cordon_store(const struct mig_gpu *gpu);
