/* SPDX-License-Identifier: MIT */
/*
 * The one channel that a worker serves. The guest can write anything to it at any time. Only
 * ring.c and callback.c read its control part, and each reads a word once before it relies on it.
 */
#pragma once

#include "forward/wire/wait.h"

/* Constant once the guest has been greeted. */
extern struct channel {
	struct doorbell doorbell;
	struct proto_window *window;
	size_t size;
	/* Of the protocol, as the greeting settled it. */
	uint32_t version;
	/* An older guest does not read the progress, so its work is not watched. */
	bool wants_progress;
	/* See wire/zone.h. Without one, the number is 0. */
	bool has_zone;
	int zone;
	/* Its state can be saved and restored. See Documentation/moving.rst. */
	bool movable;
} channel;

/* Tells the guest when to ring for a new command. */
static inline void channel_set_sleep(enum proto_sleep depth)
{
	atomic_store(&channel.window->head.sleep, depth);
}

/* NULL unless all of the range is in the window's data part. */
void *window_range(uint64_t offset, uint64_t size);
/* Advances a signal, and rings if the guest sleeps on it. */
void channel_post(struct proto_signal *signal, uint32_t value);
