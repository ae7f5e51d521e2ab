// SPDX-License-Identifier: MIT
/* The device memory that the guest may name: allocations, and the variables of modules. */
#include "forward/worker/core/activity.h"
#include "forward/worker/core/channel.h"
#include "hooks.h"
#include "memory.h"

static CUresult destroy(struct handle *allocation)
{
	if (allocation->object.flags == FREED_IN_STREAM)
		return CUDA_SUCCESS;
	return BLOCKING(driver.cuMemFree_v2(allocation->object.address));
}

static void clear(struct handle *allocation)
{
	activity_add_memory(-(int64_t)allocation->object.size);
}

const struct handle_ops allocation_ops = { sizeof(struct handle), destroy, clear };

static bool is_allocation(const struct object *range)
{
	return range->kind == KIND_ALLOCATION || range->kind == KIND_POOLED;
}

void ranges_evict(uint64_t address, uint64_t size)
{
	struct object *range;

	while ((range = object_find_overlap(address, size)) &&
	       (range->kind == KIND_GRAPH_MEMORY ||
		(is_allocation(range) && range->flags == FREED_IN_STREAM)))
		object_hide(range);
}

CUresult allocation_note(uint16_t kind, CUdeviceptr address, size_t size, struct handle *context)
{
	ranges_evict(address, size);
	if (handles_exhausted() || !handle_add_range(kind, address, size, context, NULL)) {
		driver.cuMemFree_v2(address);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	activity_add_memory((int64_t)size);
	return CUDA_SUCCESS;
}

CUresult allocation_add(struct command *command, CUdeviceptr address, size_t size)
{
	return allocation_note(KIND_ALLOCATION, address, size, command->context);
}

struct object *allocation_find(CUdeviceptr address)
{
	struct object *range = object_find_overlap(address, 1);

	if (!range || range->kind == KIND_GRAPH_MEMORY)
		return range;
	return is_allocation(range) && range->address == address && !range->flags ? range : NULL;
}

CUresult allocation_free(struct command *command, CUdeviceptr address)
{
	struct object *allocation;

	/* Any parked launch may have the address among its parameters. */
	if (allocation_find(address))
		backlog_wait(command, any_job);
	allocation = allocation_find(address);
	if (!allocation)
		return CUDA_ERROR_INVALID_VALUE;
	command->reports = true;
	if (allocation->kind == KIND_GRAPH_MEMORY)
		return BLOCKING(driver.cuMemFree_v2(address));
	command->destroys = true;
	object_hide(allocation);
	return CUDA_SUCCESS;
}

CUresult variable_add(struct command *command, CUdeviceptr address, size_t size,
		      struct handle *parent)
{
	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	ranges_evict(address, size);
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
