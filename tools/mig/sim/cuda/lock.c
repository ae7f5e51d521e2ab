// SPDX-License-Identifier: MIT
/* The lock, and initialisation. */
#include "instance.h"
#include "lock.h"
#include "object.h"

#define LOCK_SPINS		2000

pthread_mutex_t sim_mutex = PTHREAD_MUTEX_INITIALIZER;
__thread bool in_host_function;

static CUresult state = CUDA_ERROR_NOT_INITIALIZED;
static bool tried;

/* NVIDIA's library launches without a system call, and benchmarks count them. */
void sim_lock(void)
{
	for (int i = 0; i < LOCK_SPINS; i++)
		if (!pthread_mutex_trylock(&sim_mutex))
			return;
	pthread_mutex_lock(&sim_mutex);
}

void sim_unlock(void)
{
	pthread_mutex_unlock(&sim_mutex);
}

void unlock_on_return(CUresult *ret)
{
	sim_unlock();
}

CUresult lock_library(void)
{
	sim_lock();
	return in_host_function ? CUDA_ERROR_NOT_PERMITTED : state;
}

CUresult lock_device(CUdevice device)
{
	return lock_library() ?: (device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS);
}

CUresult lock_handle(const void *handle, enum kind kind)
{
	return lock_library() ?: (object_is(handle, kind) ? CUDA_SUCCESS :
							    CUDA_ERROR_INVALID_HANDLE);
}

static void after_fork(void)
{
	state = CUDA_ERROR_NOT_INITIALIZED;
	sim_unlock();
}

CUresult cuInit(unsigned int flags)
{
	locked_result ret = lock_library();

	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (tried)
		return ret;
	tried = true;
	state = instance_open();
	pthread_atfork(sim_lock, sim_unlock, after_fork);
	return state;
}
