/* SPDX-License-Identifier: MIT */
#ifndef MIG_WORKER_SLOT_H
#define MIG_WORKER_SLOT_H

#include <stdbool.h>

/* Takes one command from the ring and runs it. Fails if the guest has broken the protocol. */
bool serve_next_command(bool *replied);

#endif
