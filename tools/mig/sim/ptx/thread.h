/* SPDX-License-Identifier: MIT */
#pragma once

#include "machine.h"

void thread_start(struct machine *m, struct thread *t);
/* Runs threads that are at one instruction, in step, up to @stop or through their next jump. */
void threads_run(struct machine *m, struct thread *const *threads, unsigned int count,
		 const struct ptx_insn *stop);
