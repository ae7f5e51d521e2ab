// SPDX-License-Identifier: MIT
/*
 * What can be asked of managed memory. It is pinned memory, so it stays on the host, where both
 * sides can always reach it. These calls answer as on a GPU without concurrent managed access.
 */
#include "forward/guest/channel/log.h"
#include "hooks.h"
#include "memory.h"

static CUresult check_range(CUdeviceptr address, size_t size)
{
	struct memory memory = memory_look_up(address);

	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	return memory_is_managed(&memory) && size &&
	       size <= memory.address + memory.size - address ?
	       CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_location(CUmemLocation location)
{
	if (!location.type || location.type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
		return CUDA_ERROR_INVALID_VALUE;
	return location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id != current_device ?
	       CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

static CUresult check_home(CUmemLocation location)
{
	static const char why[] = "managed memory stays on the host, and cannot move to the GPU: "
				  "copy what kernels use often into device memory";
	CUresult ret = check_location(location);

	if (ret || location.type != CU_MEM_LOCATION_TYPE_DEVICE)
		return ret;
	if (is_first_time(why))
		complain("%s", why);
	return CUDA_ERROR_INVALID_DEVICE;
}

CUmemLocation location_of_device(CUdevice device)
{
	return device == CU_DEVICE_CPU ? (CUmemLocation){ CU_MEM_LOCATION_TYPE_HOST } :
					 (CUmemLocation){ CU_MEM_LOCATION_TYPE_DEVICE, { device } };
}

CUresult managed_advise(CUdeviceptr address, size_t size, CUmem_advise advice,
			CUmemLocation location)
{
	CUresult ret = check_range(address, size);

	if (ret || !advice || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
		return check_home(location);
	return advice >= CU_MEM_ADVISE_SET_ACCESSED_BY ? check_location(location) : CUDA_SUCCESS;
}

CUresult managed_prefetch(CUdeviceptr address, size_t size, CUmemLocation location,
			  unsigned int flags, CUstream stream)
{
	return flags ? CUDA_ERROR_INVALID_VALUE :
	       check_range(address, size) ?: stream_context(stream, &(CUcontext){ NULL }, NULL) ?:
	       check_home(location);
}

CUresult managed_attach(CUstream stream, CUdeviceptr address, size_t size, unsigned int flags)
{
	struct memory memory = memory_look_up(address);
	CUresult ret = stream_context(stream, &(CUcontext){ NULL }, NULL);
	bool in_own_stream = id_of(stream ?: default_stream) > id_of(CU_STREAM_LEGACY);

	if (ret || !memory_is_managed(&memory) || memory.address != address ||
	    (size && size != memory.size))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	return flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
	       (flags == CU_MEM_ATTACH_SINGLE && in_own_stream) ? CUDA_SUCCESS :
								  CUDA_ERROR_INVALID_VALUE;
}

/* No advice or prefetch has had any effect. */
CUresult managed_attribute(void *data, size_t data_size, CUmem_range_attribute attribute,
			   CUdeviceptr address, size_t size)
{
	static const int values[] = {
		[CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY] = 0,
		[CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION] = CU_DEVICE_INVALID,
		[CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY] = CU_DEVICE_INVALID,
		[CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION] = CU_DEVICE_INVALID,
		[CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE] = CU_MEM_LOCATION_TYPE_INVALID,
		[CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID] = CU_DEVICE_INVALID,
		[CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE] = CU_MEM_LOCATION_TYPE_INVALID,
		[CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID] = CU_DEVICE_INVALID,
	};
	size_t count = data_size / sizeof(int);
	CUresult ret = check_range(address, size);

	if (ret || !data || !count || data_size % sizeof(int) || !attribute ||
	    attribute >= ARRAY_SIZE(values) ||
	    (count > 1 && attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < count; i++)
		((int *)data)[i] = values[attribute];
	return CUDA_SUCCESS;
}

CUresult managed_attributes(void **data, size_t *data_sizes, CUmem_range_attribute *attributes,
			    size_t count, CUdeviceptr address, size_t size)
{
	CUresult ret = data && data_sizes && attributes && count ? CUDA_SUCCESS :
								   CUDA_ERROR_INVALID_VALUE;

	for (size_t i = 0; !ret && i < count; i++)
		ret = managed_attribute(data[i], data_sizes[i], attributes[i], address, size);
	return ret;
}
