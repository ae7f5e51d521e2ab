/* SPDX-License-Identifier: MIT */
/* Where things are. */
#pragma once

#define NVML_LIBRARY	"libnvidia-ml.so.1"
#define CUDA_LIBRARY	"libcuda.so.1"

#define CORDON_DIR	"/var/lib/mig-mdev/gpus"
#define SLICE_DIR	"/sys/bus/mdev/devices"

/* @name in ../lib/mig-mdev, seen from the running program: the build tree's or the prefix's. */
char *private_path(const char *name);
/* Where the simulator keeps its GPUs' state and their device nodes. */
const char *sim_dir(void);
