/* SPDX-License-Identifier: MIT */
/*
 * The stand-ins for NVIDIA's device nodes, which are all that the simulator's
 * two libraries share. They are ordinary files under $MIG_SIM_DIR:
 *
 * dev/nvidiactl, dev/nvidia-uvm
 *	Empty.
 * dev/nvidiaN
 *	One byte: '1' while the GPU works and '0' once it is lost.
 * dev/nvidia-caps/nvidia-capM
 *	One for each GPU instance, empty, and one for each compute instance,
 *	which holds a line in SIM_INSTANCE_FORMAT. Destroying an instance
 *	truncates its node, then unlinks it.
 *
 * A CUDA client opens all five. While it lives it holds an OFD read lock on its
 * compute instance's node, which makes NVML answer IN_USE. Locks on the GPU
 * instance's node are libcuda's own, to share out memory between processes.
 */
#pragma once

#include "lib/paths.h"

/* MIG UUID, N, the GPU instance's M, MiB, SMs, compute capability, device name */
#define SIM_INSTANCE_FORMAT	"%s %u %u %u %u %u.%u %s\n"
