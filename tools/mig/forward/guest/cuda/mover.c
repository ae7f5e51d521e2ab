// SPDX-License-Identifier: MIT
/*
 * Asynchronous copies of pinned memory that is not in the window. Each is a fence in its stream,
 * and a thread of its own makes the copy when the worker says that the fence has been reached.
 * That thread runs none of the program's code and waits for no stream in particular.
 */
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "callback.h"
#include "forward/guest/channel/channel.h"
#include "hooks.h"
#include "lib/guard.h"
#include "mover.h"
#include "staging.h"

/* Posted for each fence that is placed. A fence's cookie is the address of its copy. */
static sem_t placed;

static void *thread_main(void *unused)
{
	uint64_t fence;

	while (!TEMP_FAILURE_RETRY(sem_wait(&placed)) && !FORWARD(fence_await, &fence)) {
		/* The worker keeps a failure for the next call that waits. */
		copy_fenced((struct proto_copy *)fence);
		pending_host_work--;
		free((void *)fence);
	}
	return NULL;
}

static bool thread_is_running(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool started;

	guard_mutex(&lock);
	started = started || (!sem_init(&placed, 0, 0) && !thread_start(thread_main));
	return started;
}

CUresult mover_queue(const struct proto_copy *copy, CUstream stream)
{
	struct proto_copy *kept = thread_is_running() ? malloc(sizeof(*kept)) : NULL;
	CUresult ret;

	if (!kept)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*kept = *copy;
	pending_host_work++;
	ret = FORWARD(fence_place, stream, id_of(kept));
	if (!ret) {
		sem_post(&placed);
	} else if (!channel.failure) {
		/* Had the channel ended, the thread might have been given the copy first. */
		pending_host_work--;
		free(kept);
	}
	return ret;
}
