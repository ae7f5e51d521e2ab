/* SPDX-License-Identifier: MIT */
#pragma once

#include "process.h"

/* One file for each lease that has had a worker: see lib/activity.h. */
#define ACTIVITY_DIR	RUN_DIR "/leases"

/* Returns -1 if it fails. */
int activity_open(uint64_t lease);
void activity_read(int fd, uint32_t index, struct mig_activity *activity);
bool activity_has_lines(uint64_t lease, uint32_t index);
void activity_clear(int fd, uint32_t index);
void activity_erase(uint64_t lease);

/* Starts a worker for @channel. If it fails, the channel ends. @quiet drops its messages. */
pid_t spawn_worker(const struct mig_channel *channel, bool quiet);
