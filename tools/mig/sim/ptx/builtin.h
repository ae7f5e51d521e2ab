/* SPDX-License-Identifier: MIT */
#ifndef MIG_PTX_BUILTIN_H
#define MIG_PTX_BUILTIN_H

#include "machine.h"

uint64_t call_builtin(struct machine *m, struct thread *t, enum ptx_builtin builtin,
		      const uint64_t *arguments);

#endif
