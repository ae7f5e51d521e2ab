/* SPDX-License-Identifier: MIT */
#pragma once

#include "process.h"

void workers_init(void);
/* Before migd exits: nothing would end a worker's cpu.idle afterwards. */
void workers_exit(void);
/* Returns when it must next be called, or NEVER. Sets @vacated if a lease has gone for good. */
uint64_t workers_converge(struct mig_nl *nl, bool *vacated);
/* For spares_converge(). If @slice has a lease, its end will set @vacated. */
bool workers_have_left(const struct mig_slice *slice);
void workers_reaped(pid_t pid, int status);
