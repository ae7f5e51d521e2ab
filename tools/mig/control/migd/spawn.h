/* SPDX-License-Identifier: MIT */
#pragma once

#include "process.h"
#include "user.h"

/* A worker that is about to be started. */
struct spawn {
	const struct user *user;
	uint32_t pinned_mib;
	bool movable;
	/* Drops its messages. */
	bool quiet;
};

/* Starts a worker for @channel. If it fails, the channel ends. */
pid_t spawn_worker(const struct spawn *spawn, const struct mig_channel *channel);
/* Starts one that waits for its channel on @socket. */
pid_t spawn_spare(const struct spawn *spawn, const char *instance, const struct grant *grant,
		  int socket);
