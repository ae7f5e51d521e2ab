/* SPDX-License-Identifier: MIT */
/*
 * Waits for a context's work while one of its streams is capturing, when synchronising the context
 * or that stream would ruin the capture. A mark is an event of the worker's own, which stands for
 * the work that a stream had when it began to capture or was destroyed.
 */
#pragma once

#include "forward/worker/core/queue.h"

/* These may give the role up. The second does nothing if @stream is idle or capturing. */
uint64_t mark_add(struct queue *stream);
void mark_add_if_busy(struct queue *stream);
void marks_await(struct handle *context);
/* For the id that mark_add() gave. With @wait it gives the role up until that is so. */
bool mark_is_reached(uint64_t id, bool wait);
