/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "forward/wire/layout.h"
#include "transfer.h"

/* Takes one command from the ring and runs it. Fails if the guest has broken the protocol. */
bool serve_next_command(bool *replied);
/* The same for one that was waiting, with a reply due, when its worker was saved. */
bool serve_again(const struct proto_command *header, const uint64_t *words, struct buffer *payload);
/* The parts of payloads and replies that have not crossed yet. */
void slots_transfer(struct transfer *transfer);
