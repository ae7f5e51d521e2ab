/* SPDX-License-Identifier: MIT */
#pragma once

#include "channel.h"

uint8_t slot_get(void);
void slot_put(uint8_t slot);
size_t staging_size(void);
/* Two buffers, one after the other. NULL if none are free and @wait is false. */
char *staging_get(bool wait);
void staging_put(char *pair);
/* An address for pinned memory that no mirror has, or 0. Needs the mirrors' lock. */
uint64_t heap_find_room(size_t size);

static inline uint64_t window_offset(const void *pointer)
{
	return (const char *)pointer - (char *)channel.window;
}
