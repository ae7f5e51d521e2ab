// SPDX-License-Identifier: MIT
/* Virtual memory management. A mapping is a range whose parent is the physical memory. */
#include "forward/guest/channel/channel.h"
#include "hooks.h"
#include "ipc.h"
#include "memory.h"

/* The mirrors' lock guards it. It is kept while the program has references to it. */
struct physical {
	struct object object;
	size_t size;
	uint64_t references;
	CUmemAllocationProp properties;
};

static void clear(struct object *physical)
{
	channel_count_memory(-(int64_t)((struct physical *)physical)->size);
}

const struct mirror_ops physical_ops = { sizeof(struct physical), clear };

static CUresult keep(uint64_t id, size_t size, const CUmemAllocationProp *properties)
{
	struct physical *physical;

	guard_mirrors();
	CUresult ret = mirror_add(&(struct object){ KIND_PHYSICAL, .id = id }, 0, 0, &physical);

	if (ret)
		return ret;
	physical->size = size;
	physical->references = 1;
	physical->properties = *properties;
	channel_count_memory((int64_t)size);
	return CUDA_SUCCESS;
}

CUresult physical_create(CUmemGenericAllocationHandle *id, size_t size,
			 const CUmemAllocationProp *properties, unsigned long long flags)
{
	CUresult ret;

	if (!properties)
		return CUDA_ERROR_INVALID_VALUE;
	/* As for any process with no IMEX channel. PyTorch tries this first, and then goes on. */
	if (properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC)
		return CUDA_ERROR_NOT_PERMITTED;
	ret = FORWARD(cuMemCreate, id, size, properties, flags);
	if (ret)
		return ret;
	ret = keep(*id, size, properties);
	if (ret)
		FORWARD(cuMemRelease, *id);
	return ret;
}

static CUresult add_references(uint64_t id, int count)
{
	guard_mirrors();
	struct physical *physical = (struct physical *)object_find(id, KIND_PHYSICAL);

	if (physical) {
		physical->references += count;
		object_keep(&physical->object, physical->references);
	}
	return CUDA_SUCCESS;
}

CUresult physical_release(CUmemGenericAllocationHandle id)
{
	return FORWARD(cuMemRelease, id) ?: add_references(id, -1);
}

CUresult physical_retain(CUmemGenericAllocationHandle *id, void *address)
{
	return FORWARD(cuMemRetainAllocationHandle, id, address) ?: add_references(*id, 1);
}

CUresult physical_export(void *fd, CUmemGenericAllocationHandle id, CUmemAllocationHandleType type,
			 unsigned long long flags)
{
	CUipcMemHandle ticket;

	return IF(fd && !flags, ticket_check_type(type)) ?: FORWARD(physical_export, &ticket, id) ?:
	       ticket_to_file(&ticket, fd);
}

/* Its exporter counts its size. */
CUresult physical_import(CUmemGenericAllocationHandle *id, void *fd, CUmemAllocationHandleType type)
{
	const CUmemAllocationProp properties = {
		.type = CU_MEM_ALLOCATION_TYPE_PINNED,
		.requestedHandleTypes = type,
		.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
	};
	CUipcMemHandle ticket;
	CUresult ret = IF(id, ticket_from_file(&ticket, fd, type)) ?:
		       ticket_explain(FORWARD(physical_import, id, &ticket));

	if (ret)
		return ret;
	ret = keep(*id, 0, &properties);
	if (ret == CUDA_ERROR_ALREADY_MAPPED)
		return add_references(*id, 1);
	if (ret)
		FORWARD(cuMemRelease, *id);
	return ret;
}

CUresult physical_properties(CUmemAllocationProp *properties, CUmemGenericAllocationHandle id)
{
	guard_mirrors();
	struct physical *physical = (struct physical *)object_find(id, KIND_PHYSICAL);

	return physical ? GIVE(properties, physical->properties) : CUDA_ERROR_INVALID_VALUE;
}

unsigned int mapping_handle_types(uint64_t address)
{
	bool offered = ipc_is_offered();

	guard_mirrors();
	struct object *mapping = object_find_overlap(address, 1);

	return offered && mapping && mapping->kind == KIND_MAPPING ?
	       ((struct physical *)mapping->parent)->properties.requestedHandleTypes : 0;
}

CUresult mapping_add(CUdeviceptr address, size_t size, size_t offset,
		     CUmemGenericAllocationHandle id, unsigned long long flags)
{
	struct device_range mapping = {
		{ KIND_MAPPING, .address = address, .size = size, .reservation = ALL_MAPPINGS },
		.parent = id,
	};
	CUresult ret = FORWARD(mapping_add, &mapping.reserved_at, &mapping.reserved_size, address,
			       size, offset, id, flags);

	if (ret)
		return ret;
	ret = memory_add_device(&mapping);
	if (ret)
		FORWARD(cuMemUnmap, address, size);
	return ret ? CUDA_ERROR_OUT_OF_MEMORY : ret;
}

CUresult mappings_remove(CUdeviceptr address, size_t size)
{
	CUresult ret = FORWARD(cuMemUnmap, address, size);

	guard_mirrors();
	/* Whatever the driver has said, the worker has let the mappings go. */
	if (ret != CUDA_ERROR_INVALID_VALUE && ret != CUDA_ERROR_NOT_SUPPORTED)
		object_hide_within(address, size);
	return ret;
}

CUresult mappings_set_access(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
			     size_t count)
{
	CUresult ret = FORWARD(cuMemSetAccess, address, size, access, count);
	struct object *mapping;

	guard_mirrors();
	for (uint64_t at = address; !ret && count && at - address < size; at += mapping->size) {
		mapping = object_find_start(at, KIND_MAPPING);
		if (!mapping)
			break;
		mapping->flags = access[count - 1].flags;
	}
	return ret;
}
