/* SPDX-License-Identifier: MIT */
#pragma once

#include "command.h"

/* Checks a command and runs it in its turn. Its handler, slot and payload are filled in. */
void dispatch(struct command *command, const struct proto_command *header, const uint64_t *words);
