/* SPDX-License-Identifier: MIT */
#pragma once

#include "carving.h"

/* Puts the instances that are not ours into @gpu. */
void list_blockers(struct carver *c, struct mig_gpu *gpu);
/* Takes one step. Returns when to take the next: 0, a time, or NEVER. */
uint64_t converge(struct carver *c);
