/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/transfer.h"

/* How long kernels and host functions get to finish. */
extern unsigned int park_ms;

/*
 * Takes no more commands, and waits until nothing can go on without the guest. It needs the role,
 * which the caller then keeps. @verdict is only for the reason if it fails.
 */
void park(struct transfer *verdict);
