/* SPDX-License-Identifier: MIT */
#pragma once

#include "process.h"

/* Starts a worker for @channel. If it fails, the channel ends. @quiet drops its messages. */
pid_t spawn_worker(const struct mig_channel *channel, uint32_t pinned_mib, bool quiet);
