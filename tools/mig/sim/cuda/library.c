// SPDX-License-Identifier: MIT
/* The lock, initialisation, and the calls that need no device. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "nvidia/result.h"
#include "sim.h"

#define MAX_EXPLANATIONS	20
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

void explain(const char *fmt, ...)
{
	static unsigned int count;
	char line[2 * PTX_MESSAGE_SIZE];
	va_list args;

	if (count == MAX_EXPLANATIONS)
		return;
	count++;
	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	for (char *c = line; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	fprintf(stderr, "simulated libcuda: %s\n", line);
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

CUresult cuDriverGetVersion(int *driver_version)
{
	return GIVE(driver_version, CUDA_VERSION);
}

CUresult cuGetErrorName(CUresult error, const char **str)
{
	return result_get_name(error, str);
}

CUresult cuGetErrorString(CUresult error, const char **str)
{
	return result_get_description(error, str);
}

CUresult cuGetProcAddress_v2(const char *symbol, void **function, int cuda_version, uint64_t flags,
			     CUdriverProcAddressQueryResult *symbol_status)
{
#define SYMBOL(name, since) { #name, since, name },
	static const struct {
		const char *name;
		int since;
		void *address;
	} symbols[] = { CUDA_FUNCTIONS(SYMBOL) };
	CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
	int best = 0;

	if (!symbol || !function || cuda_version > CUDA_VERSION)
		return CUDA_ERROR_INVALID_VALUE;
	*function = NULL;
	if (flags > CU_GET_PROC_ADDRESS_LEGACY_STREAM)
		return require(flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) ?:
		       CUDA_ERROR_NOT_SUPPORTED;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		size_t length = strcspn(symbols[i].name, "_");

		if (strncmp(symbol, symbols[i].name, length) != 0 || symbol[length])
			continue;
		status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
		if (symbols[i].since <= cuda_version && symbols[i].since > best) {
			best = symbols[i].since;
			*function = symbols[i].address;
		}
	}
	if (symbol_status)
		*symbol_status = best ? CU_GET_PROC_ADDRESS_SUCCESS : status;
	return CUDA_SUCCESS;
}

CUresult cuGetExportTable(const void **export_table, const CUuuid *export_table_id)
{
	return require(export_table_id) ?: GIVE(export_table, NULL) ?: CUDA_ERROR_NOT_SUPPORTED;
}
