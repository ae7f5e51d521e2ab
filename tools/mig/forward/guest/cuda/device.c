// SPDX-License-Identifier: MIT
/*
 * The device's name, UUID, address and attributes. They never change, so the worker is asked
 * once. The UUID is the slice's and the address its PCI function's, as in NVML.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "forward/guest/channel/channel.h"
#include "hooks.h"

/* Set in each attribute that is known, since its value may be 0. */
#define KNOWN	(1ULL << 32)

struct answer { char *_Atomic text; };

static struct answers {
	_Atomic size_t memory;
	struct answer name, workers_address;
	_Atomic uint64_t attributes[CU_DEVICE_ATTRIBUTE_MAX];
	/* An attribute that the host's driver is too old for stays so. */
	atomic_bool refused[CU_DEVICE_ATTRIBUTE_MAX];
	atomic_bool has_uuid[2];
	/* Everything has been asked. */
	atomic_bool complete;
} answers[MAX_SLICES];

#define own (answers[current_device])

/* A worker has only device 0, so @known is for that one. */
static CUresult ask_for_text(const struct call_info *call, CUdevice device, struct answer *known)
{
	struct request request = { call, &(struct device_name_args){ device }, .want_data = true };
	CUresult ret = known->text && !device ? CUDA_SUCCESS : request_run(&request);
	char *none = NULL;

	if (ret || !atomic_compare_exchange_strong(&known->text, &none, request.data))
		free(request.data);
	return ret;
}

static CUresult ask_name(char *text, int size, CUdevice device)
{
	CUresult ret = text && size > 0 ? ask_for_text(&device_name_call, device, &own.name) :
					  CUDA_ERROR_INVALID_VALUE;

	if (!ret)
		copy_string(text, own.name.text, size);
	return ret;
}

CUresult device_bus_id(char *text, int size, CUdevice device)
{
	CUresult ret = CUDA_ERROR_INVALID_VALUE;
	bool fits;

	if (text && size > 0)
		ret = several_slices && channel.slice.has_address ? CUDA_SUCCESS :
		      ask_for_text(&device_bus_id_call, device, &own.workers_address);
	if (ret)
		return ret;
	fits = channel.slice.has_address ? bus_id_write(channel.slice.address, text, size) :
					   copy_string(text, own.workers_address.text, size);
	return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult device_by_bus_id(CUdevice *device, const char *text)
{
	struct bus_id id;

	if (!device || !text || !channel.slice.has_address || !bus_id_parse(text, &id))
		return FORWARD(cuDeviceGetByPCIBusId, device, text);
	if (!bus_id_equal(id, channel.slice.address))
		return CUDA_ERROR_INVALID_DEVICE;
	return ask_for_text(&device_bus_id_call, 0, &own.workers_address) ?:
	       FORWARD(cuDeviceGetByPCIBusId, device, own.workers_address.text);
}

CUresult device_find_by_bus_id(CUdevice *device, const char *text)
{
	struct bus_id id;

	if (!device || !text || !bus_id_parse(text, &id))
		return CUDA_ERROR_INVALID_VALUE;
	for_each_device(each) {
		const struct slice *slice = &channel_of[each].slice;

		if (slice->has_address && bus_id_equal(id, slice->address))
			return GIVE(device, each);
	}
	return CUDA_ERROR_INVALID_DEVICE;
}

/* No kernel can reach another slice's memory. */
CUresult device_can_access(int *can_access, CUdevice device, CUdevice peer)
{
	return route_device(&peer) ?: route_device(&device) ?: GIVE(can_access, 0);
}

/* Not the worker's, which is the instance's or, in the first release, even the GPU's. */
CUresult device_uuid(CUuuid *uuid, CUdevice device, bool of_instance)
{
	const char *text = channel.slice.uuid;
	CUresult ret = CUDA_SUCCESS;

	if (!*text || !uuid)
		return FORWARD(device_uuid, uuid, device, true);
	if (!several_slices && (device || !own.has_uuid[of_instance]))
		ret = FORWARD(device_uuid, uuid, device, of_instance);
	if (!ret)
		own.has_uuid[of_instance] = true;
	for (size_t i = 0; !ret && *text && i < sizeof(uuid->bytes); i++) {
		char digits[3];

		text += *text == '-';
		copy_string(digits, text, sizeof(digits));
		uuid->bytes[i] = (char)strtoul(digits, NULL, 16);
		text += strlen(digits);
	}
	return ret;
}

static CUresult ask_memory(size_t *bytes, CUdevice device)
{
	CUresult ret;

	if (own.memory && !device)
		return GIVE(bytes, own.memory);
	ret = FORWARD(cuDeviceTotalMem_v2, bytes, device);
	if (!ret && !device)
		own.memory = *bytes;
	return ret;
}

/* What the GPU may have, but a guest cannot reach. */
static bool is_absent(CUdevice_attribute attribute)
{
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
	case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1:
	case CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH:
	case CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES:
	case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
	case CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST:
	case CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
	case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
	case CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS:
	case CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK:
	case CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH:
	case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HOST_ALLOC_DMA_BUF_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED:
		return true;
	case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
		return !worker_knows(CALL_cuTensorMapEncodeTiled);
	case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
		return !worker_knows(CALL_mapping_add);
	case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
		return !worker_knows(CALL_event_import);
	case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
		return !worker_knows(CALL_pool_allocate);
	case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
	case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
		return !worker_knows(CALL_memory_ops);
	case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
	case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
		return !channel.at_workers_address;
	default:
		return false;
	}
}

/* The PCI address is the guest's. */
static int placed(CUdevice_attribute attribute, int value)
{
	const struct slice *slice = &channel.slice;

	if (slice->has_address && attribute == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)
		return (int)slice->address.domain;
	if (slice->has_address && attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
		return (int)slice->address.bus;
	if (slice->has_address && attribute == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)
		return (int)slice->address.device;
	return value;
}

static CUresult ask_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	bool keep = !device && (unsigned int)attribute < CU_DEVICE_ATTRIBUTE_MAX;
	_Atomic uint64_t *known = own.attributes;
	atomic_bool *refused = own.refused;
	CUresult ret;

	if (!value || (keep && refused[attribute]))
		return CUDA_ERROR_INVALID_VALUE;
	if (keep && known[attribute])
		return GIVE(value, (int)known[attribute]);
	ret = FORWARD(cuDeviceGetAttribute, value, attribute, device);
	if (!ret)
		*value = is_absent(attribute) ? 0 : placed(attribute, *value);
	if (keep && !ret)
		known[attribute] = KNOWN | (uint32_t)*value;
	if (keep && ret == CUDA_ERROR_INVALID_VALUE)
		refused[attribute] = true;
	return ret;
}

static CUresult ask_everything(void *unused)
{
	char name[1];
	CUresult ret = ask_name(name, sizeof(name), 0) ?: ask_memory(&(size_t){ 0 }, 0);

	for (int i = 0; !ret && i < CU_DEVICE_ATTRIBUTE_MAX; i++) {
		ask_attribute(&(int){ 0 }, i, 0);
		ret = channel.failure;
	}
	own.complete = !ret;
	return ret;
}

/* Whether @device is of the profile that @facts has, and can answer with no new channel. */
static bool can_stand_in(int device, const struct slice_facts *facts)
{
	struct slice_facts its;

	guard_device(device);
	return (own.complete || (channel.in_use && !channel.failure)) &&
	       slice_read_facts(&channel.slice, &its) && !strcmp(its.name, facts->name) &&
	       its.memory == facts->memory && (own.complete || !ask_everything(NULL));
}

static void copy_answers(const struct answers *from)
{
	own.name.text = from->name.text;
	own.memory = from->memory;
	for (int i = 0; i < CU_DEVICE_ATTRIBUTE_MAX; i++) {
		own.refused[i] = from->refused[i];
		if (from->attributes[i])
			own.attributes[i] = KNOWN | (uint32_t)placed(i, (int)from->attributes[i]);
	}
	own.complete = true;
}

/* A slice that is not in use is opened only if it has to be, and then once for all questions. */
static CUresult prepare(void)
{
	struct slice_facts facts;

	if (channel.in_use || own.complete)
		return CUDA_SUCCESS;
	slice_read_facts(&channel.slice, &facts);
	for_each_device(device) {
		if (facts.memory && can_stand_in(device, &facts)) {
			copy_answers(&answers[device]);
			return CUDA_SUCCESS;
		}
	}
	return session_visit(ask_everything, NULL);
}

/* Many programs ask every device for its compute capability, which the guest's files have. */
static bool read_facts(struct slice_facts *facts)
{
	return !channel.in_use && !own.complete && slice_read_facts(&channel.slice, facts) &&
	       facts->major;
}

CUresult device_name(char *text, int size, CUdevice device)
{
	return prepare() ?: ask_name(text, size, device);
}

CUresult device_memory(size_t *bytes, CUdevice device)
{
	return prepare() ?: ask_memory(bytes, device);
}

CUresult device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	struct slice_facts facts;

	if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR && read_facts(&facts))
		return GIVE(value, (int)facts.major);
	if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR && read_facts(&facts))
		return GIVE(value, (int)facts.minor);
	return prepare() ?: ask_attribute(value, attribute, device);
}
