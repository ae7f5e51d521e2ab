// SPDX-License-Identifier: MIT
/*
 * Arrays. A copy names a place in one by an address that the worker makes up, as if its rows lay
 * side by side there. So such a copy can be cut into pieces and staged like any other.
 */
#include <sys/param.h>

#include "array.h"
#include "contents.h"
#include "forward/worker/core/activity.h"
#include "forward/worker/core/history.h"
#include "hooks.h"
#include "nvidia/arrays.h"

/* No real address is as high, and no element of an array is larger. */
#define FIRST_ADDRESS	(1ULL << 62)
#define LARGEST_ELEMENT	16

/* An array or a mipmapped one. A level or a plane has a parent, and no memory of its own. */
struct array {
	struct handle handle;
	uint64_t size;
	/* 0 until the guest asks. */
	uint64_t address, pitch, rows, layers;
};

static CUresult destroy(struct handle *array)
{
	if (array->object.kind == KIND_MIPMAP)
		return BLOCKING(driver.cuMipmappedArrayDestroy(array->real));
	return BLOCKING(driver.cuArrayDestroy(array->real));
}

static void clear(struct handle *array)
{
	activity_add_memory(-(int64_t)((struct array *)array)->size);
}

const struct handle_ops array_ops = { sizeof(struct array), destroy, clear };

static CUresult adopt(struct command *command, uint16_t kind, void *real,
		      const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	struct array *array = handle_get(kind, real, 0, command->context, NULL);

	array->size = array_size(shape);
	activity_add_memory((int64_t)array->size);
	command->created = &array->handle;
	return CUDA_SUCCESS;
}

CUresult array_create(struct command *command, CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	return BLOCKING(driver.cuArray3DCreate_v2(array, shape)) ?:
	       adopt(command, KIND_ARRAY, *array, shape);
}

CUresult mipmap_create(struct command *command, CUmipmappedArray *mipmap,
		       const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned int levels)
{
	return BLOCKING(driver.cuMipmappedArrayCreate(mipmap, shape, levels)) ?:
	       adopt(command, KIND_MIPMAP, *mipmap, shape);
}

/* Where the next array's bytes will seem to be. */
static uint64_t next = FIRST_ADDRESS;

/* An array that is restored has the addresses that the guest knows. */
static uint64_t place_for(uint64_t size)
{
	const struct birth *birth = history_expected();

	if (birth && birth->address >= FIRST_ADDRESS && size <= -birth->address)
		return birth->address;
	return size <= -next ? next : 0;
}

CUresult array_layout(struct command *command, uint64_t *address, uint64_t *pitch, uint64_t *rows,
		      uint64_t *layers, struct handle *handle)
{
	struct array *array = (struct array *)handle;
	CUDA_ARRAY3D_DESCRIPTOR shape;
	uint64_t size, place;
	CUresult ret;

	if (!array->address) {
		context_switch(context_of(handle));
		ret = driver.cuArray3DGetDescriptor_v2(&shape, handle->real);
		if (ret)
			return ret;
		array->pitch = shape.Width *
			       (element_size(shape.Format, shape.NumChannels) ?: LARGEST_ELEMENT);
		array->rows = shape.Height ?: 1;
		array->layers = shape.Depth ?: 1;
		size = array->pitch * array->rows * array->layers;
		place = place_for(size);
		if (!place || handles_exhausted() ||
		    !handle_add_range(KIND_ARRAY_BYTES, place, size, context_of(handle), handle))
			return CUDA_ERROR_OUT_OF_MEMORY;
		array->address = place;
		next = MAX(next, place + size);
	}
	*address = array->address;
	*pitch = array->pitch;
	*rows = array->rows;
	*layers = array->layers;
	return CUDA_SUCCESS;
}

bool array_locate(struct command *command, uint64_t address, struct array_spot *spot)
{
	struct object *bytes = object_find_overlap(address, 1);
	struct array *array;
	uint64_t row;

	if (!bytes || bytes->kind != KIND_ARRAY_BYTES)
		return false;
	array = (struct array *)bytes->parent;
	command_hold(command, &array->handle);
	row = (address - array->address) / array->pitch;
	*spot = (struct array_spot){
		array->handle.real, (address - array->address) % array->pitch, row % array->rows,
		row / array->rows,
	};
	return true;
}

void array_transfer(struct transfer *transfer, struct handle *handle)
{
	CUresult ret = CUDA_SUCCESS;
	CUarray level;

	if (parent_of(handle))
		return;
	context_switch(context_of(handle));
	if (handle->object.kind == KIND_ARRAY) {
		contents_of_array(transfer, handle->real);
		return;
	}
	for (unsigned int i = 0; !ret; i++) {
		ret = driver.cuMipmappedArrayGetLevel(&level, handle->real, i);
		if (!ret)
			contents_of_array(transfer, level);
	}
	/* That is the result for a level past the last. */
	if (ret != CUDA_ERROR_INVALID_VALUE)
		transfer_check(transfer, ret, "find a mipmapped array's levels");
}
