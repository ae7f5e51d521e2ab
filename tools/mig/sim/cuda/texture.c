// SPDX-License-Identifier: MIT
/* Texture and surface objects. Kernels see only the first level of a mipmapped array. */
#include <search.h>

#include "array.h"
#include "current.h"
#include "device.h"
#include "lock.h"
#include "nvidia/arrays.h"
#include "queue.h"
#include "texture.h"

#define DEVICE(name)	device_attribute(CU_DEVICE_ATTRIBUTE_##name)

struct texture {
	struct object object;
	/* The program's handle. As driver 550 does, each context counts them from 1. */
	CUcontext ctx;
	uint64_t number;
	CUDA_RESOURCE_DESC resource;
	CUDA_RESOURCE_VIEW_DESC view;
	bool has_view;
	struct region *region;
	struct ptx_image image;
};

static CUresult look_at_array(struct texture *texture, CUarray array)
{
	if (!array || !object_is(array, KIND_ARRAY))
		return require(array) ?: CUDA_ERROR_INVALID_HANDLE;
	texture->region = array->bytes;
	texture->image = (struct ptx_image){
		.data = array->bytes->range.data, array->shape.Format, array->shape.NumChannels,
		{ array->shape.Width, array->rows, array->layers }, array->pitch,
		array->bytes->range.address,
	};
	return CUDA_SUCCESS;
}

/* Linear memory is described as the start of rows is, but with its width in bytes. */
static CUresult look_at_memory(struct texture *texture, bool has_rows)
{
	__typeof__(texture->resource.res.pitch2D) *given = &texture->resource.res.pitch2D;
	size_t element = element_size(given->format, given->numChannels), width = given->width;
	size_t height = has_rows ? given->height : 1;
	size_t pitch = has_rows ? given->pitchInBytes : width;
	struct region *region = region_in_use(given->devPtr);

	if (!region || !element || !format_is_known(given->format, given->numChannels) ||
	    (width | height | pitch) >> 32 || given->devPtr % DEVICE(TEXTURE_ALIGNMENT))
		return CUDA_ERROR_INVALID_VALUE;
	width /= has_rows ? 1 : element;
	if (!width || !height || width * element > pitch ||
	    (has_rows && pitch % DEVICE(TEXTURE_PITCH_ALIGNMENT)) ||
	    !region_holds(region, given->devPtr, (height - 1) * pitch + width * element, false))
		return CUDA_ERROR_INVALID_VALUE;
	texture->region = region;
	texture->image = (struct ptx_image){
		.data = region->range.data + (given->devPtr - region->range.address), given->format,
		given->numChannels, { width, height, 1 }, pitch,
	};
	return CUDA_SUCCESS;
}

static CUresult look_at(struct texture *texture)
{
	CUDA_RESOURCE_DESC *resource = &texture->resource;
	CUmipmappedArray mipmap = resource->res.mipmap.hMipmappedArray;

	if (resource->flags || resource->resType > CU_RESOURCE_TYPE_PITCH2D)
		return CUDA_ERROR_INVALID_VALUE;
	if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
		return look_at_array(texture, resource->res.array.hArray);
	if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
		return look_at_array(texture, object_is(mipmap, KIND_MIPMAP) ?
					      next_child(mipmap, KIND_ARRAY, NULL) : NULL);
	return require(!texture->has_view) ?:
	       look_at_memory(texture, resource->resType == CU_RESOURCE_TYPE_PITCH2D);
}

static void *textures;

static int by_number(const void *left, const void *right)
{
	const struct texture *a = left, *b = right;

	if (a->ctx != b->ctx)
		return (uintptr_t)a->ctx < (uintptr_t)b->ctx ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static struct texture *find(CUcontext ctx, uint64_t number, enum kind kind)
{
	struct texture key = { .ctx = ctx, number };
	struct texture **found = tfind(&key, &textures, by_number);

	return found && (*found)->object.kind == kind ? *found : NULL;
}

static void forget(void *texture)
{
	tdelete(texture, &textures, by_number);
}

static void release(void *texture)
{
	object_put(((struct texture *)texture)->region);
}

static CUresult create(unsigned long long *handle, const CUDA_RESOURCE_DESC *resource,
		       const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
	locked_result ret = lock_context() ?: require(handle && resource);
	struct texture model = { .has_view = view }, *texture;

	if (ret)
		return ret;
	model.resource = *resource;
	model.view = view ? *view : model.view;
	ret = look_at(&model);
	if (ret)
		return ret;
	texture = object_new(sampling ? KIND_TEXTURE : KIND_SURFACE, sizeof(*texture),
			     current_context());
	if (!texture)
		return CUDA_ERROR_OUT_OF_MEMORY;
	model.object = texture->object;
	model.object.release = release;
	model.object.destroy = forget;
	model.ctx = current_context();
	model.number = ++model.ctx->nr_textures;
	model.image.sampling = sampling ? *sampling : model.image.sampling;
	*texture = model;
	object_get(texture->region);
	if (tsearch(texture, &textures, by_number))
		return GIVE(handle, texture->number);
	object_destroy(texture);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
			   const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
	return require(sampling) ?: create(handle, resource, sampling, view);
}

CUresult cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
	return require(resource && resource->resType == CU_RESOURCE_TYPE_ARRAY) ?:
	       create(handle, resource, NULL, NULL);
}

static CUresult lock_texture(unsigned long long handle, enum kind kind, struct texture **texture)
{
	CUresult ret = lock_context();

	*texture = ret ? NULL : find(current_context(), handle, kind);
	return ret ?: require(*texture);
}

/* Kernels that are already launched can still use it. ffmpeg's filters rely on that. */
static CUresult destroy(unsigned long long handle, enum kind kind)
{
	struct texture *texture = NULL;
	locked_result ret = handle ? lock_texture(handle, kind, &texture) : lock_context();
	struct object *object = (struct object *)texture;

	if (ret || !object)
		return ret;
	queue_destroy_after_work(object);
	return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
	return destroy(handle, KIND_TEXTURE);
}

CUresult cuSurfObjectDestroy(CUsurfObject handle)
{
	return destroy(handle, KIND_SURFACE);
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle)
{
	struct texture *texture;
	locked_result ret = lock_texture(handle, KIND_TEXTURE, &texture);

	return ret ?: GIVE(resource, texture->resource);
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle)
{
	struct texture *texture;
	locked_result ret = lock_texture(handle, KIND_SURFACE, &texture);

	return ret ?: GIVE(resource, texture->resource);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampling, CUtexObject handle)
{
	struct texture *texture;
	locked_result ret = lock_texture(handle, KIND_TEXTURE, &texture);

	return ret ?: GIVE(sampling, texture->image.sampling);
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject handle)
{
	struct texture *texture;
	locked_result ret = lock_texture(handle, KIND_TEXTURE, &texture);

	return ret ?: GIVE(view, texture->view);
}

static struct region *give_image(const struct texture *texture, struct ptx_image *image)
{
	*image = texture->image;
	if (texture->resource.resType == CU_RESOURCE_TYPE_LINEAR)
		image->sampling = (CUDA_TEXTURE_DESC){
			{ CU_TR_ADDRESS_MODE_BORDER }, .flags = image->sampling.flags,
		};
	return texture->region;
}

struct region *texture_find(CUcontext ctx, uint64_t handle, bool is_surface,
			    struct ptx_image *image)
{
	struct texture *texture = find(ctx, handle, is_surface ? KIND_SURFACE : KIND_TEXTURE);

	if (!texture || texture->region->object.destroyed)
		return NULL;
	return give_image(texture, image);
}

struct region *texture_look(const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling,
			    struct ptx_image *image)
{
	struct texture texture = { .resource = *resource };

	if (look_at(&texture))
		return NULL;
	texture.image.sampling = *sampling;
	return give_image(&texture, image);
}
