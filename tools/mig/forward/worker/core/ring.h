/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/wire/call.h"
#include "transfer.h"

/* Answers the guest's greeting. Returns whether commands will follow. */
bool ring_greet(CUresult result, int driver_version);
/* These two need not have the role. */
bool ring_has_command(void);
uint32_t ring_position(void);
/* Whether the guest has begun to wait for progress since its last command. */
bool ring_is_awaited(void);
/* Copies the next command: its header, and its words and payload. Fails if it is malformed. */
bool ring_take(struct proto_command *command, uint64_t *body);
void ring_transfer(struct transfer *transfer);
