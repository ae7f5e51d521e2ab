// SPDX-License-Identifier: MIT
/* The device memory that the guest may name: allocations, and the variables of modules. */
#include <sys/param.h>

#include "context.h"
#include "forward/worker/core/activity.h"
#include "forward/worker/core/channel.h"
#include "heap.h"
#include "hooks.h"
#include "memory.h"
#include "stock.h"

static CUresult destroy(struct handle *allocation)
{
	if (allocation->object.flags == FREED_IN_STREAM)
		return CUDA_SUCCESS;
	if (!channel.movable)
		return BLOCKING(driver.cuMemFree_v2(allocation->object.address));
	/* Like the driver, it waits for the work that may be using the memory. */
	return context_of(allocation) ? context_await(context_of(allocation)) : contexts_await();
}

static void clear(struct handle *allocation)
{
	const struct object *range = &allocation->object;

	activity_add_memory(-(int64_t)range->size);
	if (!channel.movable)
		return;
	stock_note_freed(((struct allocation *)allocation)->pool, range->size);
	if (range->flags == FREED_IN_STREAM)
		return;
	if (range->context && range->context->hidden)
		context_await(context_of(range));
	heap_free(range->address, range->size);
}

const struct handle_ops allocation_ops = { sizeof(struct allocation), destroy, clear };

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
		if (channel.movable)
			heap_free(address, size);
		else
			driver.cuMemFree_v2(address);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	activity_add_memory((int64_t)size);
	return CUDA_SUCCESS;
}

/* The driver fails every call in a context whose kernel has faulted. */
static CUresult check_context(struct handle *context)
{
	CUresult ret = context && ((struct queue *)context)->distrusted &&
		       !object_count(KIND_CAPTURE) ? driver.cuStreamQuery(NULL) : CUDA_SUCCESS;

	return !context ? CUDA_ERROR_INVALID_CONTEXT : is_fault(ret) ? ret : CUDA_SUCCESS;
}

CUresult memory_allocate(struct command *command, CUdeviceptr *address, size_t size)
{
	CUresult ret = !channel.movable ? BLOCKING(driver.cuMemAlloc_v2(address, size)) :
		       check_context(command->context) ?: stock_allocate_anew(address, size);

	return ret ?: allocation_note(KIND_ALLOCATION, *address, size, command->context);
}

CUresult rows_allocate(struct command *command, CUdeviceptr *address, size_t *pitch, size_t width,
		       size_t height, unsigned int element_size)
{
	size_t size;

	if (!channel.movable)
		return BLOCKING(driver.cuMemAllocPitch_v2(address, pitch, width, height,
							  element_size)) ?:
		       allocation_note(KIND_ALLOCATION, *address, *pitch * height,
				       command->context);
	if (element_size != 4 && element_size != 8 && element_size != 16)
		return CUDA_ERROR_INVALID_VALUE;
	*pitch = roundup(width, HEAP_GRANULE);
	if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size))
		return CUDA_ERROR_OUT_OF_MEMORY;
	return memory_allocate(command, address, size);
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
