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

static struct answer { char *_Atomic text; } name, workers_address;

/* Only the one device that there is gets an answer, so @known is for that one. */
static CUresult ask_for_text(const struct call_info *call, CUdevice device, struct answer *known)
{
	struct request request = { call, &(struct device_name_args){ device }, .want_data = true };
	CUresult ret = known->text && !device ? CUDA_SUCCESS : request_run(&request);
	char *none = NULL;

	if (ret || !atomic_compare_exchange_strong(&known->text, &none, request.data))
		free(request.data);
	return ret;
}

CUresult device_name(char *text, int size, CUdevice device)
{
	CUresult ret = text && size > 0 ? ask_for_text(&device_name_call, device, &name) :
					  CUDA_ERROR_INVALID_VALUE;

	if (!ret)
		copy_string(text, name.text, size);
	return ret;
}

CUresult device_bus_id(char *text, int size, CUdevice device)
{
	CUresult ret = CUDA_ERROR_INVALID_VALUE;
	bool fits;

	if (text && size > 0)
		ret = ask_for_text(&device_bus_id_call, device, &workers_address);
	if (ret)
		return ret;
	fits = channel.slice.has_address ? bus_id_write(channel.slice.address, text, size) :
					   copy_string(text, workers_address.text, size);
	return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult device_by_bus_id(CUdevice *device, const char *text)
{
	struct bus_id id;

	if (!device || !text || !channel.slice.has_address || !bus_id_parse(text, &id))
		return FORWARD(cuDeviceGetByPCIBusId, device, text);
	if (!bus_id_equal(id, channel.slice.address))
		return CUDA_ERROR_INVALID_DEVICE;
	return ask_for_text(&device_bus_id_call, 0, &workers_address) ?:
	       FORWARD(cuDeviceGetByPCIBusId, device, workers_address.text);
}

/* Not the worker's, which is the instance's or, in the first release, even the GPU's. */
CUresult device_uuid(CUuuid *uuid, CUdevice device, bool of_instance)
{
	static atomic_bool answered[2];
	const char *text = channel.slice.uuid;
	CUresult ret = CUDA_SUCCESS;

	if (!*text || !uuid)
		return FORWARD(device_uuid, uuid, device, true);
	if (device || !answered[of_instance])
		ret = FORWARD(device_uuid, uuid, device, of_instance);
	if (!ret)
		answered[of_instance] = true;
	for (size_t i = 0; !ret && *text && i < sizeof(uuid->bytes); i++) {
		char digits[3];

		text += *text == '-';
		copy_string(digits, text, sizeof(digits));
		uuid->bytes[i] = (char)strtoul(digits, NULL, 16);
		text += strlen(digits);
	}
	return ret;
}

CUresult device_memory(size_t *bytes, CUdevice device)
{
	static _Atomic size_t known;
	CUresult ret;

	if (known && !device)
		return GIVE(bytes, known);
	ret = FORWARD(cuDeviceTotalMem_v2, bytes, device);
	if (!ret && !device)
		known = *bytes;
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
	case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
	case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
	case CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED:
	case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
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

static int as_in_guest(CUdevice_attribute attribute, int value)
{
	const struct slice *slice = &channel.slice;

	if (slice->has_address && attribute == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)
		return (int)slice->address.domain;
	if (slice->has_address && attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
		return (int)slice->address.bus;
	if (slice->has_address && attribute == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)
		return (int)slice->address.device;
	return is_absent(attribute) ? 0 : value;
}

CUresult device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	static _Atomic uint64_t known[CU_DEVICE_ATTRIBUTE_MAX];
	/* An attribute that the host's driver is too old for stays so. */
	static _Atomic bool refused[CU_DEVICE_ATTRIBUTE_MAX];
	bool keep = !device && (unsigned int)attribute < ARRAY_SIZE(known);
	CUresult ret;

	if (!value || (keep && refused[attribute]))
		return CUDA_ERROR_INVALID_VALUE;
	if (keep && known[attribute])
		return GIVE(value, (int)known[attribute]);
	ret = FORWARD(cuDeviceGetAttribute, value, attribute, device);
	if (!ret)
		*value = as_in_guest(attribute, *value);
	if (keep && !ret)
		known[attribute] = KNOWN | (uint32_t)*value;
	if (keep && ret == CUDA_ERROR_INVALID_VALUE)
		refused[attribute] = true;
	return ret;
}
