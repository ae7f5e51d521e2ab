// SPDX-License-Identifier: MIT
/*
 * Device memory and pinned host memory. As with a real GPU, the CPU cannot use a
 * device address: it is reserved, with a page to spare, and the bytes lie elsewhere.
 */
#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture.h"
#include "current.h"
#include "instance.h"
#include "lib/offer.h"
#include "lock.h"
#include "memory.h"
#include "object.h"
#include "queue.h"

#define GRANULE		512
#define MAX_SIZE	(1ULL << 46)

static void *regions;
static LIST_HEAD(, region) imports;

static int by_overlap(const void *a, const void *b)
{
	const struct ptx_range *x = &((const struct region *)a)->range;
	const struct ptx_range *y = &((const struct region *)b)->range;

	if (x->address < y->address)
		return y->address - x->address < x->size ? 0 : -1;
	return x->address - y->address < y->size ? 0 : 1;
}

struct region *region_within(uint64_t address, size_t size)
{
	struct region key = { .range = { .address = address, .size = size } };
	struct region **found = tfind(&key, &regions, by_overlap);

	return found ? *found : NULL;
}

struct region *region_at(uint64_t address)
{
	return region_within(address, 1);
}

struct region *region_in_use(uint64_t address)
{
	struct region *region = region_at(address);

	return region && !region->freed ? region : NULL;
}

bool region_holds(const struct region *region, uint64_t address, uint64_t size, bool write)
{
	const struct object *owner = region->owner;

	while (region && region->owner == owner && !region->unreachable &&
	       !(write && region->range.read_only)) {
		uint64_t end = region->range.address + region->range.size;

		if (size <= end - address)
			return true;
		region = region->type == REGION_MAPPING ? region_at(end) : NULL;
	}
	return false;
}

bool region_is_for(const struct region *region, CUcontext ctx)
{
	return !region->unreachable &&
	       (!region->ctx || region->ctx == ctx || region_is_host(region));
}

bool region_is_allocation(const struct region *region)
{
	return region->type <= REGION_GRAPH;
}

CUmemAccess_flags region_access(const struct region *region)
{
	if (region->unreachable)
		return CU_MEM_ACCESS_FLAGS_PROT_NONE;
	return region->range.read_only && region->type == REGION_MAPPING ?
	       CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

bool region_is_host(const struct region *region)
{
	return region->type >= REGION_PINNED;
}

static size_t in_granules(size_t size)
{
	return (size + GRANULE - 1) / GRANULE * GRANULE;
}

static void *map(size_t size, int protection)
{
	void *at = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return at == MAP_FAILED ? NULL : at;
}

static void region_destroy(void *object)
{
	struct region *region = object;

	tdelete(region, &regions, by_overlap);
	offer_withdraw(region->offer);
	if (region->inode)
		LIST_REMOVE(region, import_link);
	else if (!region_is_host(region) && region->type != REGION_MAPPING)
		instance_uncharge(in_granules(region->range.size));
	if (region->type == REGION_HEAP)
		region->ctx->heap_used -= region->range.size;
}

static void region_release(void *object)
{
	struct region *region = object;

	object_put(region->owner);
	if (region->type == REGION_MAPPING)
		return;
	if (region->type != REGION_REGISTERED && region->range.data)
		munmap(region->range.data, region->range.size);
	if (!region_is_host(region) && region->range.address)
		munmap((void *)region->range.address, region->range.size + getpagesize());
}

CUresult region_add(CUcontext ctx, enum region_type type, struct ptx_range range,
		    struct region **result)
{
	static unsigned long long last_id;
	struct region model = { .range = range, .type = type, .ctx = ctx, .id = ++last_id };
	struct region *region = object_new(KIND_REGION, sizeof(*region), ctx);
	struct region **slot = NULL;

	if (!region) {
		region_release(&model);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	model.object = region->object;
	*region = model;
	region->object.release = region_release;
	if (range.address && range.data)
		slot = tsearch(region, &regions, by_overlap);
	if (!slot || *slot != region) {
		object_destroy(region);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	region->object.destroy = region_destroy;
	*result = region;
	return CUDA_SUCCESS;
}

CUresult region_new(CUcontext ctx, enum region_type type, size_t size, struct region **region)
{
	struct ptx_range range = { .size = size };
	bool host = type >= REGION_PINNED;
	CUresult ret = require(size) ?: instance_check();

	if (ret || size > MAX_SIZE)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	if (!host && instance_charge(in_granules(size)))
		return CUDA_ERROR_OUT_OF_MEMORY;
	range.data = map(size, PROT_READ | PROT_WRITE);
	range.address = (uintptr_t)(host ? range.data : map(size + getpagesize(), PROT_NONE));
	ret = region_add(ctx, type, range, region);
	if (ret && !host)
		instance_uncharge(in_granules(size));
	if (!ret && type == REGION_HEAP)
		ctx->heap_used += size;
	return ret;
}

CUresult region_import(CUcontext ctx, enum region_type type, int fd, size_t size,
		       struct region **result)
{
	struct ptx_range range = { .size = size };
	struct region *region;
	struct stat status;
	CUresult ret;

	if (fstat(fd, &status))
		return CUDA_ERROR_OPERATING_SYSTEM;
	LIST_FOREACH(region, &imports, import_link) {
		if (region->inode == status.st_ino && region->ctx == ctx && !region->freed) {
			region->nr_opens++;
			return GIVE(result, region);
		}
	}
	range.data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (range.data == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	range.address = (uintptr_t)map(size + getpagesize(), PROT_NONE);
	ret = region_add(ctx, type, range, &region);
	if (ret)
		return ret;
	region->inode = status.st_ino;
	region->nr_opens = 1;
	LIST_INSERT_HEAD(&imports, region, import_link);
	return GIVE(result, region);
}

CUresult region_free(uint64_t address, enum region_type type)
{
	struct region *region = region_in_use(address);
	CUresult ret;

	if (!region || region->type != type || region->range.address != address)
		return CUDA_ERROR_INVALID_VALUE;
	object_get(region);
	ret = queue_wait_context(region->ctx);
	ret = (region->ctx ? ret : CUDA_SUCCESS) ?:
	      require(!region->object.destroyed && !region->freed);
	if (!ret) {
		if (region->note_free)
			region->note_free(region);
		region->freed = true;
	}
	/* A graph can allocate its memory again. */
	if (!ret && type != REGION_GRAPH)
		object_destroy(region);
	object_put(region);
	return ret;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total)
{
	locked_result ret = lock_context() ?: instance_check();

	if (!ret && free)
		*free = instance_free_memory();
	if (!ret && total)
		*total = instance.memory;
	return ret;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?: require(address);
	struct region *region;

	ret = ret ?: region_new(current_context(), REGION_DEVICE, size, &region);
	return ret ?: GIVE(address, region->range.address);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
			    unsigned int element_size)
{
	size_t size;

	if (!pitch || width > MAX_SIZE ||
	    (element_size != 4 && element_size != 8 && element_size != 16))
		return CUDA_ERROR_INVALID_VALUE;
	*pitch = in_granules(width);
	if (__builtin_mul_overflow(*pitch, height, &size))
		return CUDA_ERROR_OUT_OF_MEMORY;
	return cuMemAlloc_v2(address, size);
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
	locked_result ret = lock_library() ?: refuse_unsafe();
	struct region *region = region_at(address);

	if (ret || !address)
		return ret;
	return require(region &&
		       (region_is_allocation(region) || region->type == REGION_MANAGED)) ?:
	       region_free(address, region->type);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *pbase, size_t *psize, CUdeviceptr address)
{
	locked_result ret = lock_context();
	struct region *region = region_in_use(address);

	if (ret || !region)
		return ret ?: CUDA_ERROR_NOT_FOUND;
	if (pbase)
		*pbase = region->range.address;
	if (psize)
		*psize = region->range.size;
	return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?: require(pointer && flags < BIT(3));
	struct region *region;

	if (!ret && !size)
		return GIVE(pointer, NULL);
	ret = ret ?: region_new(current_context(), REGION_PINNED, size, &region);
	if (ret)
		return ret;
	region->flags = (flags & CU_MEMHOSTALLOC_WRITECOMBINED) | CU_MEMHOSTALLOC_DEVICEMAP;
	return GIVE(pointer, region->range.data);
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size)
{
	return cuMemHostAlloc(pointer, size, 0);
}

CUresult cuMemFreeHost(void *pointer)
{
	locked_result ret = lock_library() ?: refuse_unsafe();

	return ret || !pointer ? ret : region_free((uintptr_t)pointer, REGION_PINNED);
}

CUresult cuMemHostRegister_v2(void *pointer, size_t size, unsigned int flags)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?:
			    require(size && size < MAX_SIZE && flags < BIT(4));
	struct ptx_range range = {
		(uintptr_t)pointer, size, pointer, flags & CU_MEMHOSTREGISTER_READ_ONLY
	};
	size_t offset = range.address % getpagesize();
	struct region *region;

	/* msync() fails where nothing is mapped. */
	ret = ret ?: require(!msync(range.data - offset, size + offset, MS_ASYNC));
	if (ret)
		return ret;
	region = region_within(range.address, size);
	if (region)
		return require(region->type == REGION_REGISTERED) ?:
		       CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
	ret = region_add(current_context(), REGION_REGISTERED, range, &region);
	if (!ret)
		region->flags = CU_MEMHOSTALLOC_DEVICEMAP;
	return ret;
}

CUresult cuMemHostUnregister(void *pointer)
{
	locked_result ret = lock_library() ?: refuse_unsafe();

	if (!ret && pointer && !region_at((uintptr_t)pointer))
		return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
	return ret ?: region_free((uintptr_t)pointer, REGION_REGISTERED);
}

CUresult cuMemHostGetFlags(unsigned int *flags, void *pointer)
{
	locked_result ret = lock_context();
	struct region *region = region_at((uintptr_t)pointer);

	ret = ret ?: require(region && region_is_host(region) && region->type != REGION_MANAGED);
	return ret ?: GIVE(flags, region->flags);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned int flags)
{
	CUresult ret = require(!flags) ?: cuMemHostGetFlags(&flags, pointer);

	return ret ?: GIVE(address, (uintptr_t)pointer);
}
