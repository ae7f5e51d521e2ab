// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "machine.h"

void fault(struct machine *m, const struct thread *t, CUresult error, const char *fmt, ...)
{
	char *message = m->launch->message;
	va_list args;
	int used;

	used = snprintf(message, PTX_MESSAGE_SIZE,
			"kernel %.80s, PTX line %u, thread %u of block (%u,%u,%u): ",
			m->launch->kernel->name, t->insn->line, t->index, m->block[0], m->block[1],
			m->block[2]);
	va_start(args, fmt);
	vsnprintf(message + used, PTX_MESSAGE_SIZE - used, fmt, args);
	va_end(args);
	m->error = error;
	longjmp(m->abandon, 1);
}
