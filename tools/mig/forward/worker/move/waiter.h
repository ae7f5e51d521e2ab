/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/wire/layout.h"
#include "forward/worker/core/buffer.h"

/*
 * Starts a command that was waiting for a job when its worker was saved. It gets a thread, and this
 * returns once that waits again. It takes over @payload's bytes.
 */
bool waiter_start(const struct proto_command *header, const uint64_t *words,
		  struct buffer *payload);
