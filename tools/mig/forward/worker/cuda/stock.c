// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "forward/worker/core/channel.h"
#include "forward/worker/core/history.h"
#include "forward/worker/core/progress.h"
#include "forward/worker/core/transfer.h"
#include "heap.h"
#include "hooks.h"
#include "mark.h"
#include "nvidia/result.h"
#include "stock.h"

#define NR_BINS 1021

struct block {
	uint64_t address, size;
	/* The ids of its pool, of the stream that freed it, and of the mark at which it did. */
	uint64_t pool, stream, mark;

	LIST_ENTRY(block) in_bin;
	TAILQ_ENTRY(block) in_stock;
};

/* The driver's pool holds only the settings. */
struct pool {
	struct handle handle;
	uint64_t threshold, limit;
	uint64_t used, stocked, most_used, most_reserved;
};

static LIST_HEAD(bin, block) bins[NR_BINS];
/* The oldest comes first. */
static TAILQ_HEAD(, block) blocks = TAILQ_HEAD_INITIALIZER(blocks);
/* Some pool may have more than its threshold. */
static bool may_shrink;

static void clear(struct handle *pool)
{
	may_shrink = true;
}

const struct handle_ops pool_ops = { .size = sizeof(struct pool), .clear = clear };

static struct pool *find_pool(uint64_t id)
{
	return handle_find(id, KIND_POOL);
}

static struct bin *bin_of(uint64_t size)
{
	return &bins[size / HEAP_GRANULE % NR_BINS];
}

/* Frees it, and returns its address. */
static uint64_t take(struct block *block)
{
	struct pool *pool = find_pool(block->pool);
	uint64_t address = block->address;

	LIST_REMOVE(block, in_bin);
	TAILQ_REMOVE(&blocks, block, in_stock);
	if (pool)
		pool->stocked -= block->size;
	free(block);
	return address;
}

/* Other threads run while the heap frees, so the blocks are taken out of the stock first. */
static void give_back(bool (*is_unwanted)(const struct block *, const void *), const void *how)
{
	struct buffer taken = {};

	for (struct block *block = TAILQ_FIRST(&blocks), *next; block; block = next) {
		next = TAILQ_NEXT(block, in_stock);
		if (is_unwanted(block, how)) {
			must_have_memory(buffer_append(&taken, block, sizeof(*block)));
			take(block);
		}
	}
	for_each_in(const struct block, block, &taken) {
		mark_is_reached(block->mark, true);
		heap_free(block->address, block->size);
	}
	buffer_clear(&taken);
}

static bool any_block(const struct block *block, const void *unused)
{
	return true;
}

static bool is_over_threshold(const struct block *block, const void *unused)
{
	const struct pool *pool = find_pool(block->pool);

	return !pool || pool->used + pool->stocked > pool->threshold;
}

struct trim {
	const struct pool *pool;
	uint64_t bytes_to_keep;
};

static bool is_trimmed(const struct block *block, const void *how)
{
	const struct trim *trim = how;

	return block->pool == trim->pool->handle.object.id &&
	       trim->pool->used + trim->pool->stocked > trim->bytes_to_keep &&
	       mark_is_reached(block->mark, false);
}

void stocks_empty(void)
{
	give_back(any_block, NULL);
}

/* Unmapping can wait for any stream, so this is done only when all are idle. */
static void shrink(void)
{
	if (!may_shrink)
		return;
	may_shrink = false;
	give_back(is_over_threshold, NULL);
}

CUresult stocks_settle(void)
{
	if (may_shrink && !TAILQ_EMPTY(&blocks))
		progress_look_at_all();
	if (progress_is_idle())
		shrink();
	return CUDA_SUCCESS;
}

void stock_keep(uint64_t address, size_t size, uint64_t pool_id, struct queue *stream)
{
	struct block *block = xcalloc(1, sizeof(*block));
	struct pool *pool;

	*block = (struct block){
		.address = address, heap_size(size), pool_id, stream->handle.object.id,
		mark_add(stream),
	};
	LIST_INSERT_HEAD(bin_of(block->size), block, in_bin);
	TAILQ_INSERT_TAIL(&blocks, block, in_stock);
	pool = find_pool(pool_id);
	if (pool)
		pool->stocked += block->size;
	may_shrink |= is_over_threshold(block, NULL);
	progress_when_idle(shrink);
}

CUresult stock_allocate_anew(CUdeviceptr *address, size_t size)
{
	CUresult ret = heap_allocate(address, size);

	if (ret != CUDA_ERROR_OUT_OF_MEMORY || TAILQ_EMPTY(&blocks))
		return ret;
	stocks_empty();
	return heap_allocate(address, size);
}

CUresult stock_allocate(CUdeviceptr *address, size_t size, struct handle *handle,
			struct queue *stream)
{
	const struct pool *pool = (struct pool *)handle;
	struct block *block;

	if (pool->limit && (size > pool->limit || pool->used > pool->limit - size))
		return CUDA_ERROR_OUT_OF_MEMORY;
	LIST_FOREACH(block, bin_of(heap_size(size)), in_bin) {
		if (block->size == heap_size(size) && block->pool == handle->object.id &&
		    (block->stream == stream->handle.object.id ||
		     mark_is_reached(block->mark, false)))
			return GIVE(address, take(block));
	}
	return stock_allocate_anew(address, size);
}

void stock_note_used(struct handle *handle, size_t size)
{
	struct pool *pool = (struct pool *)handle;

	pool->used += size;
	pool->most_used = MAX(pool->most_used, pool->used);
	pool->most_reserved = MAX(pool->most_reserved, pool->used + pool->stocked);
}

void stock_note_freed(uint64_t pool_id, size_t size)
{
	struct pool *pool = find_pool(pool_id);

	if (pool)
		pool->used -= size;
}

CUresult pool_note_limit(struct command *command, void *real, size_t limit)
{
	command->created = handle_get(KIND_POOL, real, 0, NULL, NULL);
	((struct pool *)command->created)->limit = limit;
	return CUDA_SUCCESS;
}

CUresult pool_read_counts(struct command *command, uint64_t *value, struct handle *handle,
			  CUmemPool_attribute attribute)
{
	const struct pool *pool = (struct pool *)handle;

	if (!channel.movable)
		return CUDA_SUCCESS;
	stocks_settle();
	switch (attribute) {
	case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
		return GIVE(value, pool->used + pool->stocked);
	case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
		return GIVE(value, MAX(pool->most_reserved, pool->used + pool->stocked));
	case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
		return GIVE(value, pool->used);
	case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
		return GIVE(value, pool->most_used);
	default:
		return CUDA_SUCCESS;
	}
}

CUresult pool_note_setting(struct command *command, struct handle *handle,
			   CUmemPool_attribute attribute, uint64_t value)
{
	struct pool *pool = (struct pool *)handle;

	if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
		pool->threshold = value;
	else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
		pool->most_reserved = 0;
	else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
		pool->most_used = 0;
	may_shrink = true;
	return CUDA_SUCCESS;
}

CUresult pool_trim(struct command *command, struct handle *pool, size_t bytes_to_keep)
{
	give_back(is_trimmed, &(struct trim){ (struct pool *)pool, bytes_to_keep });
	return CUDA_SUCCESS;
}

void pool_transfer(struct transfer *transfer, struct handle *handle)
{
	struct pool *pool = (struct pool *)handle;

	TRANSFER(transfer, pool->most_used);
	TRANSFER(transfer, pool->most_reserved);
}
