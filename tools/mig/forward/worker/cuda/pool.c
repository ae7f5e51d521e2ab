// SPDX-License-Identifier: MIT
/*
 * Memory pools and stream-ordered allocations, which belong to no context.
 *
 * What a graph allocates comes and goes with its launches, at the same addresses, and only the
 * driver knows when. So its range stays for good, unless the driver uses it for something else.
 */
#include "capture.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/progress.h"
#include "hooks.h"
#include "memory.h"
#include "pool.h"
#include "stock.h"

CUresult pool_is_not_default(struct command *command, struct handle *pool)
{
	CUmemoryPool fallback = NULL;

	driver.cuDeviceGetDefaultMemPool(&fallback, 0);
	return pool->real == fallback ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

void graph_memory_add(uint64_t address, uint64_t size)
{
	object_take_in(&address, &size, KIND_GRAPH_MEMORY);
	ranges_evict(address, size);
	handle_add_range(KIND_GRAPH_MEMORY, address, size, NULL, NULL);
}

static CUresult take(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
	return pool ? driver.cuMemAllocFromPoolAsync(address, size, pool, stream) :
		      driver.cuMemAllocAsync(address, size, stream);
}

static CUresult take_from_stock(struct command *command, CUdeviceptr *address, size_t size,
				struct handle *pool)
{
	CUresult ret;

	*address = 0;
	if (!command->queue || !pool || !size)
		return command->queue && pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
	ret = stock_allocate(address, size, pool, command->queue);
	if (ret == CUDA_ERROR_OUT_OF_MEMORY && backlog_holds_up(command, any_job)) {
		backlog_wait(command, any_job);
		ret = stock_allocate(address, size, pool, command->queue);
	}
	ret = ret ?: allocation_note(KIND_POOLED, *address, size, NULL);
	if (ret)
		return ret;
	((struct allocation *)object_find_start(*address, KIND_POOLED))->pool = pool->object.id;
	stock_note_used(pool, size);
	return CUDA_SUCCESS;
}

static CUresult give_to_stock(struct command *command, struct object *range)
{
	uint64_t pool = ((struct allocation *)range)->pool;

	if (!command->queue || capture_of(command->queue))
		return command->queue ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
	stock_keep(range->address, range->size, pool, command->queue);
	return CUDA_SUCCESS;
}

/* It does no harm to allocate ahead of the stream's jobs, unless it needs the memory they free. */
CUresult pool_allocate(struct command *command, CUdeviceptr *address, bool *in_graph,
		       uint64_t *pool_id, size_t size, struct handle *pool, struct handle *stream)
{
	CUmemoryPool from = real_of(pool);
	CUresult ret;

	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	progress_synchronize_too();
	await_captured(command);
	context_switch(command->context);
	*in_graph = capture_of(command->queue);
	if (!pool && !driver.cuDeviceGetMemPool(&from, 0))
		pool = handle_get(KIND_POOL, from, 0, NULL, NULL);
	*pool_id = object_id((struct object *)pool);
	command_hold(command, pool);
	if (channel.movable && !*in_graph)
		return take_from_stock(command, address, size, pool);
	ret = SELDOM_BLOCKING(take(address, size, from, real_of(stream)));
	if (ret == CUDA_ERROR_OUT_OF_MEMORY && backlog_holds_up(command, any_job)) {
		backlog_wait(command, any_job);
		context_switch(command->context);
		ret = SELDOM_BLOCKING(take(address, size, from, real_of(stream)));
	}
	if (ret || !size)
		return ret;
	if (*in_graph) {
		graph_memory_add(*address, size);
		return CUDA_SUCCESS;
	}
	return allocation_note(KIND_POOLED, *address, size, NULL);
}

CUresult pool_free(struct command *command, CUdeviceptr address, struct handle *stream)
{
	struct object *range = allocation_find(address);
	CUresult ret;

	if (address && !range)
		return CUDA_ERROR_INVALID_VALUE;
	if (!range || range->kind == KIND_GRAPH_MEMORY)
		return SELDOM_BLOCKING(driver.cuMemFreeAsync(address, real_of(stream)));
	progress_synchronize_too();
	command_hold(command, to_handle(range));
	range->flags = FREED_IN_STREAM;
	ret = channel.movable ? give_to_stock(command, range) :
	      SELDOM_BLOCKING(driver.cuMemFreeAsync(address, real_of(stream)));
	if (ret)
		range->flags = 0;
	else
		object_hide(range);
	return ret;
}
