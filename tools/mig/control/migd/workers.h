/* SPDX-License-Identifier: MIT */
#pragma once

#include "process.h"

void workers_init(void);
/* Returns when it must next be called, or NEVER. */
uint64_t workers_converge(struct mig_nl *nl);
void workers_reaped(pid_t pid, int status);
