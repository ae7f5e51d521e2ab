/* SPDX-License-Identifier: MIT */
/* The one checker, which treats every call's arguments as its description says. */
#pragma once

#include "command.h"

struct checked {
	/* Room for any call's argument struct. */
	uint64_t args[CALL_MAX_ARGS];
	/* Of each array or struct, in bytes. */
	size_t sizes[CALL_MAX_ARGS];
};

/* Fills in @command's arguments from its words and payload, and holds what they name. */
CUresult check_arguments(struct command *command, struct checked *checked, const uint64_t *words);
/* Leaves in the reply only what the guest may see: no results of a failure, and ids for handles. */
void publish_results(struct command *command, const struct checked *checked, CUresult result);
