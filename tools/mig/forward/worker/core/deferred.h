/* SPDX-License-Identifier: MIT */
#pragma once

#include "command.h"

void deferred_add(struct queue *queue, CUresult result);
bool deferred_any(void);
/* For a command that has waited, in @context or with NULL in all. */
CUresult deferred_report(const struct command *command, const struct handle *context);
/* For a stream or context that is being freed. A stream's failure passes to its context. */
void deferred_forget(struct handle *handle);
