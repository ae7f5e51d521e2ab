/* SPDX-License-Identifier: MIT */
/*
 * A carver's child, which waits for its GPU's errors. The carver restarts NVML all the time,
 * and would miss those that came in between.
 */
#pragma once

#include "nvidia/nvml.h"

/* Call this before NVML is loaded. Returns a socket, or -1. The child ends before we do. */
int watcher_fork(const char *pci);
/* After this the child has the GPU open, and each message on @socket is an nvmlEventData_t. */
nvmlReturn_t watcher_start(int socket);
