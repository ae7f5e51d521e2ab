// SPDX-License-Identifier: MIT
/* What a pointer is. */
#include "lock.h"
#include "memory.h"

/* Of memory that CUDA does not know, when @region is NULL. */
static CUresult pointer_attribute(const struct region *region, CUdeviceptr address,
				  CUpointer_attribute attribute, void *data)
{
	static const struct region none = { .type = REGION_REGISTERED };
	const struct region *r = region ?: &none;
	const struct ptx_range *whole = r->type == REGION_MAPPING ? &r->whole : &r->range;
	bool managed = r->type == REGION_MANAGED;
	CUmemorytype type = region_is_host(r) && !managed ? CU_MEMORYTYPE_HOST :
							    CU_MEMORYTYPE_DEVICE;

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		return GIVE((CUcontext *)data, r->ctx);
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		return GIVE((unsigned int *)data, region ? type : 0);
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		return GIVE((CUdeviceptr *)data, region ? address : 0);
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
		return GIVE((uint64_t *)data, region_is_host(r) ? address : 0);
	case CU_POINTER_ATTRIBUTE_BUFFER_ID:
		return GIVE((unsigned long long *)data, r->id);
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return GIVE((int *)data, region ? 0 : -2);
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		return GIVE((CUdeviceptr *)data, whole->address);
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		return GIVE((size_t *)data, whole->size);
	case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		return GIVE((CUdeviceptr *)data, r->range.address);
	case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
		return GIVE((size_t *)data, r->range.size);
	case CU_POINTER_ATTRIBUTE_MAPPED:
		return GIVE((int *)data, !!region);
	case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
		return GIVE((int *)data, region ? (int)region_access(region) : 0);
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		return GIVE((int *)data, managed);
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		return GIVE((void **)data, r->type == REGION_POOLED ? r->owner : NULL);
	case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
		return GIVE((int *)data, r->synchronous);
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
		return GIVE((int *)data, r->type == REGION_DEVICE);
	case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
		return GIVE((uint64_t *)data, r->type == REGION_MAPPING ? r->flags : 0);
	case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
		return GIVE((int *)data, 0);
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
	locked_result ret = lock_library();
	struct region *region = region_in_use(ptr);

	ret = ret ?: require(region && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER ||
					region_is_host(region)));
	ret = ret ?: require(attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER ||
			     !region->unreachable);
	return ret ?: pointer_attribute(region, ptr, attribute, data);
}

CUresult cuPointerGetAttributes(unsigned int nr_attributes, CUpointer_attribute *attributes,
				void **data, CUdeviceptr ptr)
{
	locked_result ret = lock_library() ?: require(nr_attributes && attributes && data);

	for (unsigned int i = 0; !ret && i < nr_attributes; i++)
		ret = pointer_attribute(region_in_use(ptr), ptr, attributes[i], data[i]);
	return ret;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
	locked_result ret = lock_library();
	struct region *region = region_in_use(ptr);

	if (ret || !region || !value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	return GIVE(&region->synchronous, *(const unsigned int *)value);
}
