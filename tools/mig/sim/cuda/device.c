// SPDX-License-Identifier: MIT
/* The one device. */
#include <limits.h>

#include "device.h"
#include "instance.h"
#include "lock.h"
#include "nvidia/bus_id.h"
#include "sim/ptx/ptx.h"

#define A(name) CU_DEVICE_ATTRIBUTE_##name
#define FIRST_BUS 0x3b

/* As on an A100, even for what is not simulated: a forwarder has to hide that itself. */
static const int attributes[A(MAX)] = {
	[A(MAX_THREADS_PER_BLOCK)] = PTX_MAX_THREADS,
	[A(MAX_BLOCK_DIM_X)] = 1024,
	[A(MAX_BLOCK_DIM_Y)] = 1024,
	[A(MAX_BLOCK_DIM_Z)] = 64,
	[A(MAX_GRID_DIM_X)] = INT_MAX,
	[A(MAX_GRID_DIM_Y)] = 65535,
	[A(MAX_GRID_DIM_Z)] = 65535,
	[A(MAX_SHARED_MEMORY_PER_BLOCK)] = DEFAULT_SHARED,
	[A(TOTAL_CONSTANT_MEMORY)] = 65536,
	[A(WARP_SIZE)] = 32,
	[A(MAX_PITCH)] = INT_MAX,
	[A(MAX_REGISTERS_PER_BLOCK)] = 65536,
	[A(MAX_REGISTERS_PER_MULTIPROCESSOR)] = 65536,
	[A(CLOCK_RATE)] = 1410000,
	[A(MEMORY_CLOCK_RATE)] = 1215000,
	[A(GLOBAL_MEMORY_BUS_WIDTH)] = 640,
	[A(L2_CACHE_SIZE)] = 5 << 20,
	[A(MAXIMUM_TEXTURE1D_WIDTH)] = 131072,
	[A(MAXIMUM_TEXTURE2D_WIDTH)] = 131072,
	[A(MAXIMUM_TEXTURE2D_HEIGHT)] = 65536,
	[A(MAXIMUM_TEXTURE3D_WIDTH)] = 16384,
	[A(MAXIMUM_TEXTURE3D_HEIGHT)] = 16384,
	[A(MAXIMUM_TEXTURE3D_DEPTH)] = 16384,
	[A(MAXIMUM_TEXTURE2D_LAYERED_WIDTH)] = 32768,
	[A(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT)] = 32768,
	[A(MAXIMUM_TEXTURE2D_LAYERED_LAYERS)] = 2048,
	[A(TEXTURE_ALIGNMENT)] = 512,
	[A(TEXTURE_PITCH_ALIGNMENT)] = 32,
	[A(GPU_OVERLAP)] = 1,
	[A(CAN_MAP_HOST_MEMORY)] = 1,
	[A(CONCURRENT_KERNELS)] = 1,
	[A(ECC_ENABLED)] = 1,
	[A(ASYNC_ENGINE_COUNT)] = 1,
	[A(UNIFIED_ADDRESSING)] = 1,
	[A(STREAM_PRIORITIES_SUPPORTED)] = 1,
	[A(GLOBAL_L1_CACHE_SUPPORTED)] = 1,
	[A(LOCAL_L1_CACHE_SUPPORTED)] = 1,
	[A(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)] = 2,
	[A(COMPUTE_PREEMPTION_SUPPORTED)] = 1,
	[A(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)] = 1,
	[A(HOST_REGISTER_SUPPORTED)] = 1,
	[A(READ_ONLY_HOST_REGISTER_SUPPORTED)] = 1,
	[A(MAX_BLOCKS_PER_MULTIPROCESSOR)] = 32,
	[A(RESERVED_SHARED_MEMORY_PER_BLOCK)] = 1024,
	[A(MANAGED_MEMORY)] = 1,
	[A(CONCURRENT_MANAGED_ACCESS)] = 1,
	[A(COOPERATIVE_LAUNCH)] = 1,
	[A(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)] = 1,
	[A(MEMORY_POOLS_SUPPORTED)] = 1,
	[A(CAN_USE_64_BIT_STREAM_MEM_OPS)] = 1,
	[A(CAN_USE_STREAM_WAIT_VALUE_NOR)] = 1,
	[A(IPC_EVENT_SUPPORTED)] = 1,
	[A(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)] = 1,
	[A(NUMA_ID)] = -1,
	[A(GPU_PCI_DEVICE_ID)] = 0x20b010de,
	[A(GPU_PCI_SUBSYSTEM_ID)] = 0x134f10de,
};

/* Where an RTX PRO 6000 differs, in a quarter of it: 46 of its 188 SMs. */
#define QUARTER_SMS 46
static const int blackwell_attributes[A(MAX)] = {
	[A(CLOCK_RATE)] = 2430000,
	[A(MEMORY_CLOCK_RATE)] = 12481000,
	[A(GLOBAL_MEMORY_BUS_WIDTH)] = 128,
	[A(L2_CACHE_SIZE)] = 32 << 20,
	[A(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)] = 64,
	[A(MAX_BLOCKS_PER_MULTIPROCESSOR)] = 24,
	[A(GPU_PCI_DEVICE_ID)] = 0x2bb510de,
};

static struct bus_id address(void)
{
	return (struct bus_id){ .bus = FIRST_BUS + instance.gpu };
}

static int from_tables(CUdevice_attribute attribute)
{
	int value = instance.major == 12 ? blackwell_attributes[attribute] : 0;

	if (attribute == A(GLOBAL_MEMORY_BUS_WIDTH) || attribute == A(L2_CACHE_SIZE))
		value *= (int)instance.nr_sms / QUARTER_SMS;
	return value ?: attributes[attribute];
}

int device_attribute(CUdevice_attribute attribute)
{
	bool small = instance.major == 12 || (instance.major == 8 && instance.minor);
	int shared_kib = instance.major == 8 ? 164 : 228;

	if (small)
		shared_kib = 100;
	switch (attribute) {
	case A(MULTIPROCESSOR_COUNT):
		return (int)instance.nr_sms;
	case A(COMPUTE_CAPABILITY_MAJOR):
		return (int)instance.major;
	case A(COMPUTE_CAPABILITY_MINOR):
		return (int)instance.minor;
	case A(PCI_BUS_ID):
		return (int)address().bus;
	case A(MAX_THREADS_PER_MULTIPROCESSOR):
		return small ? 1536 : 2048;
	case A(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR):
		return shared_kib << 10;
	case A(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN):
		return (shared_kib << 10) - attributes[A(RESERVED_SHARED_MEMORY_PER_BLOCK)];
	default:
		return from_tables(attribute);
	}
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	locked_result ret = lock_device(ordinal);

	return ret ?: GIVE(device, 0);
}

CUresult cuDeviceGetCount(int *count)
{
	locked_result ret = lock_library();

	return ret ?: GIVE(count, 1);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice device)
{
	locked_result ret = lock_device(device) ?: require(name && len > 0);

	if (!ret)
		copy_string(name, instance.name, len);
	return ret;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
	locked_result ret = lock_device(device);

	return ret ?: GIVE(uuid, instance.uuid);
}

/* NVIDIA's gives the whole GPU's, which is the same for all its instances. */
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
	CUuuid of_gpu = { "simulated GPU" };
	locked_result ret = lock_device(device);

	of_gpu.bytes[sizeof(of_gpu.bytes) - 1] = (char)instance.gpu;
	return ret ?: GIVE(uuid, of_gpu);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
	locked_result ret = lock_device(device);

	return ret ?: GIVE(bytes, instance.memory);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	locked_result ret = lock_device(device) ?: require(attribute && attribute < A(MAX));

	return ret ?: GIVE(value, device_attribute(attribute));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
	return cuDeviceGetAttribute(major, A(COMPUTE_CAPABILITY_MAJOR), device) ?:
	       cuDeviceGetAttribute(minor, A(COMPUTE_CAPABILITY_MINOR), device);
}

CUresult cuDeviceGetPCIBusId(char *pci_bus_id, int len, CUdevice device)
{
	locked_result ret = lock_device(device) ?: require(pci_bus_id && len > 0);

	return ret ?: require(bus_id_write(address(), pci_bus_id, len));
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *pci_bus_id)
{
	struct bus_id id = {};
	locked_result ret = lock_library() ?: require(pci_bus_id && bus_id_parse(pci_bus_id, &id));

	if (!ret && !bus_id_equal(id, address()))
		return CUDA_ERROR_INVALID_DEVICE;
	return ret ?: GIVE(device, 0);
}

CUresult cuDeviceCanAccessPeer(int *can_access_peer, CUdevice device, CUdevice peer_dev)
{
	locked_result ret = lock_device(device | peer_dev);

	return ret ?: GIVE(can_access_peer, 0);
}

CUresult cuDeviceGetProperties(CUdevprop *properties, CUdevice device)
{
#define V(name) device_attribute(A(name))
	locked_result ret = lock_device(device);

	return ret ?: GIVE(properties, ((CUdevprop){
		V(MAX_THREADS_PER_BLOCK),
		{ V(MAX_BLOCK_DIM_X), V(MAX_BLOCK_DIM_Y), V(MAX_BLOCK_DIM_Z) },
		{ V(MAX_GRID_DIM_X), V(MAX_GRID_DIM_Y), V(MAX_GRID_DIM_Z) },
		V(MAX_SHARED_MEMORY_PER_BLOCK), V(TOTAL_CONSTANT_MEMORY), V(WARP_SIZE),
		V(MAX_PITCH), V(MAX_REGISTERS_PER_BLOCK), V(CLOCK_RATE), V(TEXTURE_ALIGNMENT),
	}));
}
