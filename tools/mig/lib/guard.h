/* SPDX-License-Identifier: MIT */
#pragma once

#include <pthread.h>

/* Locks @mutex until the end of the block. */
#define guard_mutex(mutex) \
	pthread_mutex_t *mutex_ __attribute__((__cleanup__(guard_end), __unused__)) = \
		(pthread_mutex_lock(mutex), (mutex))

static inline void guard_end(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}
