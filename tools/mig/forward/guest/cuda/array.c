// SPDX-License-Identifier: MIT
/* Arrays, and the texture and surface objects that kernels use them by. */
#include "forward/guest/channel/channel.h"
#include "hooks.h"

struct array {
	struct object object;
	/* 0 for a level or a plane. */
	uint64_t size;
};

static void clear(struct object *array)
{
	channel_count_memory(-(int64_t)((struct array *)array)->size);
}

const struct mirror_ops array_ops = { sizeof(struct array), clear };

CUresult array_count(void *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	guard_mirrors();
	struct array *array = (struct array *)object_find(id_of(handle), ANY_KIND);

	if (array) {
		array->size = array_size(shape);
		channel_count_memory((int64_t)array->size);
	}
	return CUDA_SUCCESS;
}

CUresult array_create(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	return FORWARD(cuArray3DCreate_v2, array, shape) ?: array_count(*array, shape);
}

CUresult array_shape_in_2d(CUDA_ARRAY_DESCRIPTOR *to, CUarray array)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;
	CUresult ret = FORWARD(cuArray3DGetDescriptor_v2, &shape, array);

	return ret ?: GIVE(to, ((CUDA_ARRAY_DESCRIPTOR){
		shape.Width, shape.Height, shape.Format, shape.NumChannels,
	}));
}

CUresult texture_create(unsigned long long *number, const CUDA_RESOURCE_DESC *resource,
			const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
	struct proto_resource wire = {};
	CUarray array = NULL;

	if (!resource)
		return CUDA_ERROR_INVALID_VALUE;
	/* A mipmapped array is where an array is, and linear memory starts as rows do. */
	if (resource->resType <= CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
		array = resource->res.array.hArray;
	else
		wire = (struct proto_resource){
			.address = resource->res.pitch2D.devPtr,
			.format = resource->res.pitch2D.format,
			.channels = resource->res.pitch2D.numChannels,
			.width = resource->res.pitch2D.width,
		};
	if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
		wire.height = resource->res.pitch2D.height;
		wire.pitch = resource->res.pitch2D.pitchInBytes;
	}
	wire.type = resource->resType;
	wire.flags = resource->flags;
	return FORWARD(texture_create, (uint64_t *)number, array, &wire, sampling, view);
}

CUresult texture_resource(CUDA_RESOURCE_DESC *resource, bool is_surface, uint64_t number)
{
	struct proto_texture given;
	const struct proto_resource *wire = &given.resource;
	CUresult ret = FORWARD(texture_describe, &given, is_surface, number);

	if (ret || !resource)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	*resource = (CUDA_RESOURCE_DESC){ wire->type, { .reserved = {} }, wire->flags };
	resource->res.pitch2D = (__typeof__(resource->res.pitch2D)){
		given.array ?: wire->address, wire->format, wire->channels, wire->width,
		wire->height, wire->pitch,
	};
	return CUDA_SUCCESS;
}

CUresult texture_sampling(CUDA_TEXTURE_DESC *sampling, CUtexObject number)
{
	struct proto_texture given;

	return FORWARD(texture_describe, &given, false, number) ?: GIVE(sampling, given.sampling);
}

CUresult texture_view(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject number)
{
	struct proto_texture given;

	return FORWARD(texture_describe, &given, false, number) ?: GIVE(view, given.view);
}

/* Without @offset, the memory must start where a texture can. */
CUresult reference_set_address(size_t *offset, CUtexref reference, CUdeviceptr address, size_t size)
{
	int alignment = 1;
	CUresult ret = offset ? CUDA_SUCCESS :
		       device_attribute(&alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 0);

	return ret ?: IF(!(address & (alignment - 1)),
			 FORWARD(cuTexRefSetAddress_v2, offset ?: &(size_t){ 0 }, reference,
				 address, size));
}
