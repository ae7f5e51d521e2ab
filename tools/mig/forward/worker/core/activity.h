/* SPDX-License-Identifier: MIT */
#pragma once

#include "lib/util.h"

/* For a spare: what it logs from now on is added to its entry, once it has one. */
void activity_count_lines(void);
void activity_open(int fd, unsigned int index);
void activity_add(uint64_t launches, uint64_t copied_bytes);
void activity_add_memory(int64_t bytes);
/* Takes one of the lease's CPUs to spin on, if its limit leaves some time besides. */
bool activity_start_spinning(void);
void activity_stop_spinning(void);
/* Exits because the channel has ended. migd counts any other exit as a crash. */
__noreturn void activity_end(void);
