/* SPDX-License-Identifier: MIT */
#pragma once

#include "message.h"

/*
 * For a query or a synchronisation whose handles are good. Returns true if the window shows that it
 * succeeds, which the second may spin for. Otherwise the worker has to be asked.
 */
bool progress_shows_done(const struct request *request);
/* Tells of a queued copy to or from the host, so that no thread spins through a long one. */
void progress_note_copy(uint64_t stream, uint64_t bytes);
