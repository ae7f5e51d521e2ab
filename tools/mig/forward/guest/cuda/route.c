// SPDX-License-Identifier: MIT
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "hooks.h"
#include "memory.h"
#include "mover.h"

CUresult route_device(CUdevice *device)
{
	if (*device < 0 || *device >= nr_slices)
		return CUDA_ERROR_INVALID_DEVICE;
	current_device = *device;
	*device = 0;
	return CUDA_SUCCESS;
}

CUresult route_into(CUdevice *device)
{
	CUresult ret = route_device(device);

	if (ret)
		return ret;
	device_enter(current_device);
	return context_borrow();
}

CUresult route_location(CUmemLocation *location)
{
	return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? route_into(&location->id) :
							       CUDA_SUCCESS;
}

/* Reserved addresses are known only by their zone. */
CUresult route_address(uint64_t address)
{
	struct memory memory = memory_look_up(address);
	int zone = zone_of_address(address);

	device_follow(memory.context);
	if (memory.place != IN_PAGEABLE)
		device_enter(memory.device);
	else if (address && zone >= 0 && channel_of[zone].in_use)
		device_enter(zone);
	return CUDA_SUCCESS;
}

CUresult route_await_copies(void)
{
	mover_await_others();
	return CUDA_SUCCESS;
}

CUresult route_release(uint64_t address)
{
	return address ? route_address(address) ?: route_await_copies() : CUDA_SUCCESS;
}

CUresult route_free_in(CUstream stream, uint64_t address)
{
	struct memory memory = memory_look_up(address);

	device_follow(id_of(stream));
	if (memory.place != IN_DEVICE || memory.device == current_device)
		return CUDA_SUCCESS;
	return ANSWER(api_enter() ?: FORWARD(cuStreamSynchronize, stream) ?:
		      route_release(address) ?: api_enter() ?: context_borrow() ?:
		      allocation_free(address));
}

CUresult route_for_kernels(const void *pointer)
{
	struct memory memory = memory_look_up(id_of(pointer));

	if (!place_is_pinned(memory.place) || memory.device == current_device)
		return CUDA_SUCCESS;
	return unsupported("kernels can use only their own slice's pinned memory: allocate it "
			   "while their device is the current one");
}

CUresult route_check_reservation(uint64_t address)
{
	int zone = zone_of_address(address);

	if (address < HINTS_START || zone < 0 || zone == current_device ||
	    !channel_of[zone].in_use)
		return CUDA_SUCCESS;
	return unsupported("addresses can map only the memory of the slice that has reserved them: "
			   "call cuMemAddressReserve while that device is the current one");
}

CUresult route_rename(CUmemLocation *location)
{
	if (location->type != CU_MEM_LOCATION_TYPE_DEVICE)
		return CUDA_SUCCESS;
	if (location->id != current_device)
		return CUDA_ERROR_INVALID_DEVICE;
	location->id = 0;
	return CUDA_SUCCESS;
}

CUresult route_rename_accesses(CUmemAccessDesc *accesses, size_t count)
{
	CUresult ret = CUDA_SUCCESS;

	for (size_t i = 0; !ret && i < count; i++)
		ret = route_rename(&accesses[i].location);
	return ret;
}
