/* SPDX-License-Identifier: MIT */
#ifndef MIG_GUEST_WINDOW_H
#define MIG_GUEST_WINDOW_H

#include "channel.h"

size_t staging_size(void);
/* NULL if none is free and @wait is false. */
char *staging_get(bool wait);
void staging_put(char *buffer);
/* These two need the mirrors locked. */
void *heap_alloc(size_t size);
void heap_free(void *pointer);

static inline uint64_t window_offset(const void *pointer)
{
	return (const char *)pointer - (char *)channel.window;
}

#endif
