/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* Takes one command from the ring and runs it. Fails if the guest has broken the protocol. */
bool serve_next_command(bool *replied);
