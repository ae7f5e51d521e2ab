/* SPDX-License-Identifier: MIT */
/* Puts each of a movable worker's commands into the log, as its description says. */
#pragma once

#include "command.h"

/* Before its arguments are checked, which alters the payload. Many commands need no record. */
void recorder_begin(struct command *command, const struct proto_command *header,
		    const uint64_t *words);
/* These two are for a command that has got one: when it has been checked, and when it has run. */
void recorder_note_checked(struct command *command);
void recorder_end(struct command *command, CUresult result);
