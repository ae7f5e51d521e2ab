// SPDX-License-Identifier: MIT
/* Arrays of the formats that are neither compressed nor in planes. */
#include <sys/param.h>

#include "array.h"
#include "capture.h"
#include "current.h"
#include "device.h"
#include "lock.h"
#include "nvidia/arrays.h"
#include "queue.h"

#define LIMIT(name)	((size_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE##name))
#define KNOWN_FLAGS	(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | \
			 CUDA_ARRAY3D_TEXTURE_GATHER)
#define CUBE_FACES	6
#define MAX_LINEAR	(1 << 30)

bool format_is_known(CUarray_format format, unsigned int channels)
{
	return (channels == 1 || channels == 2 || channels == 4) && element_size(format, channels);
}

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *s)
{
	if (!s || !s->Width || s->Flags & ~KNOWN_FLAGS ||
	    !format_is_known(s->Format, s->NumChannels))
		return CUDA_ERROR_INVALID_VALUE;
	if (s->Flags & CUDA_ARRAY3D_CUBEMAP && (s->Width != s->Height || s->Depth % CUBE_FACES))
		return CUDA_ERROR_INVALID_VALUE;
	if (s->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP))
		return require(s->Depth && s->Depth <= LIMIT(2D_LAYERED_LAYERS) &&
			       MAX(s->Width, s->Height) <= LIMIT(2D_LAYERED_WIDTH));
	if (s->Depth)
		return require(s->Height &&
			       MAX(s->Width, MAX(s->Height, s->Depth)) <= LIMIT(3D_WIDTH));
	return require(s->Width <= LIMIT(2D_WIDTH) && s->Height <= LIMIT(2D_HEIGHT));
}

static void array_destroy(void *array)
{
	object_destroy(((CUarray)array)->bytes);
}

static void array_release(void *array)
{
	object_put(((CUarray)array)->bytes);
}

static CUresult array_new(CUarray *result, const CUDA_ARRAY3D_DESCRIPTOR *shape, void *parent)
{
	CUarray array = object_new(KIND_ARRAY, sizeof(*array), parent);
	CUresult ret;

	if (!array)
		return CUDA_ERROR_OUT_OF_MEMORY;
	array->object.destroy = array_destroy;
	array->object.release = array_release;
	array->shape = *shape;
	array->pitch = shape->Width * element_size(shape->Format, shape->NumChannels);
	array->rows = shape->Height ?: 1;
	array->layers = shape->Depth ?: 1;
	ret = region_new(current_context(), REGION_MODULE, array_size(shape) + 3 * PTX_IMAGE_SPARE,
			 &array->bytes);
	object_get(array->bytes);
	if (ret)
		object_destroy(array);
	return ret ?: GIVE(result, array);
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?: require(array);

	return ret ?: check_shape(shape) ?: array_new(array, shape, current_context());
}

CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
	return cuArray3DCreate_v2(array, shape_in_3d(&(CUDA_ARRAY3D_DESCRIPTOR){}, shape));
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
	locked_result ret = lock_handle(array, KIND_ARRAY);

	return ret ?: GIVE(shape, array->shape);
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *shape, CUarray array)
{
	locked_result ret = lock_handle(array, KIND_ARRAY);

	return ret ?: GIVE(shape, ((CUDA_ARRAY_DESCRIPTOR){
		array->shape.Width, array->shape.Height, array->shape.Format,
		array->shape.NumChannels,
	}));
}

CUresult cuArrayGetPlane(CUarray *plane, CUarray array, unsigned int index)
{
	locked_result ret = lock_handle(array, KIND_ARRAY);

	return ret ?: CUDA_ERROR_INVALID_VALUE;
}

static CUresult destroy_when_idle(void *handle, enum kind kind)
{
	locked_result ret = lock_handle(handle, kind) ?: refuse_unsafe();
	struct object *object = handle;

	if (ret || object->parent->kind == KIND_MIPMAP)
		return ret;
	queue_destroy_after_work(object);
	return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray array)
{
	return destroy_when_idle(array, KIND_ARRAY);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap)
{
	return destroy_when_idle(mipmap, KIND_MIPMAP);
}

/* Returns false if it is as small as it can be. */
static bool halve(CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	bool layered = shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
	uint64_t before = array_size(shape);

	shape->Width = shape->Width / 2 ?: 1;
	shape->Height = shape->Height / 2 ?: shape->Height;
	shape->Depth = layered ? shape->Depth : shape->Depth / 2 ?: shape->Depth;
	return array_size(shape) < before;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *result, const CUDA_ARRAY3D_DESCRIPTOR *given,
				unsigned int levels)
{
	locked_result ret = lock_context() ?: refuse_unsafe() ?: require(result) ?:
			    check_shape(given);
	CUmipmappedArray mipmap = ret ? NULL : object_new(KIND_MIPMAP, sizeof(*mipmap),
							  current_context());
	CUDA_ARRAY3D_DESCRIPTOR shape;

	if (!mipmap)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	shape = *given;
	do
		ret = array_new(&(CUarray){ NULL }, &shape, mipmap);
	while (!ret && levels-- > 1 && halve(&shape));
	if (ret)
		object_destroy(mipmap);
	return ret ?: GIVE(result, mipmap);
}

CUresult cuMipmappedArrayGetLevel(CUarray *result, CUmipmappedArray mipmap, unsigned int level)
{
	locked_result ret = lock_handle(mipmap, KIND_MIPMAP);
	CUarray array = NULL;

	while (!ret && (array = next_child(mipmap, KIND_ARRAY, array)) && level--)
		;
	return ret ?: require(array) ?: GIVE(result, array);
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format format,
					    unsigned int channels, CUdevice device)
{
	locked_result ret = lock_device(device) ?: require(format_is_known(format, channels));

	return ret ?: GIVE(width, MAX_LINEAR);
}
