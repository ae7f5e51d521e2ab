// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <signal.h>

#include "thread.h"

__thread CUcontext current_context;
__thread bool in_callback;

CUresult thread_start(void *(*function)(void *unused))
{
	sigset_t all, old;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&thread, NULL, function, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error)
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_detach(thread);
	return CUDA_SUCCESS;
}
