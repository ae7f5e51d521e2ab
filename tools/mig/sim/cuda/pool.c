// SPDX-License-Identifier: MIT
/*
 * Memory pools, and the memory of graphs. Each allocation is a region of its own. One that is
 * freed stays until its stream gets there, and meanwhile that stream can have it again.
 */
#include <string.h>
#include <sys/param.h>

#include "capture.h"
#include "current.h"
#include "instance.h"
#include "lock.h"
#include "pool.h"
#include "queue.h"
#include "stream.h"

#define P(name)	CU_MEMPOOL_ATTR_##name
#define G(name)	CU_GRAPH_MEM_ATTR_##name
/* A pool says that it grows by this much at a time, as NVIDIA's do. */
#define CHUNK	(32UL << 20)

struct CUmemPoolHandle_st {
	struct object object;
	uint64_t values[P(USED_MEM_HIGH) + 1];
	size_t limit;
};

static CUmemoryPool default_pool, current_pool;
/* Those that a stream has yet to free, and those of graphs. */
static LIST_HEAD(, region) leaving, of_graphs;
static uint64_t graph_values[G(RESERVED_MEM_HIGH) + 1];

static CUresult pool_new(CUmemoryPool *pool, size_t limit)
{
	*pool = object_new(KIND_POOL, sizeof(**pool), NULL);
	if (!*pool)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (int i = P(REUSE_FOLLOW_EVENT_DEPENDENCIES); i < P(RELEASE_THRESHOLD); i++)
		(*pool)->values[i] = 1;
	(*pool)->limit = limit ?: SIZE_MAX;
	return CUDA_SUCCESS;
}

static CUresult make_default(void)
{
	return default_pool ? CUDA_SUCCESS : pool_new(&default_pool, 0);
}

static CUresult lock_pool(CUmemoryPool pool)
{
	return lock_library() ?: require(object_is(pool, KIND_POOL));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
	locked_result ret = lock_device(device) ?: make_default();

	return ret ?: GIVE(pool, default_pool);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
	locked_result ret = lock_device(device) ?: make_default();

	return ret ?: GIVE(pool, current_pool ?: default_pool);
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
	locked_result ret = lock_pool(pool) ?: require(!device);

	if (!ret)
		current_pool = pool;
	return ret;
}

static CUresult check_place(const CUmemLocation *location, CUmemAllocationType type)
{
	if (!location || !location->type || !type)
		return CUDA_ERROR_INVALID_VALUE;
	return location->type == CU_MEM_LOCATION_TYPE_DEVICE &&
	       type == CU_MEM_ALLOCATION_TYPE_PINNED ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location,
				CUmemAllocationType type)
{
	return check_place(location, type) ?: cuDeviceGetDefaultMemPool(pool, location->id);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
	return check_place(location, type) ?: cuDeviceGetMemPool(pool, location->id);
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool)
{
	return check_place(location, type) ?: cuDeviceSetMemPool(location->id, pool);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *p)
{
	locked_result ret = lock_library() ?: require(pool && p && !p->location.id);

	return ret ?: check_place(&p->location, p->allocType) ?: pool_new(pool, p->maxSize);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
	locked_result ret = lock_pool(pool) ?: require(pool != default_pool);

	if (ret)
		return ret;
	if (pool == current_pool)
		current_pool = NULL;
	object_destroy(pool);
	return CUDA_SUCCESS;
}

static void shrink(CUmemoryPool pool, uint64_t kept)
{
	uint64_t *reserved = &pool->values[P(RESERVED_MEM_CURRENT)];

	if (*reserved > kept)
		*reserved = roundup(MAX(kept, pool->values[P(USED_MEM_CURRENT)]), CHUNK);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
	locked_result ret = lock_pool(pool);

	if (!ret)
		shrink(pool, kept);
	return ret;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
	locked_result ret = lock_pool(pool) ?:
			    require(value && attribute && attribute < ARRAY_SIZE(pool->values));

	if (!ret)
		memcpy(value, &pool->values[attribute],
		       attribute < P(RELEASE_THRESHOLD) ? sizeof(int) : sizeof(uint64_t));
	return ret;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
	locked_result ret = lock_pool(pool) ?: require(value && attribute);

	if (ret)
		return ret;
	if (attribute < P(RELEASE_THRESHOLD))
		pool->values[attribute] = !!*(int *)value;
	else if (attribute == P(RELEASE_THRESHOLD))
		pool->values[attribute] = *(uint64_t *)value;
	else if ((attribute == P(RESERVED_MEM_HIGH) || attribute == P(USED_MEM_HIGH)) &&
		 !*(uint64_t *)value)
		pool->values[attribute] = pool->values[attribute - 1];
	else
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

/* The one device can always use its own pools. */
CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count)
{
	locked_result ret = lock_pool(pool) ?: require(access);

	for (size_t i = 0; !ret && i < count; i++) {
		ret = check_place(&access[i].location, CU_MEM_ALLOCATION_TYPE_PINNED);
		if (access[i].location.id || access[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
			ret = ret ?: CUDA_ERROR_INVALID_DEVICE;
	}
	return ret;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
	locked_result ret = lock_pool(pool) ?: check_place(location, CU_MEM_ALLOCATION_TYPE_PINNED);

	return ret ?: require(!location->id) ?: GIVE(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

/* The value that follows each current one is its high-water mark. */
static void raise_to(uint64_t *current, uint64_t value)
{
	current[0] = value;
	current[1] = MAX(current[1], value);
}

static void drop_unused_graph_memory(void)
{
	for (struct region *each = LIST_FIRST(&of_graphs), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		if (each->freed && each->object.references == 1) {
			LIST_REMOVE(each, link);
			object_destroy(each);
		}
	}
}

static CUresult prepare(enum operation_kind kind, struct region *region, struct operation **op)
{
	*op = operation_new(kind, 0);
	if (!*op)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(*op)->held[0] = object_get(region);
	return CUDA_SUCCESS;
}

CUresult prepare_allocation(size_t size, CUdeviceptr *address, struct operation **op)
{
	static unsigned int count, last_sweep;
	struct region *region;
	CUresult ret;

	if (++count > 2 * last_sweep) {
		drop_unused_graph_memory();
		count = 1;
		LIST_FOREACH(region, &of_graphs, link)
			count++;
		last_sweep = count;
	}
	ret = region_new(NULL, REGION_GRAPH, size, &region);
	if (ret == CUDA_ERROR_OUT_OF_MEMORY) {
		drop_unused_graph_memory();
		ret = region_new(NULL, REGION_GRAPH, size, &region);
	}
	if (ret)
		return ret;
	region->freed = true;
	LIST_INSERT_HEAD(&of_graphs, region, link);
	return GIVE(address, region->range.address) ?: prepare(DO_ALLOCATE, region, op);
}

CUresult prepare_free(CUdeviceptr address, struct operation **op)
{
	struct region *region = region_at(address);

	return require(region && region->type == REGION_GRAPH &&
		       region->range.address == address) ?:
	       prepare(DO_FREE, region, op);
}

static void count_graph_memory(void)
{
	struct region *each;
	uint64_t total = 0;

	LIST_FOREACH(each, &of_graphs, link)
		total += each->freed ? 0 : each->range.size;
	graph_values[G(USED_MEM_CURRENT)] = roundup(total, CHUNK);
	graph_values[G(RESERVED_MEM_CURRENT)] = roundup(total, CHUNK);
}

void graph_memory_launch(const struct operation *op)
{
	struct region *region = (struct region *)op->held[0];

	if (op->kind != DO_ALLOCATE && op->kind != DO_FREE)
		return;
	region->freed = op->kind == DO_FREE;
	for (int i = G(USED_MEM_CURRENT); i < G(RESERVED_MEM_HIGH); i += 2)
		raise_to(&graph_values[i],
			 MAX(graph_values[i], roundup(region->range.size, CHUNK)));
}

CUresult cuDeviceGraphMemTrim(CUdevice device)
{
	locked_result ret = lock_device(device);

	if (ret)
		return ret;
	drop_unused_graph_memory();
	count_graph_memory();
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
	locked_result ret = lock_device(device) ?: require(attribute < ARRAY_SIZE(graph_values));

	return ret ?: GIVE((uint64_t *)value, graph_values[attribute]);
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
	locked_result ret = lock_device(device) ?: require(value && !*(uint64_t *)value) ?:
			    require(attribute == G(USED_MEM_HIGH) ||
				    attribute == G(RESERVED_MEM_HIGH));

	if (!ret)
		graph_values[attribute] = graph_values[attribute - 1];
	return ret;
}

/* Takes an allocation out of its pool's count. */
static void note_free(struct region *region)
{
	CUmemoryPool pool = (CUmemoryPool)region->owner;

	if (region->type != REGION_POOLED)
		return;
	pool->values[P(USED_MEM_CURRENT)] -= region->range.size;
	shrink(pool, pool->values[P(RELEASE_THRESHOLD)]);
}

static CUresult take(CUmemoryPool pool, size_t size, CUstream stream, struct region **result)
{
	struct region *region;
	CUresult ret;

	LIST_FOREACH(region, &leaving, link) {
		if (region->freed_in == stream && region->owner == &pool->object &&
		    region->range.size == size) {
			LIST_REMOVE(region, link);
			region->freed = false;
			return GIVE(result, region);
		}
	}
	ret = region_new(NULL, REGION_POOLED, size, result);
	if (ret)
		return ret;
	(*result)->owner = object_get(pool);
	(*result)->note_free = note_free;
	return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
	uint64_t *values = pool->values;
	struct operation *op;
	struct region *region;
	CUresult ret;

	if (!address || !size)
		return GIVE(address, 0);
	if (stream->capture)
		return prepare_allocation(size, address, &op) ?: stream_submit(stream, op);
	if (size > pool->limit - values[P(USED_MEM_CURRENT)])
		return CUDA_ERROR_OUT_OF_MEMORY;
	ret = capture_forbid(stream) ?: take(pool, size, stream, &region);
	if (ret)
		return ret;
	raise_to(&values[P(USED_MEM_CURRENT)], values[P(USED_MEM_CURRENT)] + size);
	raise_to(&values[P(RESERVED_MEM_CURRENT)],
		 MAX(values[P(RESERVED_MEM_CURRENT)], roundup(values[P(USED_MEM_CURRENT)], CHUNK)));
	return GIVE(address, region->range.address);
}

static CUresult allocate_from(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
	CUresult ret = allocate(address, size, pool, stream);

	if (ret != CUDA_ERROR_OUT_OF_MEMORY || LIST_EMPTY(&leaving) || stream->capture)
		return ret;
	object_get(pool);
	object_get(stream);
	queue_wait_context(NULL);
	ret = allocate(address, size, pool, stream);
	object_put(stream);
	object_put(pool);
	return ret;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
				 CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: require(object_is(pool, KIND_POOL));

	return ret ?: allocate_from(address, size, pool, stream);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
	locked_result ret = lock_stream(&stream) ?: make_default();

	return ret ?: allocate_from(address, size, current_pool ?: default_pool, stream);
}

/* If the region was given out again and freed again, that later operation is the one to end it. */
static CUresult run_free(CUcontext ctx, const struct operation *op)
{
	struct region *region = (struct region *)op->held[0];

	sim_lock();
	if (!--region->nr_frees_due && region->freed) {
		LIST_REMOVE(region, link);
		object_destroy(region);
	}
	sim_unlock();
	return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
	locked_result ret = lock_stream(&stream);
	struct region *region = region_in_use(address);
	struct operation *op;

	if (ret || !address)
		return ret;
	if (stream->capture)
		return prepare_free(address, &op) ?: stream_submit(stream, op);
	ret = require(region && region->range.address == address && region_is_allocation(region)) ?:
	      capture_forbid(stream) ?: prepare(DO_FREE, region, &op);
	if (ret)
		return ret;
	region->freed = true;
	if (region->type != REGION_GRAPH) {
		op->run = run_free;
		op->runs_after_fault = true;
		region->freed_in = stream;
		region->nr_frees_due++;
		LIST_INSERT_HEAD(&leaving, region, link);
		note_free(region);
	}
	return queue_submit(stream, op);
}
