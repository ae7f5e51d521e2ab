/* SPDX-License-Identifier: MIT */
#pragma once

#include "channel.h"

uint8_t slot_get(void);
void slot_put(uint8_t slot);
size_t staging_size(void);
/* Two buffers, one after the other. NULL if none are free and @wait is false. */
char *staging_get(bool wait);
/* Takes the pair that follows @pair too, if that leaves one for others. Returns it, or NULL. */
char *staging_get_next(char *pair);
void staging_put(char *pair);
/* The part that is left for pinned memory. It is empty if kernels could not use pointers to it. */
uint64_t window_spare(uint64_t *size);

static inline uint64_t window_offset(const void *pointer)
{
	return (const char *)pointer - (char *)channel.window;
}
