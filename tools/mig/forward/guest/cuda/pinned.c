// SPDX-License-Identifier: MIT
/* Pinned and registered memory. */
#include "callback.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/window.h"
#include "hooks.h"
#include "memory.h"

#define ALLOC_FLAGS	(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | \
			 CU_MEMHOSTALLOC_WRITECOMBINED)
#define REGISTER_FLAGS	(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | \
			 CU_MEMHOSTREGISTER_READ_ONLY)

CUresult host_alloc(void **pointer, size_t size, unsigned int flags)
{
	if (!pointer || (flags & ~ALLOC_FLAGS))
		return CUDA_ERROR_INVALID_VALUE;
	*pointer = NULL;
	return size ? memory_add_host(pointer, size, flags) : CUDA_SUCCESS;
}

CUresult host_register(void *pointer, size_t size, unsigned int flags)
{
	enum memory_place place;
	CUresult ret;

	if (flags & CU_MEMHOSTREGISTER_IOMEMORY)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!pointer || !size || size > ~id_of(pointer) || (flags & ~REGISTER_FLAGS))
		return CUDA_ERROR_INVALID_VALUE;
	ret = memory_add_host(&pointer, size, 0);
	if (ret != CUDA_ERROR_ALREADY_MAPPED)
		return ret;
	place = memory_look_up(id_of(pointer)).place;
	return place == IN_REGISTERED || place == IN_PAGEABLE ?
	       CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
}

/* Work that is under way, in any context, may still use the memory. */
static CUresult host_release(const struct memory *memory)
{
	CUresult ret = CUDA_SUCCESS;

	if (memory->place == IN_WINDOW || pending_host_work)
		ret = FORWARD(quiesce);
	memory_forget(memory->address, KIND_HOST_MEMORY);
	return ret;
}

CUresult host_free(void *pointer)
{
	struct memory memory = memory_look_up(id_of(pointer));

	if (!pointer)
		return CUDA_SUCCESS;
	if (memory.address != id_of(pointer) ||
	    (memory.place != IN_WINDOW && memory.place != IN_MAPPING))
		return CUDA_ERROR_INVALID_VALUE;
	return host_release(&memory);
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
	enum memory_place place = memory_look_up(id_of(pointer)).place;

	if (flags || place == IN_DEVICE || place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	if (place == IN_WINDOW)
		return FORWARD(window_address, address, window_offset(pointer));
	return unsupported("kernels can use only the pinned memory that fits in the channel: "
			   "allocate less, or have the host's operator make channels larger");
}

CUresult host_flags(unsigned int *flags, void *pointer)
{
	struct memory memory = memory_look_up(id_of(pointer));

	if (!current_context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!flags || memory.place == IN_DEVICE || memory.place == IN_PAGEABLE)
		return CUDA_ERROR_INVALID_VALUE;
	*flags = memory.flags & CU_MEMHOSTALLOC_WRITECOMBINED;
	if (memory.place == IN_WINDOW)
		*flags |= CU_MEMHOSTALLOC_DEVICEMAP;
	return CUDA_SUCCESS;
}
