/* SPDX-License-Identifier: MIT */
#pragma once

#include "carving.h"

__noreturn __printf(3, 4) void give_up(struct carver *c, enum carver_exit status,
				       const char *fmt, ...);
/* The same, after failing the GPU's slices. */
__noreturn void give_up_lost(struct carver *c, const char *reason);
/* Gives up unless @ret is success. @action completes "cannot ...". */
void require(struct carver *c, nvmlReturn_t ret, const char *action);
/* Passes on the errors that the watcher has seen. Returns false if it has died. */
bool health_report(struct carver *c);
