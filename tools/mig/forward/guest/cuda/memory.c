// SPDX-License-Identifier: MIT
/* The ranges of device and pinned memory that the process has. */
#include <sys/mman.h>
#include <unistd.h>

#include "addresses.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/ring.h"
#include "forward/guest/channel/unreachable.h"
#include "forward/guest/channel/window.h"
#include "hooks.h"
#include "memory.h"
#include "slab.h"

#define GRANULE		(1UL << 30)
#define MAX_GRANULES	1024

struct range {
	struct object object;
	enum memory_place place;
	uint64_t serial;
	/* Device memory: its addresses are kept from the process by granules, or by a mapping. */
	bool in_granules, has_mapping;
	bool synchronous;
	/* Pinned memory that shares a slab or the window. */
	struct span *span;
	/* As in struct memory. */
	uint64_t pool, reserved_at, reserved_size;
};

/* Address space that is kept for device pointers, for good. The mirrors' lock guards these. */
static uint64_t granules[MAX_GRANULES];
static unsigned int nr_granules;
static uint64_t last_serial;

static bool in_granule(uint64_t address)
{
	for (unsigned int i = 0; i < nr_granules; i++) {
		if (granules[i] == (address & -GRANULE))
			return true;
	}
	return false;
}

static bool reserve_granule(uint64_t address)
{
	if (in_granule(address))
		return true;
	if (nr_granules == MAX_GRANULES || !addresses_reserve(address, GRANULE))
		return false;
	granules[nr_granules++] = address;
	return true;
}

static uint64_t page_of(uint64_t address)
{
	return address & -(uint64_t)getpagesize();
}

static void count_if_unreachable(const struct range *range, int64_t sign)
{
	bool registered = range->place == IN_REGISTERED;

	if (registered || range->place == IN_MAPPING)
		unreachable_count(registered, sign * (int64_t)range->object.size);
}

static bool is_allocation(const struct object *range)
{
	return range->kind == KIND_ALLOCATION || range->kind == KIND_POOLED;
}

static void clear(struct object *object)
{
	struct range *range = (struct range *)object;
	uint64_t page = page_of(object->address);

	if (is_allocation(object))
		channel_count_memory(-(int64_t)object->size);
	count_if_unreachable(range, -1);
	if (range->span)
		heap_give_back(range->span);
	if (range->place == IN_MAPPING || range->has_mapping)
		munmap((void *)page, object->address + object->size - page);
}

const struct mirror_ops memory_ops = { sizeof(struct range), clear };

/* Unified addressing promises that no host pointer equals a device pointer. */
static CUresult add_device(const struct device_range *model)
{
	uint64_t start = model->object.address, end = start + model->object.size;
	struct object *stale;
	struct range *range;
	CUresult ret;

	/* The driver has found another use for the addresses of graphs that have gone. */
	while ((stale = object_find_overlap(start, end - start)) &&
	       stale->kind == KIND_GRAPH_MEMORY && stale->device == current_device)
		object_hide(stale);
	if (stale && stale->device != current_device && is_first_time(__func__))
		complain("device %d has run out of addresses of its own: %s", current_device,
			 "make fewer pools, or start a process for each slice");
	ret = mirror_add(&model->object, model->context, model->parent, &range);
	if (ret)
		return ret;
	if (is_allocation(&range->object))
		channel_count_memory((int64_t)(end - start));
	range->serial = ++last_serial;
	range->pool = model->pool;
	range->reserved_at = model->reserved_at;
	range->reserved_size = model->reserved_size;
	range->in_granules = true;
	for (uint64_t at = start & -GRANULE; at < end; at += GRANULE)
		range->in_granules &= reserve_granule(at);
	range->has_mapping = !range->in_granules &&
			     addresses_reserve(page_of(start), end - page_of(start));
	return CUDA_SUCCESS;
}

CUresult memory_add_device(const struct device_range *model)
{
	guard_mirrors();
	return add_device(model);
}

CUresult memory_add_for_graph(uint64_t address, uint64_t size)
{
	guard_mirrors();
	object_take_in(&address, &size, KIND_GRAPH_MEMORY);
	return add_device(&(struct device_range){
		{ KIND_GRAPH_MEMORY, .address = address, .size = size },
	});
}

CUresult allocation_keep(CUdeviceptr address, uint64_t size)
{
	CUresult ret = memory_add_device(&(struct device_range){
		{ KIND_ALLOCATION, .address = address, .size = size }, id_of(current_context),
	});

	if (ret)
		FORWARD(cuMemFree_v2, address);
	return ret == CUDA_ERROR_ALREADY_MAPPED ? CUDA_ERROR_OUT_OF_MEMORY : ret;
}

CUresult memory_add_imported(uint64_t address, uint64_t size)
{
	guard_mirrors();
	struct object *known = object_find_start(address, KIND_IMPORTED);

	if (!known)
		return add_device(&(struct device_range){
			{ KIND_IMPORTED, .flags = 1, .address = address, .size = size },
			id_of(current_context),
		});
	known->flags++;
	return CUDA_SUCCESS;
}

void memory_forget_imported(uint64_t address)
{
	guard_mirrors();
	struct object *known = object_find_start(address, KIND_IMPORTED);

	if (known && !--known->flags)
		object_hide(known);
}

CUresult variable_find(const struct call_info *call, void *args, bool wanted)
{
	struct request request = { call, args };
	CUresult ret = wanted ? request_run(&request) : CUDA_ERROR_INVALID_VALUE;
	struct device_range model = {
		{ KIND_VARIABLE, .address = request.reply.out[0], .size = request.reply.out[1] },
		request.reply.context, request.reply.parent,
	};

	if (ret || !model.object.size)
		return ret;
	ret = memory_add_device(&model);
	return ret == CUDA_ERROR_ALREADY_MAPPED ? CUDA_SUCCESS : ret;
}

CUresult memory_add_host(const struct memory *memory, struct span *span, uint64_t slab)
{
	struct range *range, model = {
		{ KIND_HOST_MEMORY, .flags = memory->flags, .address = memory->address,
		  .size = memory->size },
		memory->place, .span = span,
	};
	CUresult ret = mirror_add(&model.object, id_of(current_context), slab, &range);

	count_if_unreachable(&model, 1);
	if (ret) {
		clear(&model.object);
		return ret;
	}
	range->place = model.place;
	range->span = span;
	range->serial = ++last_serial;
	return CUDA_SUCCESS;
}

struct memory memory_look_up(uint64_t address)
{
	guard_mirrors();
	struct object *object = object_find_overlap(address, 1);
	struct range *range = (struct range *)object;

	if (!range)
		return (struct memory){ IN_PAGEABLE, .reserved = in_granule(address) };
	return (struct memory){
		range->place, object->address, object->size, object_id(object->context),
		range->serial, object->flags, range->in_granules || range->has_mapping,
		range->place == IN_DEVICE ? object->kind : 0, range->pool,
		range->reserved_at ?: object->address, range->reserved_size ?: object->size,
		object->device,
	};
}

/* Most programs never ask for it, and their copies need not look. */
static atomic_bool any_was_synchronous;

bool memory_is_synchronous(uint64_t address)
{
	if (!any_was_synchronous)
		return false;
	guard_mirrors();
	struct range *range = (struct range *)object_find_overlap(address, 1);

	return range && range->synchronous;
}

static CUresult make_synchronous(uint64_t address, bool synchronous)
{
	guard_mirrors();
	struct range *range = (struct range *)object_find_overlap(address, 1);

	any_was_synchronous = true;
	return range ? GIVE(&range->synchronous, synchronous) : CUDA_ERROR_INVALID_VALUE;
}

CUresult pointer_set_attribute(const void *value, CUpointer_attribute attribute,
			       CUdeviceptr pointer)
{
	return IF(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
		  make_synchronous(pointer, *(const unsigned int *)value));
}

uint64_t memory_forget(uint64_t address, uint16_t kind)
{
	guard_mirrors();
	struct object *object = object_find_start(address, kind);
	struct slab *slab = object ? (struct slab *)object->parent : NULL;

	if (object)
		object_hide(object);
	return slab && slab->object.users == 1 ? slab->address : 0;
}

bool memory_forget_allocation(uint64_t address)
{
	guard_mirrors();
	struct object *range = object_find_overlap(address, 1);

	if (!range || range->address != address || !is_allocation(range))
		return false;
	object_hide(range);
	return true;
}

static bool spans(uint64_t address, uint64_t size)
{
	guard_mirrors();
	return object_find_span(address, size);
}

CUresult memory_locate(struct proto_place *place, uint64_t span, CUmemorytype type,
		       enum memory_place *where)
{
	struct memory memory = memory_look_up(place->address);

	if (type < CU_MEMORYTYPE_HOST || type > CU_MEMORYTYPE_UNIFIED)
		return CUDA_ERROR_INVALID_VALUE;
	/* Where the addresses could not be reserved, the caller's word decides. */
	if (type == CU_MEMORYTYPE_HOST && memory.place == IN_DEVICE && !memory.reserved)
		memory.place = IN_PAGEABLE;
	/* To this slice, another's pinned memory is like any of the guest's, until unplugged. */
	if (place_is_pinned(memory.place) && memory.device != current_device) {
		guard_device(memory.device);

		if (ring_check())
			return channel.failure;
		memory.place = IN_MAPPING;
	}
	if (memory.place == IN_DEVICE && memory.device != current_device)
		return CUDA_ERROR_INVALID_VALUE;
	if (memory.place == IN_DEVICE && memory.kind == KIND_MAPPING && !memory.flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (memory.place == IN_PAGEABLE) {
		if (type == CU_MEMORYTYPE_DEVICE || !place->address || memory.reserved)
			return current_context ? CUDA_ERROR_INVALID_VALUE :
						 CUDA_ERROR_INVALID_CONTEXT;
	} else if (span > memory.size - (place->address - memory.address) &&
		   !spans(place->address, span)) {
		return CUDA_ERROR_INVALID_VALUE;
	}

	*where = memory.place;
	place->space = memory.place == IN_DEVICE ? PROTO_DEVICE :
		       memory.place == IN_SLAB ? PROTO_SLAB : PROTO_INLINE;
	if (memory.place == IN_WINDOW) {
		place->space = PROTO_WINDOW;
		place->address = window_offset((void *)place->address);
	}
	return CUDA_SUCCESS;
}
