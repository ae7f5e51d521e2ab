// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "linker_thread.h"

struct errand {
	CUcontext context;
	CUresult (*call)(void *arguments);
	void *arguments;
	CUresult result;
};

static void *run(void *pointer)
{
	struct errand *errand = pointer;

	errand->result = driver.cuCtxSetCurrent(errand->context) ?: errand->call(errand->arguments);
	return NULL;
}

CUresult on_linker_thread(CUcontext context, CUresult (*call)(void *), void *arguments)
{
	struct errand errand = { context, call, arguments, CUDA_SUCCESS };
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, &errand))
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_join(thread, NULL);
	return errand.result;
}
