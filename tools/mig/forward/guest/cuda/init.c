// SPDX-License-Identifier: MIT
/* Initialisation, tracing and the device. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "forward/guest/guest.h"

struct settings settings;
static pthread_mutex_t init_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool ready;
/* This is the child of a process that had a channel, or was opening one. */
static bool forked;
/* cuDriverGetVersion has opened the channel, or is opening it, and cuInit has not come yet. */
static bool early;
/* CUDA_VISIBLE_DEVICES at that time. */
static char early_choice[64];
/* What cuDriverGetVersion says, which never changes once it is not 0. */
static atomic_int version_said;

void complain(const char *fmt, ...)
{
	char line[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	dprintf(STDERR_FILENO, "libcuda (mig-mdev): %s\n", line);
}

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

static bool switched_on(const char *name)
{
	const char *value = getenv(name);

	return value && *value && strcmp(value, "0") != 0;
}

/* The channel must end with the process that opened it, however long its children live. */
static void leave_channel_to_parent(void)
{
	/* A program may ask for the version, fork, and start CUDA in the child. */
	if (early) {
		channel.window = NULL;
		channel_disconnect();
		early = false;
	}
	if (!forked && channel.doorbell.fd >= 0)
		close(channel.doorbell.fd);
	forked |= channel.doorbell.fd >= 0;
	ready = false;
	pthread_mutex_init(&init_lock, NULL);
}

__attribute__((constructor)) static void start(void)
{
	settings.trace = switched_on("MIG_TRACE");
	pthread_atfork(NULL, NULL, leave_channel_to_parent);
}

CUresult api_enter(void)
{
	if (!ready) {
		if (forked)
			complain_once("CUDA cannot be used after fork(): exec a new program first");
		return CUDA_ERROR_NOT_INITIALIZED;
	}
	return in_callback() ? CUDA_ERROR_NOT_PERMITTED : channel.failure;
}

CUresult api_leave(const char *name, CUresult result)
{
	if (settings.trace)
		complain("[%d] %s = %s", gettid(), name, result_name(result));
	return result;
}

static const char *device_choice(void)
{
	return getenv("CUDA_VISIBLE_DEVICES") ?: "0";
}

static CUresult init(void)
{
	CUresult ret = CUDA_SUCCESS;

	pthread_mutex_lock(&init_lock);
	if (!ready && !forked) {
		/* A program may set these itself before it starts CUDA. */
		settings.trace = switched_on("MIG_TRACE");
		settings.sync = switched_on("MIG_SYNC");
		settings.launch_blocking = switched_on("CUDA_LAUNCH_BLOCKING");
		/* The program may have chosen another slice since, or the channel have ended. */
		if (early && (strcmp(early_choice, device_choice()) != 0 ||
			      doorbell_ring(&channel.doorbell)))
			channel_disconnect();
		early = false;
		if (!channel.window)
			ret = channel_connect(false);
		ready = !ret;
	}
	pthread_mutex_unlock(&init_lock);
	return ret ?: api_enter();
}

CUresult cuInit(unsigned int flags)
{
	return api_leave(__func__, flags ? CUDA_ERROR_INVALID_VALUE : init());
}

/* The answer is the host's, so even before cuInit it takes a channel, which cuInit then uses. */
static int driver_version(void)
{
	if (version_said)
		return version_said;
	pthread_mutex_lock(&init_lock);
	if (!version_said && !ready && !forked) {
		early = true;
		copy_string(early_choice, device_choice(), sizeof(early_choice));
		early = !channel_connect(true);
	}
	if (!version_said)
		version_said = MIN(channel.driver_version ?: CUDA_API_VERSION, CUDA_API_VERSION);
	pthread_mutex_unlock(&init_lock);
	return version_said;
}

CUresult cuDriverGetVersion(int *version)
{
	if (version)
		*version = driver_version();
	return api_leave(__func__, version ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

static CUresult get_text(enum call_number number, char *text, int size, CUdevice device)
{
	struct call call = { number, { device }, .want_data = true };
	CUresult ret = text && size > 0 ? call_run(&call) : CUDA_ERROR_INVALID_VALUE;

	/* A name may be cut short, but an address may not. */
	if (!ret && snprintf(text, size, "%s", call.data) >= size && number == CALL_device_bus_id)
		ret = CUDA_ERROR_INVALID_VALUE;
	free(call.data);
	return ret;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice device)
{
	return API(get_text(CALL_device_name, name, len, device));
}

CUresult cuDeviceGetPCIBusId(char *pci_bus_id, int len, CUdevice device)
{
	return API(get_text(CALL_device_bus_id, pci_bus_id, len, device));
}

static CUresult get_uuid(CUuuid *uuid, CUdevice device, bool of_instance)
{
	struct call call = { CALL_device_uuid, { device, of_instance }, .want_data = true };
	CUresult ret = uuid ? call_run(&call) : CUDA_ERROR_INVALID_VALUE;

	if (!ret)
		memcpy(uuid, call.data, sizeof(*uuid));
	free(call.data);
	return ret;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
	return API(get_uuid(uuid, device, false));
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
	return API(get_uuid(uuid, device, true));
}

/* What the GPU may have, but a guest cannot reach. */
static bool is_absent(CUdevice_attribute attribute)
{
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
	case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
	case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1:
	case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
	case CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH:
	case CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES:
	case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
	case CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST:
	case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
	case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
	case CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
	case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK:
	case CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH:
	case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED:
		return true;
	case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
		return !channel.mirrored;
	default:
		return false;
	}
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	CUresult ret = FORWARD(cuDeviceGetAttribute, id_of(value), attribute, device);

	if (!ret && is_absent(attribute))
		*value = 0;
	return ret;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	return API(get_attribute(value, attribute, device));
}
