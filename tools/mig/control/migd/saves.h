/* SPDX-License-Identifier: MIT */
/* The keeper: a child through which the workers of movable slices reach --state-dir. */
#pragma once

#include "process.h"

/* Such a worker is shown the directory, so it outlasts the socket and migd. */
#define KEEPER_DIR	RUN_DIR "/keeper"
#define KEEPER_SOCKET	KEEPER_DIR "/socket"

/* Does nothing without the option. Exits if the directory will not do. */
void saves_start(void);
/* Returns whether @pid was the keeper, which is then started again. */
bool saves_reaped(pid_t pid);
