// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "thread.h"

__thread CUcontext current_context;
__thread int current_device;
__thread bool in_callback, in_mover;

struct start {
	void *(*function)(void *unused);
	int device;
};

static void *begin(void *given)
{
	struct start start = *(struct start *)given;

	free(given);
	current_device = start.device;
	return start.function(NULL);
}

CUresult thread_start(void *(*function)(void *unused))
{
	struct start *start = malloc(sizeof(*start));
	sigset_t all, old;
	pthread_t thread;
	int error;

	if (!start)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*start = (struct start){ function, current_device };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&thread, NULL, begin, start);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error) {
		free(start);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	pthread_detach(thread);
	return CUDA_SUCCESS;
}
