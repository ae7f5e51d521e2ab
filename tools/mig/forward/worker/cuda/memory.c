// SPDX-License-Identifier: MIT
/* The device memory that the guest may name: allocations, and the variables of modules. */
#include "forward/worker/core/activity.h"
#include "forward/worker/core/channel.h"
#include "hooks.h"

static CUresult destroy(struct handle *allocation)
{
	return BLOCKING(driver.cuMemFree_v2(allocation->object.address));
}

static void clear(struct handle *allocation)
{
	activity_add_memory(-(int64_t)allocation->object.size);
}

const struct handle_ops allocation_ops = { sizeof(struct handle), destroy, clear };

CUresult allocation_add(struct command *command, CUdeviceptr address, size_t size)
{
	if (handles_exhausted() ||
	    !handle_add_range(KIND_ALLOCATION, address, size, command->context, NULL)) {
		driver.cuMemFree_v2(address);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	activity_add_memory((int64_t)size);
	return CUDA_SUCCESS;
}

CUresult allocation_free(struct command *command, CUdeviceptr address)
{
	struct object *allocation;

	/* Any parked launch may have the address among its parameters. */
	if (object_find_start(address, KIND_ALLOCATION))
		backlog_wait(command, any_job);
	allocation = object_find_start(address, KIND_ALLOCATION);
	if (!allocation)
		return CUDA_ERROR_INVALID_VALUE;
	command->reports = true;
	command->destroys = true;
	object_hide(allocation);
	return CUDA_SUCCESS;
}

CUresult variable_add(struct command *command, CUdeviceptr address, size_t size,
		      struct handle *parent)
{
	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	handle_add_range(KIND_VARIABLE, address, size, command->home, parent);
	command->reply.context = object_id((struct object *)command->home);
	command->reply.parent = parent->object.id;
	return CUDA_SUCCESS;
}

CUresult window_address(struct command *command, CUdeviceptr *address, size_t offset)
{
	void *host = window_range(offset, 1);

	return host ? driver.cuMemHostGetDevicePointer_v2(address, host, 0) :
		      CUDA_ERROR_INVALID_VALUE;
}
