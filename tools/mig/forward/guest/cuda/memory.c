// SPDX-License-Identifier: MIT
/* Device and pinned memory, and what a pointer is. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "forward/guest/guest.h"

#define GRANULE		(1UL << 30)
#define MAX_GRANULES	1024
#define ALLOC_FLAGS	(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | \
			 CU_MEMHOSTALLOC_WRITECOMBINED)
#define REGISTER_FLAGS	(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | \
			 CU_MEMHOSTREGISTER_READ_ONLY)

/* Address space that is kept for device pointers, for good. The mirror lock guards it. */
static uint64_t granules[MAX_GRANULES];
static unsigned int nr_granules;
static _Atomic uint64_t serials;

static bool reserve(uint64_t address, uint64_t size)
{
	void *got = mmap((void *)address, size, PROT_NONE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (got != MAP_FAILED && (uintptr_t)got != address)
		munmap(got, size);
	return (uintptr_t)got == address;
}

static bool in_granule(uint64_t address)
{
	for (unsigned int i = 0; i < nr_granules; i++) {
		if (granules[i] == (address & -GRANULE))
			return true;
	}
	return false;
}

static bool reserve_granule(uint64_t address)
{
	if (in_granule(address))
		return true;
	if (nr_granules == MAX_GRANULES || !reserve(address, GRANULE))
		return false;
	granules[nr_granules++] = address;
	return true;
}

/* Unified addressing promises that no host pointer equals a device pointer. */
CUresult memory_add_device(uint64_t address, uint64_t size, const uint64_t *owners)
{
	struct mirror model = {
		.object = { .kind = OBJECT_MEMORY, .address = address, .size = size },
		.place = IN_DEVICE,
		.serial = ++serials,
		.reserved = true,
	};
	uint64_t page = address & -(uint64_t)getpagesize();

	pthread_mutex_lock(&mirror_lock);
	for (uint64_t at = address & -GRANULE; at < address + size; at += GRANULE)
		model.reserved &= reserve_granule(at);
	pthread_mutex_unlock(&mirror_lock);
	model.reserved = model.reserved || reserve(page, address + size - page);
	return mirror_add(&model, owners);
}

static CUresult keep_allocation(CUdeviceptr address, uint64_t size)
{
	CUresult ret = memory_add_device(address, size, (uint64_t[]){ context_current(), 0 });

	if (!ret)
		return ret;
	FORWARD(deallocate, address);
	return ret == CUDA_ERROR_ALREADY_MAPPED ? CUDA_ERROR_OUT_OF_MEMORY : ret;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
	return API(FORWARD(allocate, id_of(address), size) ?: keep_allocation(*address, size));
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
			    unsigned int element_size)
{
	return API(FORWARD(allocate_pitched, id_of(address), id_of(pitch), width, height,
			   element_size) ?: keep_allocation(*address, *pitch * height));
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total)
{
	size_t unwanted;

	return API(FORWARD(cuMemGetInfo_v2, id_of(free ?: &unwanted), id_of(total ?: &unwanted)));
}

/* What is known about the memory at an address. */
struct memory {
	enum memory_place place;
	uint64_t address;
	uint64_t size;
	uint64_t context;
	uint64_t serial;
	unsigned int flags;
	/* The address is or was device memory's, and cannot be the guest's. */
	bool reserved;
};

static struct memory look_up(uint64_t address)
{
	struct memory memory = { IN_PAGEABLE };
	struct mirror *mirror;

	pthread_mutex_lock(&mirror_lock);
	mirror = (struct mirror *)object_find_range(address, 1);
	if (mirror)
		memory = (struct memory){
			mirror->place, mirror->object.address, mirror->object.size,
			object_id(mirror->object.owners[OWNER_CONTEXT]), mirror->serial,
			mirror->flags, mirror->reserved,
		};
	else
		memory.reserved = in_granule(address);
	pthread_mutex_unlock(&mirror_lock);
	return memory;
}

static void forget(uint64_t address, enum memory_place place)
{
	struct mirror *mirror;

	pthread_mutex_lock(&mirror_lock);
	mirror = (struct mirror *)object_find_range(address, 1);
	/* A module's variable has a parent, and goes only with it. */
	if (mirror && mirror->object.address == address && mirror->place == place &&
	    !mirror->object.owners[OWNER_PARENT])
		object_remove(&mirror->object);
	pthread_mutex_unlock(&mirror_lock);
}

static CUresult deallocate(CUdeviceptr address)
{
	forget(address, IN_DEVICE);
	return address ? FORWARD(deallocate, address) : CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
	return API(deallocate(address));
}

void memory_release(struct mirror *memory)
{
	if (memory->place == IN_WINDOW)
		heap_free((void *)memory->object.address);
	else if (memory->place == IN_MAPPING)
		munmap((void *)memory->object.address, memory->object.size);
}

static CUresult add_host(struct mirror *model)
{
	if (!context_current())
		return CUDA_ERROR_INVALID_CONTEXT;
	model->object.kind = OBJECT_MEMORY;
	model->serial = ++serials;
	return mirror_add(model, (uint64_t[]){ context_current(), 0 });
}

static CUresult host_alloc(void **pointer, size_t size, unsigned int flags)
{
	struct mirror model = { .object.size = size, .place = IN_WINDOW, .flags = flags };
	void *memory;
	CUresult ret;

	if (!pointer || (flags & ~ALLOC_FLAGS))
		return CUDA_ERROR_INVALID_VALUE;
	*pointer = NULL;
	if (!size)
		return CUDA_SUCCESS;
	pthread_mutex_lock(&mirror_lock);
	memory = heap_alloc(size);
	pthread_mutex_unlock(&mirror_lock);
	if (!memory) {
		model.place = IN_MAPPING;
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			      -1, 0);
		if (memory == MAP_FAILED)
			return CUDA_ERROR_OUT_OF_MEMORY;
	}
	model.object.address = (uintptr_t)memory;
	ret = add_host(&model);
	if (!ret) {
		*pointer = memory;
		return ret;
	}
	pthread_mutex_lock(&mirror_lock);
	memory_release(&model);
	pthread_mutex_unlock(&mirror_lock);
	return ret;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	return API(host_alloc(pointer, size, flags));
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size)
{
	return API(host_alloc(pointer, size, 0));
}

static CUresult host_register(void *pointer, size_t size, unsigned int flags)
{
	struct mirror model = {
		.object = { .address = id_of(pointer), .size = size },
		.place = IN_REGISTERED,
	};
	enum memory_place place;
	CUresult ret;

	if (flags & CU_MEMHOSTREGISTER_IOMEMORY)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!pointer || !size || size > ~id_of(pointer) || (flags & ~REGISTER_FLAGS))
		return CUDA_ERROR_INVALID_VALUE;
	ret = add_host(&model);
	if (ret != CUDA_ERROR_ALREADY_MAPPED)
		return ret;
	place = look_up(id_of(pointer)).place;
	return place == IN_REGISTERED || place == IN_PAGEABLE ?
	       CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostRegister_v2(void *pointer, size_t size, unsigned int flags)
{
	return API(host_register(pointer, size, flags));
}

/* Work that is under way, in any context, may still use the memory. */
static CUresult host_release(const struct memory *memory)
{
	CUresult ret = CUDA_SUCCESS;

	if (memory->place == IN_WINDOW || nr_callbacks)
		ret = FORWARD(quiesce);
	forget(memory->address, memory->place);
	return ret;
}

static CUresult host_free(void *pointer)
{
	struct memory memory = look_up(id_of(pointer));

	if (!pointer)
		return CUDA_SUCCESS;
	if (memory.address != id_of(pointer) ||
	    (memory.place != IN_WINDOW && memory.place != IN_MAPPING))
		return CUDA_ERROR_INVALID_VALUE;
	return host_release(&memory);
}

CUresult cuMemFreeHost(void *pointer)
{
	return API(host_free(pointer));
}

static CUresult host_unregister(void *pointer)
{
	struct memory memory = look_up(id_of(pointer));

	if (pointer && memory.place == IN_PAGEABLE)
		return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
	if (memory.place != IN_REGISTERED || memory.address != id_of(pointer))
		return CUDA_ERROR_INVALID_VALUE;
	return host_release(&memory);
}

CUresult cuMemHostUnregister(void *pointer)
{
	return API(host_unregister(pointer));
}

static CUresult get_device_pointer(CUdeviceptr *address, void *pointer, unsigned int flags)
{
	enum memory_place place = look_up(id_of(pointer)).place;

	if (flags || place == IN_DEVICE || place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	if (place == IN_WINDOW)
		return FORWARD(window_address, id_of(address), window_offset(pointer));
	complain_once("kernels can use only the pinned memory that fits in the channel: %s",
		      "allocate less, or have the host's operator make channels larger");
	return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned int flags)
{
	return API(get_device_pointer(address, pointer, flags));
}

static CUresult get_flags(unsigned int *flags, void *pointer)
{
	struct memory memory = look_up(id_of(pointer));

	if (!context_current())
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!flags || memory.place == IN_DEVICE || memory.place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	*flags = memory.flags & CU_MEMHOSTALLOC_WRITECOMBINED;
	if (memory.place == IN_WINDOW)
		*flags |= CU_MEMHOSTALLOC_DEVICEMAP;
	return CUDA_SUCCESS;
}

CUresult cuMemHostGetFlags(unsigned int *flags, void *pointer)
{
	return API(get_flags(flags, pointer));
}

static CUresult get_range(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
	struct memory memory = look_up(address);

	if (!context_current())
		return CUDA_ERROR_INVALID_CONTEXT;
	if (memory.place == IN_PAGEABLE)
		return CUDA_ERROR_NOT_FOUND;
	if (base)
		*base = memory.address;
	if (size)
		*size = memory.size;
	return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
	return API(get_range(base, size, address));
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
	const int no_device = -2, read_write = 3;

	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		return store(data, memory->context, sizeof(CUcontext));
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		return store(data, device ? CU_MEMORYTYPE_DEVICE : known * CU_MEMORYTYPE_HOST,
			     sizeof(int));
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		return store(data, device || memory->place == IN_WINDOW ? pointer : 0,
			     sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
		return store(data, known && !device ? pointer : 0, sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_BUFFER_ID:
	case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
		return store(data, memory->serial, sizeof(uint64_t));
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		return store(data, known ? 0 : no_device, sizeof(int));
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
	case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		return store(data, memory->address, sizeof(pointer));
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
	case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
		return store(data, memory->size, sizeof(size_t));
	case CU_POINTER_ATTRIBUTE_MAPPED:
		return store(data, known, sizeof(int));
	case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
		return store(data, known ? read_write : 0, sizeof(int));
	case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
	case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
	case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
		return store(data, 0, sizeof(int));
	case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		return store(data, 0, sizeof(uint64_t));
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

static CUresult get_attribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
	struct memory memory = look_up(pointer);
	CUresult ret;

	if (memory.place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	ret = read_attribute(data, attribute, &memory, pointer);
	if (!ret && (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER ||
		     attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER) && !*(void **)data)
		return CUDA_ERROR_INVALID_VALUE;
	return ret;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
	return API(get_attribute(data, attribute, pointer));
}

static CUresult get_attributes(unsigned int count, const CUpointer_attribute *attributes,
			       void **data, CUdeviceptr pointer)
{
	CUresult ret = count && attributes && data ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
	struct memory memory = look_up(pointer);

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = read_attribute(data[i], attributes[i], &memory, pointer);
	return ret;
}

CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute *attributes, void **data,
				CUdeviceptr pointer)
{
	return API(get_attributes(count, attributes, data, pointer));
}

CUresult memory_locate(struct proto_place *place, uint64_t span, CUmemorytype type,
		       enum memory_place *where)
{
	struct memory memory = look_up(place->address);

	if (type == CU_MEMORYTYPE_ARRAY)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (type < CU_MEMORYTYPE_HOST || type > CU_MEMORYTYPE_UNIFIED)
		return CUDA_ERROR_INVALID_VALUE;
	/* Where the addresses could not be reserved, the caller's word decides. */
	if (type == CU_MEMORYTYPE_HOST && memory.place == IN_DEVICE && !memory.reserved)
		memory.place = IN_PAGEABLE;
	if (memory.place == IN_PAGEABLE) {
		if (type == CU_MEMORYTYPE_DEVICE || !place->address || memory.reserved)
			return context_current() ? CUDA_ERROR_INVALID_VALUE :
						   CUDA_ERROR_INVALID_CONTEXT;
	} else if (span > memory.size - (place->address - memory.address)) {
		return CUDA_ERROR_INVALID_VALUE;
	}

	*where = memory.place;
	place->space = memory.place == IN_DEVICE ? PROTO_DEVICE : PROTO_INLINE;
	if (memory.place == IN_WINDOW) {
		place->space = PROTO_WINDOW;
		place->address = window_offset((void *)place->address);
	}
	return CUDA_SUCCESS;
}
