/* SPDX-License-Identifier: MIT */
/*
 * The driver takes the addresses for modules' variables from mmap(), which would give other ones in
 * each process. A movable worker suggests addresses for such calls, and the log keeps them, so
 * that a replay can suggest the same. Whether a variable has its old address is still checked.
 */
#pragma once

#include "transfer.h"

struct reserved {
	uint64_t address, size;
};

/* Starts again at the bottom of the worker's zone, or stops. */
void steer_start(void);
void steer_stop(void);
/* What this thread's next calls are to get, in a buffer of struct reserved. It may be NULL. */
void steer_follow(struct buffer *script);
void steer_transfer(struct transfer *transfer);
