// SPDX-License-Identifier: MIT
/* Shares out the window's data part: staging buffers first, then a heap of pinned memory. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "window.h"

#define NR_STAGING_BUFFERS	6
/* Large enough to hide a round trip, and small enough to stay in the cache. */
#define MAX_STAGING_SIZE	(256UL << 10)
#define HEAP_ALIGNMENT		4096UL
/*
 * Large buffers from malloc() start 16 bytes into a page. AMD's Zen copies six times slower when
 * the destination's offset in its page is just past the source's, so these start half a page in.
 */
#define STAGING_OFFSET		(PROTO_DATA_OFFSET + HEAP_ALIGNMENT / 2)

struct block {
	struct block *next;
	size_t offset;
	size_t size;
};

static pthread_mutex_t staging_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t staging_freed = PTHREAD_COND_INITIALIZER;
static unsigned int free_buffers = BIT(NR_STAGING_BUFFERS) - 1;
/* The heap's blocks that are in use, in order. */
static struct block *blocks;

size_t staging_size(void)
{
	size_t share = (channel.size - PROTO_DATA_OFFSET) / 2 / NR_STAGING_BUFFERS;

	return MIN(share & ~(HEAP_ALIGNMENT - 1), MAX_STAGING_SIZE);
}

char *staging_get(bool wait)
{
	char *buffer = NULL;
	int index, cancel;

	pthread_mutex_lock(&staging_lock);
	while (!free_buffers && wait) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
		pthread_cond_wait(&staging_freed, &staging_lock);
		pthread_setcancelstate(cancel, NULL);
	}
	if (free_buffers) {
		index = __builtin_ctz(free_buffers);
		free_buffers &= ~BIT(index);
		buffer = (char *)channel.window + STAGING_OFFSET + index * staging_size();
	}
	pthread_mutex_unlock(&staging_lock);
	return buffer;
}

void staging_put(char *buffer)
{
	if (!buffer)
		return;
	pthread_mutex_lock(&staging_lock);
	free_buffers |= BIT((window_offset(buffer) - STAGING_OFFSET) / staging_size());
	pthread_cond_signal(&staging_freed);
	pthread_mutex_unlock(&staging_lock);
}

void *heap_alloc(size_t size)
{
	size_t offset = roundup(STAGING_OFFSET + NR_STAGING_BUFFERS * staging_size(),
				HEAP_ALIGNMENT);
	struct block **link = &blocks, *block;

	if (!channel.at_workers_address || size > channel.size)
		return NULL;
	size = roundup(size, HEAP_ALIGNMENT);
	for (; *link && (*link)->offset - offset < size; link = &(*link)->next)
		offset = (*link)->offset + (*link)->size;
	block = size <= channel.size - offset ? malloc(sizeof(*block)) : NULL;
	if (!block)
		return NULL;
	*block = (struct block){ *link, offset, size };
	*link = block;
	return (char *)channel.window + offset;
}

void heap_free(void *pointer)
{
	struct block **link = &blocks, *block;

	while ((*link)->offset != window_offset(pointer))
		link = &(*link)->next;
	block = *link;
	*link = block->next;
	free(block);
}
