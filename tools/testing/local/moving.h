/* SPDX-License-Identifier: GPL-2.0 */
/* When mig-local moves which channels, and what it keeps for that. */
#pragma once

#include "lib/activity.h"
#include "mover.h"

/* As the options say. */
extern struct moving {
	bool is_on;
	unsigned int every_ms;
	const char *park_ms, *state_dir, *record;
} moving;

/* Before the command starts, and after it has ended. @directory is that of the sockets. */
void moving_begin(const char *directory);
void moving_end(const char *directory);

/* Adds up to this many to a worker's command line, and returns its new end. */
#define MOVING_OPTIONS 6
const char **moving_add_options(const char **next, int state);
/* It keeps copies of the descriptors. */
void moving_add(unsigned int index, pid_t guest, int connection, int memory,
		struct mover_worker worker);
void moving_remove(unsigned int index);

/* For poll(). */
int moving_timeout(void);
/* Makes the moves that have been asked for or are due, and keeps the two arrays up to date. */
void moving_serve(int listener, int peers, pid_t *workers, struct worker_activity *activity,
		  struct mover_worker (*fork_worker)(unsigned int, int, int, bool));
