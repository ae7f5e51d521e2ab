/* SPDX-License-Identifier: MIT */
#pragma once

#include "machine.h"

/* Gives the lanes a turn, and returns whether any could use it. */
bool warp_run(struct machine *m, struct thread *lanes, unsigned int nr_lanes);
/* Completes the instructions that lanes of this warp wait in together. */
bool warp_resolve(struct machine *m, struct thread *lanes, unsigned int nr_lanes);
