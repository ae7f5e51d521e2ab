// SPDX-License-Identifier: MIT
/*
 * Asynchronous copies of pinned memory that is not in the window. Each is a fence in its stream,
 * and a thread of its own makes the copy when the worker says that the fence has been reached.
 * That thread runs none of the program's code and waits for no stream in particular.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "callback.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/request.h"
#include "forward/guest/channel/thread.h"
#include "mover.h"
#include "staging.h"

struct move {
	TAILQ_ENTRY(move) link;
	uint64_t fence;
	struct proto_copy copy;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queued = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, move) moves = TAILQ_HEAD_INITIALIZER(moves);
static bool started;

static struct move *claim(uint64_t fence)
{
	struct move *move;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(move, &moves, link) {
		if (move->fence == fence)
			break;
	}
	if (move)
		TAILQ_REMOVE(&moves, move, link);
	pthread_mutex_unlock(&lock);
	return move;
}

static void *thread_main(void *unused)
{
	for (;;) {
		struct move *move;
		uint64_t fence;

		pthread_mutex_lock(&lock);
		while (TAILQ_EMPTY(&moves))
			pthread_cond_wait(&queued, &lock);
		pthread_mutex_unlock(&lock);
		move = FORWARD(fence_await, &fence) ? NULL : claim(fence);
		if (channel.failure) {
			free(move);
			return NULL;
		}
		if (!move)
			continue;
		/* The worker keeps a failure for the next call that waits. */
		copy_fenced(&move->copy, fence);
		pending_host_work--;
		free(move);
	}
}

CUresult mover_queue(const struct proto_copy *copy, CUstream stream)
{
	uint64_t fence = fence_cookie();
	struct move *move = malloc(sizeof(*move));
	CUresult ret;

	if (!move)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*move = (struct move){ .fence = fence, .copy = *copy };
	pending_host_work++;
	pthread_mutex_lock(&lock);
	TAILQ_INSERT_TAIL(&moves, move, link);
	ret = started ? CUDA_SUCCESS : thread_start(thread_main);
	started = !ret;
	pthread_mutex_unlock(&lock);

	ret = ret ?: FORWARD(fence_place, stream, fence);
	if (ret) {
		free(claim(fence));
		pending_host_work--;
		return ret;
	}
	pthread_cond_signal(&queued);
	return CUDA_SUCCESS;
}
