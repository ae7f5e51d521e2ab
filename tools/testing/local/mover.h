/* SPDX-License-Identifier: GPL-2.0 */
/* Does for one channel what the module and a hypervisor do when a VM moves. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct mover_worker {
	pid_t pid;
	/* Our end of its state descriptor. */
	int state;
};

struct move {
	/* The guest's process, which is stopped meanwhile, and its channel's memfd. */
	pid_t guest;
	int memory;
	/* It is replaced if the move works. */
	struct mover_worker *worker;
	/* Starts another for the same channel, after mover_park(). It then serves nothing. */
	struct mover_worker (*start)(unsigned int index);
	unsigned int index;
	/* Where to leave a copy of what was saved, or NULL. */
	const char *directory;
	/* peers_serve() is due when this is readable. It may be -1. */
	int peers;
};

void mover_park(int state);
/* Gives "moved SAVE_MS RESTORE_MS", "save-failed REASON" or "restore-failed REASON". */
const char *move_channel(const struct move *move);
