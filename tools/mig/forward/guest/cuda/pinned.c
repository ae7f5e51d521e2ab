// SPDX-License-Identifier: MIT
/* Pinned, managed and registered memory. */
#include <sys/mman.h>

#include "callback.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/unreachable.h"
#include "forward/guest/channel/window.h"
#include "hooks.h"
#include "memory.h"
#include "slab.h"

#define ALLOC_FLAGS	(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | \
			 CU_MEMHOSTALLOC_WRITECOMBINED)
#define REGISTER_FLAGS	(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | \
			 CU_MEMHOSTREGISTER_READ_ONLY)

/* Needs the mirrors' lock, as does the next. @span is NULL if there was no room. */
static CUresult add_span(struct memory *memory, struct span *span)
{
	if (!span)
		return CUDA_ERROR_OUT_OF_MEMORY;
	memory->address = span->address;
	return memory_add_host(memory, span, object_id(span->owner));
}

static CUresult add_to_new_slab(struct memory *memory, struct slab *model)
{
	bool shared = memory->size <= MAX_SHARED;
	struct slab *slab = NULL;
	CUresult ret = slab_add(model, shared, &slab);

	memory->address = model->address;
	if (!ret && shared)
		ret = add_span(memory, slab_find_room(memory->size));
	else if (!ret)
		ret = memory_add_host(memory, NULL, slab->object.id);
	if (slab)
		object_keep(&slab->object, false);
	return ret;
}

static CUresult from_shared_slab(struct memory *memory)
{
	guard_mirrors();
	return add_span(memory, slab_find_room(memory->size));
}

static CUresult from_extents(struct memory *memory)
{
	struct slab model;
	bool unused;
	CUresult ret;

	memory->place = IN_SLAB;
	if (memory->size <= MAX_SHARED && !from_shared_slab(memory))
		return CUDA_SUCCESS;
	ret = slab_map(&model, memory->size);
	if (ret)
		return ret;
	mirrors_lock();
	ret = add_to_new_slab(memory, &model);
	/* Another thread may have made room meanwhile. */
	unused = ret || memory->address - model.address >= model.size;
	mirrors_unlock(NULL);
	if (unused)
		slab_unmap(model.address);
	return ret;
}

static CUresult from_window(struct memory *memory)
{
	static struct heap heaps[MAX_SLICES];
	static bool filled[MAX_SLICES];
	struct heap *heap = &heaps[current_device];
	uint64_t size, address = window_spare(&size);

	guard_mirrors();
	if (!filled[current_device])
		filled[current_device] = !size || heap_add(heap, address, size, NULL);
	memory->place = IN_WINDOW;
	return add_span(memory, heap_take(heap, memory->size));
}

static CUresult from_guest(struct memory *memory)
{
	void *bytes = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (bytes == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	guard_mirrors();
	memory->place = IN_MAPPING;
	memory->address = id_of(bytes);
	return memory_add_host(memory, NULL, 0);
}

static CUresult from_slice(struct memory *memory)
{
	CUresult ret = from_extents(memory);

	return ret == CUDA_ERROR_OUT_OF_MEMORY ? from_window(memory) : ret;
}

static CUresult refuse_mapped(size_t size)
{
	unreachable_refuse(size, slab_trouble());
	return CUDA_ERROR_OUT_OF_MEMORY;
}

/*
 * Most programs pin memory only to copy it, and ask for no device pointer. When the slice has no
 * room they get the guest's own memory, and copies that are slower but keep their order.
 */
CUresult host_alloc(void **pointer, size_t size, unsigned int flags)
{
	struct memory memory = { .size = size, .flags = flags };
	CUresult ret;

	if (!pointer || (flags & ~ALLOC_FLAGS))
		return CUDA_ERROR_INVALID_VALUE;
	*pointer = NULL;
	if (!size || !current_context)
		return size ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
	ret = from_slice(&memory);
	if (ret == CUDA_ERROR_OUT_OF_MEMORY)
		ret = flags & CU_MEMHOSTALLOC_DEVICEMAP ? refuse_mapped(size) : from_guest(&memory);
	return ret ?: GIVE(pointer, (void *)memory.address);
}

CUresult managed_alloc(CUdeviceptr *address, size_t size, unsigned int flags)
{
	struct memory memory = { .size = size, .flags = MEMORY_MANAGED };
	CUresult ret;

	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!address || !size || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
		return CUDA_ERROR_INVALID_VALUE;
	ret = from_slice(&memory);
	if (ret == CUDA_ERROR_OUT_OF_MEMORY)
		return refuse_mapped(size);
	return ret ?: GIVE(address, memory.address);
}

static CUresult add_registered(void *pointer, size_t size)
{
	guard_mirrors();
	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	return memory_add_host(&(struct memory){ IN_REGISTERED, id_of(pointer), size }, NULL, 0);
}

CUresult host_register(void *pointer, size_t size, unsigned int flags)
{
	enum memory_place place;
	CUresult ret;

	if (flags & CU_MEMHOSTREGISTER_IOMEMORY)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!pointer || !size || size > ~id_of(pointer) || (flags & ~REGISTER_FLAGS))
		return CUDA_ERROR_INVALID_VALUE;
	ret = add_registered(pointer, size);
	if (ret != CUDA_ERROR_ALREADY_MAPPED)
		return ret;
	place = memory_look_up(id_of(pointer)).place;
	return place == IN_REGISTERED || place == IN_PAGEABLE ?
	       CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
}

/* Work that is under way, in any context, may still use the memory. */
static CUresult host_release(const struct memory *memory)
{
	CUresult ret = CUDA_SUCCESS, unmapped = CUDA_SUCCESS;
	uint64_t slab;

	if (place_is_pinned(memory->place) || pending_host_work)
		ret = FORWARD(quiesce);
	slab = memory_forget(memory->address, KIND_HOST_MEMORY);
	if (slab)
		unmapped = slab_unmap(slab);
	return ret ?: unmapped;
}

CUresult host_free(void *pointer)
{
	struct memory memory = memory_look_up(id_of(pointer));

	if (!pointer)
		return CUDA_SUCCESS;
	if (memory.address != id_of(pointer) || memory_is_managed(&memory) ||
	    (!place_is_pinned(memory.place) && memory.place != IN_MAPPING))
		return CUDA_ERROR_INVALID_VALUE;
	return host_release(&memory);
}

/* The worker can give the address of device memory out again as soon as it has freed it. */
CUresult allocation_free(CUdeviceptr address)
{
	struct memory memory = memory_look_up(address);

	if (memory_is_managed(&memory) && memory.address == address)
		return host_release(&memory);
	memory_forget_allocation(address);
	return address ? FORWARD(cuMemFree_v2, address) : CUDA_SUCCESS;
}

CUresult host_unregister(void *pointer)
{
	struct memory memory = memory_look_up(id_of(pointer));

	if (pointer && memory.place == IN_PAGEABLE)
		return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
	if (memory.place != IN_REGISTERED || memory.address != id_of(pointer))
		return CUDA_ERROR_INVALID_VALUE;
	return host_release(&memory);
}

CUresult host_device_pointer(CUdeviceptr *address, void *pointer, unsigned int flags)
{
	struct memory memory = memory_look_up(id_of(pointer));
	enum memory_place place = memory.place;

	if (flags || place == IN_DEVICE || place == IN_PAGEABLE || memory_is_managed(&memory))
		return CUDA_ERROR_INVALID_VALUE;
	if (place == IN_WINDOW)
		return FORWARD(window_address, address, window_offset(pointer));
	if (place == IN_SLAB)
		return current_context ? GIVE(address, id_of(pointer)) : CUDA_ERROR_INVALID_CONTEXT;
	if (place == IN_REGISTERED)
		return unsupported("kernels cannot use registered memory: allocate it with "
				   "cuMemHostAlloc, from the slice's --pinned-memory");
	return unsupported("kernels can use only the pinned memory that fits in the slice's: "
			   "allocate less, or have the host's operator raise --pinned-memory");
}

CUresult host_flags(unsigned int *flags, void *pointer)
{
	struct memory memory = memory_look_up(id_of(pointer));

	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!flags || memory.place == IN_DEVICE || memory.place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	*flags = memory.flags & CU_MEMHOSTALLOC_WRITECOMBINED;
	if (place_is_pinned(memory.place))
		*flags |= CU_MEMHOSTALLOC_DEVICEMAP;
	return CUDA_SUCCESS;
}
