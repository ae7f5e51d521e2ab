// SPDX-License-Identifier: MIT
/* Managed memory. There is one copy of it, so advice is only noted, for a whole allocation. */
#include "capture.h"
#include "current.h"
#include "lock.h"
#include "memory.h"
#include "queue.h"
#include "stream.h"

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned int flags)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?:
			    require(address && (flags == CU_MEM_ATTACH_GLOBAL ||
						flags == CU_MEM_ATTACH_HOST));
	struct region *region;

	ret = ret ?: region_new(current_context(), REGION_MANAGED, size, &region);
	return ret ?: GIVE(address, region->range.address);
}

static CUresult check_range(CUdeviceptr address, size_t size)
{
	struct region *region = region_at(address);

	return require(region && region->type == REGION_MANAGED && size &&
		       region_holds(region, address, size, false));
}

static CUresult check_location(CUmemLocation location)
{
	if (location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id)
		return CUDA_ERROR_INVALID_DEVICE;
	return require(location.type && location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
}

static CUmemLocation location_of(CUdevice device)
{
	return (CUmemLocation){
		device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
		{ device },
	};
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice,
			CUmemLocation location)
{
	locked_result ret = lock_context() ?: check_range(address, size) ?:
			    require(advice && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);

	if (ret || advice > CU_MEM_ADVISE_UNSET_READ_MOSTLY)
		return ret ?: check_location(location);
	region_at(address)->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
	return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device)
{
	return cuMemAdvise_v2(address, size, advice, location_of(device));
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
			       unsigned int flags, CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: require(!flags);

	return ret ?: check_range(address, size) ?: check_location(location);
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream)
{
	return cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size,
				unsigned int flags)
{
	locked_result ret = lock_stream(&stream) ?: check_range(address, 1);
	struct region *region = region_at(address);

	return ret ?: require(region->range.address == address &&
			      (!size || size == region->range.size)) ?:
	       require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
		       (flags == CU_MEM_ATTACH_SINGLE && stream != stream->ctx->legacy));
}

CUresult cuMemRangeGetAttribute(void *data, size_t data_size, CUmem_range_attribute attribute,
				CUdeviceptr address, size_t size)
{
	locked_result ret = lock_context() ?: check_range(address, size) ?: require(attribute);

	if (!ret && attribute != CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY)
		return CUDA_ERROR_NOT_SUPPORTED;
	return ret ?: require(data_size == sizeof(int)) ?:
	       GIVE((int *)data, region_at(address)->read_mostly);
}

CUresult cuMemRangeGetAttributes(void **data, size_t *data_sizes, CUmem_range_attribute *attributes,
				 size_t count, CUdeviceptr address, size_t size)
{
	CUresult ret = require(data && data_sizes && attributes && count);

	for (size_t i = 0; !ret && i < count; i++)
		ret = cuMemRangeGetAttribute(data[i], data_sizes[i], attributes[i], address, size);
	return ret;
}
