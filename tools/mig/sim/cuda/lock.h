/* SPDX-License-Identifier: MIT */
/*
 * One lock guards all of the simulated libcuda, and is dropped only to wait and to run an
 * operation. Whatever is used across that holds a reference.
 */
#pragma once

#include <pthread.h>

#include "nvidia/result.h"
#include "object.h"

extern pthread_mutex_t sim_mutex;
extern __thread bool in_host_function;
void sim_lock(void);
void sim_unlock(void);
/*
 * A call begins: locked_result ret = lock_...();
 * The lock is then held until it returns, even when that gave an error.
 */
#define locked_result CUresult __attribute__((__cleanup__(unlock_on_return)))
void unlock_on_return(CUresult *ret);
CUresult lock_library(void);
CUresult lock_device(CUdevice device);
CUresult lock_handle(const void *handle, enum kind kind);

static inline CUresult require(bool condition)
{
	return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
