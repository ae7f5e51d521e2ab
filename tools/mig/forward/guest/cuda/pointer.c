// SPDX-License-Identifier: MIT
/* What a pointer is. */
#include <string.h>

#include "hooks.h"
#include "ipc.h"
#include "memory.h"

CUresult pointer_range(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
	struct memory memory = memory_look_up(address);

	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (memory.place == IN_PAGEABLE)
		return CUDA_ERROR_NOT_FOUND;
	GIVE(base, memory.address);
	GIVE(size, memory.size);
	return CUDA_SUCCESS;
}

static CUresult store(void *data, uint64_t value, size_t size)
{
	if (!data)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(data, &value, size);
	return CUDA_SUCCESS;
}

/* Memory that is not known gives zeros, and so does a pointer that it does not have. */
static CUresult read_attribute(void *data, CUpointer_attribute attribute,
			       const struct memory *memory, CUdeviceptr pointer)
{
	bool known = memory->place != IN_PAGEABLE, device = memory->place == IN_DEVICE;
	int access = memory->kind == KIND_MAPPING ? (int)memory->flags :
		     known * CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
	bool managed = memory_is_managed(memory);

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		return store(data, memory->context, sizeof(CUcontext));
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		return store(data, device || managed ? CU_MEMORYTYPE_DEVICE :
						       known * CU_MEMORYTYPE_HOST, sizeof(int));
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		return store(data,
			     (device && access) || place_is_pinned(memory->place) ? pointer : 0,
			     sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
		return store(data, known && !device ? pointer : 0, sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_BUFFER_ID:
	case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
		return store(data, memory->serial, sizeof(uint64_t));
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return store(data, known ? memory->device : CU_DEVICE_INVALID, sizeof(int));
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		return store(data, memory->reserved_at, sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		return store(data, memory->address, sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		return store(data, memory->reserved_size, sizeof(size_t));
	case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
		return store(data, memory->size, sizeof(size_t));
	case CU_POINTER_ATTRIBUTE_MAPPED:
		return store(data, known, sizeof(int));
	case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
		return store(data, access, sizeof(int));
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		return store(data, managed, sizeof(int));
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		return store(data, memory->pool, sizeof(CUmemoryPool));
	case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
		return store(data, memory_is_synchronous(pointer), sizeof(int));
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
		return store(data, memory->kind == KIND_ALLOCATION && ipc_is_offered(),
			     sizeof(int));
	case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
	case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
		return store(data, 0, sizeof(int));
	case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
		return store(data, memory->kind == KIND_MAPPING ? mapping_handle_types(pointer) : 0,
			     sizeof(uint64_t));
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult pointer_attribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
	struct memory memory = memory_look_up(pointer);
	CUresult ret;

	if (memory.place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	ret = read_attribute(data, attribute, &memory, pointer);
	if (!ret && (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER ||
		     attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER) && !*(void **)data)
		return CUDA_ERROR_INVALID_VALUE;
	return ret;
}

CUresult pointer_attributes(unsigned int count, CUpointer_attribute *attributes, void **data,
			    CUdeviceptr pointer)
{
	CUresult ret = count && attributes && data ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
	struct memory memory = memory_look_up(pointer);

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = read_attribute(data[i], attributes[i], &memory, pointer);
	return ret;
}
