// SPDX-License-Identifier: MIT
/*
 * Virtual memory management. Each reservation has a shadow of its own size, in which the bytes of
 * its mappings lie side by side. So a copy can pass from one mapping to the next, though not from
 * one reservation to the next.
 */
#include <search.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "instance.h"
#include "lock.h"
#include "memory.h"
#include "queue.h"
#include "sharing.h"

#define GRAIN	(2UL << 20)
#define SCRATCH	(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct reservation {
	struct object object;
	uint64_t address, size;
	uint8_t *shadow;
};

/* It is destroyed when the program and the mappings have all let go. */
struct physical {
	struct object object;
	CUmemAllocationProp properties;
	void *bytes;
	size_t size;
	unsigned int nr_handles;
	LIST_HEAD(, region) mappings;
	/* The file that holds its bytes once it has been exported, or -1. */
	int fd;
	bool imported;
};

static void *reservations;

static int by_overlap(const void *left, const void *right)
{
	const struct reservation *a = left, *b = right;

	if (a->address < b->address)
		return b->address - a->address < a->size ? 0 : -1;
	return a->address - b->address < b->size ? 0 : 1;
}

static CUresult check_properties(const CUmemAllocationProp *p)
{
	if (!p || p->type != CU_MEM_ALLOCATION_TYPE_PINNED || !p->location.type ||
	    p->win32HandleMetaData)
		return CUDA_ERROR_INVALID_VALUE;
	if (p->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
		return CUDA_ERROR_NOT_SUPPORTED;
	return p->location.id ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
				       CUmemAllocationGranularity_flags option)
{
	locked_result ret = lock_library() ?: require(properties && option <= 1);

	return ret ?: GIVE(granularity, GRAIN);
}

static void reservation_release(void *object)
{
	struct reservation *reservation = object;

	if (reservation->address)
		munmap((void *)reservation->address, reservation->size);
	if (reservation->shadow != MAP_FAILED)
		munmap(reservation->shadow, reservation->size);
}

static uint64_t reserve(uint64_t hint, size_t size, size_t alignment)
{
	char *start = mmap((void *)hint, size, PROT_NONE, SCRATCH, -1, 0);
	size_t gap;

	if (start == MAP_FAILED || !((uintptr_t)start % alignment))
		return start == MAP_FAILED ? 0 : (uintptr_t)start;
	munmap(start, size);
	start = mmap(NULL, size + alignment, PROT_NONE, SCRATCH, -1, 0);
	if (start == MAP_FAILED)
		return 0;
	gap = -(uintptr_t)start % alignment;
	munmap(start, gap);
	munmap(start + gap + size, alignment - gap);
	return (uintptr_t)start + gap;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
			     unsigned long long flags)
{
	locked_result ret = lock_library() ?:
			    require(address && size && !((size | hint) % GRAIN) && !flags &&
				    powerof2(alignment));
	struct reservation *new;

	new = ret ? NULL : object_new(KIND_RESERVATION, sizeof(*new), NULL);
	if (!new)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	new->object.release = reservation_release;
	new->size = size;
	new->address = reserve(hint, size, MAX(alignment, GRAIN));
	new->shadow = mmap(NULL, size, PROT_NONE, SCRATCH, -1, 0);
	if (!new->address || new->shadow == MAP_FAILED ||
	    !tsearch(new, &reservations, by_overlap)) {
		object_destroy(new);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	return GIVE(address, new->address);
}

static struct reservation *reservation_of(uint64_t address, size_t size)
{
	struct reservation key = { .address = address, .size = 1 };
	struct reservation **found = tfind(&key, &reservations, by_overlap);

	return found && size && !((address | size) % GRAIN) &&
	       size <= (*found)->address + (*found)->size - address ? *found : NULL;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
	locked_result ret = lock_library();
	struct reservation *reservation = reservation_of(address, size);

	if (ret || !reservation || reservation->size != size || region_within(address, size))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	tdelete(reservation, &reservations, by_overlap);
	object_destroy(reservation);
	return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
		     const CUmemAllocationProp *properties, unsigned long long flags)
{
	locked_result ret = lock_library() ?: require(handle && size && !(size % GRAIN) && !flags);
	struct physical *new;
	void *bytes;

	ret = ret ?: check_properties(properties) ?: instance_check() ?: instance_charge(size);
	if (ret)
		return ret;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE,
		     -1, 0);
	new = bytes == MAP_FAILED ? NULL : object_new(KIND_PHYSICAL, sizeof(*new), NULL);
	if (!new) {
		if (bytes != MAP_FAILED)
			munmap(bytes, size);
		instance_uncharge(size);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	*new = (struct physical){ new->object, *properties, bytes, size, 1, .fd = -1 };
	return GIVE(handle, (uintptr_t)new);
}

static void destroy_if_unused(struct physical *physical)
{
	if (physical->nr_handles || !LIST_EMPTY(&physical->mappings))
		return;
	munmap(physical->bytes, physical->size);
	if (physical->fd >= 0)
		close(physical->fd);
	if (!physical->imported)
		instance_uncharge(physical->size);
	object_destroy(physical);
}

static CUresult lock_physical(struct physical *physical)
{
	return lock_library() ?:
	       require(object_is(physical, KIND_PHYSICAL) && physical->nr_handles);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
	struct physical *physical = (struct physical *)handle;
	locked_result ret = lock_physical(physical);

	if (ret)
		return ret;
	physical->nr_handles--;
	destroy_if_unused(physical);
	return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
						CUmemGenericAllocationHandle handle)
{
	locked_result ret = lock_physical((struct physical *)handle);

	return ret ?: GIVE(properties, ((struct physical *)handle)->properties);
}

static struct region *mapping_at(uint64_t address)
{
	struct region *region = region_at(address);

	return region && region->type == REGION_MAPPING ? region : NULL;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
	locked_result ret = lock_library() ?: require(handle && mapping_at((uintptr_t)address));

	if (ret)
		return ret;
	mapping_at((uintptr_t)address)->physical->nr_handles++;
	return GIVE(handle, (uintptr_t)mapping_at((uintptr_t)address)->physical);
}

/* With an old size of 0, this maps the same pages a second time. */
static bool show(const struct physical *physical, void *at)
{
	return mremap(physical->bytes, 0, physical->size, MREMAP_MAYMOVE | MREMAP_FIXED, at) == at;
}

static bool show_again(const struct physical *physical)
{
	struct region *mapping;

	LIST_FOREACH(mapping, &physical->mappings, link)
		if (!show(physical, mapping->range.data))
			return false;
	return true;
}

static CUresult move_to_file(struct physical *physical)
{
	queue_wait_for_lull();
	if (physical->object.destroyed || physical->fd >= 0)
		return require(!physical->object.destroyed);
	physical->fd = shared_file_of(physical->bytes, physical->size);
	return physical->fd >= 0 && show_again(physical) ? CUDA_SUCCESS :
							   CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult cuMemExportToShareableHandle(void *fd, CUmemGenericAllocationHandle handle,
				      CUmemAllocationHandleType type, unsigned long long flags)
{
	struct physical *physical = (struct physical *)handle;
	locked_result ret = lock_physical(physical) ?:
			    require(fd && !flags && type == BY_DESCRIPTOR && !physical->imported &&
				    physical->properties.requestedHandleTypes & type);

	if (ret)
		return ret;
	ret = move_to_file(object_get(physical)) ?: shared_give_copy(fd, physical->fd);
	object_put(physical);
	return ret;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *fd,
					CUmemAllocationHandleType type)
{
	const CUmemAllocationProp properties = {
		.type = CU_MEM_ALLOCATION_TYPE_PINNED,
		.requestedHandleTypes = type,
		.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
	};
	size_t size = shared_file_size((int)(intptr_t)fd);
	locked_result ret = lock_library() ?:
			    require(handle && type == BY_DESCRIPTOR && size && !(size % GRAIN));
	struct physical *new;
	void *bytes;

	if (ret)
		return ret;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, (int)(intptr_t)fd, 0);
	if (bytes == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	new = object_new(KIND_PHYSICAL, sizeof(*new), NULL);
	if (!new) {
		munmap(bytes, size);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	*new = (struct physical){
		new->object, properties, bytes, size, 1, .fd = -1, .imported = true,
	};
	return GIVE(handle, (uintptr_t)new);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
		  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
	struct physical *physical = (struct physical *)handle;
	locked_result ret = lock_physical(physical);
	struct reservation *reservation = reservation_of(address, size);
	struct ptx_range range = { .address = address, .size = size };
	struct region *region;

	if (ret || flags || !reservation || region_within(address, size))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	if (offset || size != physical->size)
		return CUDA_ERROR_NOT_SUPPORTED;
	range.data = reservation->shadow + (address - reservation->address);
	if (!show(physical, range.data))
		return CUDA_ERROR_OUT_OF_MEMORY;
	ret = region_add(NULL, REGION_MAPPING, range, &region);
	if (ret)
		return ret;
	region->owner = object_get(reservation);
	region->whole = (struct ptx_range){ .address = reservation->address, reservation->size };
	region->physical = physical;
	region->unreachable = true;
	region->flags = physical->properties.requestedHandleTypes;
	LIST_INSERT_HEAD(&physical->mappings, region, link);
	return CUDA_SUCCESS;
}

/* A graph may still have these addresses, so it is left memory that it can use to no effect. */
static void unmap(struct region *region)
{
	struct physical *physical = region->physical;

	if (mmap(region->range.data, region->range.size, PROT_READ | PROT_WRITE,
		 SCRATCH | MAP_FIXED, -1, 0) == MAP_FAILED)
		explain("unmapped memory cannot be given back: %m");
	LIST_REMOVE(region, link);
	object_destroy(region);
	destroy_if_unused(physical);
}

static CUresult check_whole_mappings(uint64_t address, size_t size)
{
	struct region *first = mapping_at(address), *last = mapping_at(address + size - 1);

	return require(reservation_of(address, size) &&
		       (!first || first->range.address == address) &&
		       (!last || last->range.address + last->range.size == address + size));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
	locked_result ret = lock_library() ?: check_whole_mappings(address, size);
	struct region *region;

	if (!ret)
		queue_wait_context(NULL);
	ret = ret ?: check_whole_mappings(address, size);
	while (!ret && (region = region_within(address, size)))
		unmap(region);
	return ret;
}

static bool is_the_device(const CUmemLocation *location)
{
	return location && location->type == CU_MEM_LOCATION_TYPE_DEVICE && !location->id;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
			size_t count)
{
	locked_result ret = lock_library() ?: require(access && count) ?:
			    check_whole_mappings(address, size);
	struct region *region;

	for (size_t i = 0; !ret && i < count; i++)
		ret = require(is_the_device(&access[i].location) &&
			      (access[i].flags <= CU_MEM_ACCESS_FLAGS_PROT_READ ||
			       access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
	for (uint64_t at = address; !ret && at < address + size; at += GRAIN)
		ret = require(mapping_at(at));
	for (uint64_t at = address; !ret && at < address + size; at += region->range.size) {
		region = mapping_at(at);
		region->unreachable = !access[count - 1].flags;
		region->range.read_only = access[count - 1].flags == CU_MEM_ACCESS_FLAGS_PROT_READ;
	}
	return ret;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
			CUdeviceptr address)
{
	locked_result ret = lock_library() ?:
			    require(is_the_device(location) && mapping_at(address));

	return ret ?: GIVE(flags, region_access(mapping_at(address)));
}
