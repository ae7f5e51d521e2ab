// SPDX-License-Identifier: MIT
/* Texture and surface objects. */
#include <string.h>

#include "array.h"
#include "hooks.h"
#include "nvidia/arrays.h"

/* In both APIs a mipmapped array is where an array is, and linear memory starts as rows do. */
static cudaError_t resource_for_driver(CUDA_RESOURCE_DESC *to, const struct cudaResourceDesc *from)
{
	if (!from || from->resType > cudaResourceTypePitch2D)
		return cudaErrorInvalidValue;
	*to = (CUDA_RESOURCE_DESC){ (CUresourcetype)from->resType, { .reserved = {} }, 0 };
	if (from->resType <= cudaResourceTypeMipmappedArray)
		return GIVE(&to->res.array.hArray, (CUarray)from->res.array.array);
	to->res.pitch2D.devPtr = (CUdeviceptr)from->res.pitch2D.devPtr;
	to->res.pitch2D.width = from->res.pitch2D.width;
	if (from->resType == cudaResourceTypePitch2D) {
		to->res.pitch2D.height = from->res.pitch2D.height;
		to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
	}
	return format_for_driver(&to->res.pitch2D.format, &to->res.pitch2D.numChannels,
				 &from->res.pitch2D.desc);
}

/* CUDA 12's struct ends with the union's largest member. */
cudaError_t texture_resource(struct cudaResourceDesc *to, unsigned long long object, bool surface)
{
	CUDA_RESOURCE_DESC from;
	cudaError_t ret = !to ? cudaErrorInvalidValue :
			  surface ? DRIVER(cuSurfObjectGetResourceDesc, &from, object) :
				    DRIVER(cuTexObjectGetResourceDesc, &from, object);

	if (ret)
		return ret;
	memset(to, 0, offsetof(typeof(*to), res) + sizeof(to->res.pitch2D));
	to->resType = (enum cudaResourceType)from.resType;
	to->res.pitch2D.devPtr = (void *)from.res.pitch2D.devPtr;
	if (from.resType <= CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
		return cudaSuccess;
	to->res.pitch2D.desc = format_for_program(from.res.pitch2D.format,
						  from.res.pitch2D.numChannels);
	to->res.pitch2D.width = from.res.pitch2D.width;
	if (from.resType == CU_RESOURCE_TYPE_PITCH2D) {
		to->res.pitch2D.height = from.res.pitch2D.height;
		to->res.pitch2D.pitchInBytes = from.res.pitch2D.pitchInBytes;
	}
	return cudaSuccess;
}

static cudaError_t format_of(CUarray_format *format, const CUDA_RESOURCE_DESC *resource)
{
	CUarray array = resource->res.array.hArray;
	CUDA_ARRAY3D_DESCRIPTOR shape;
	cudaError_t ret = cudaSuccess;

	if (resource->resType > CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
		return GIVE(format, resource->res.linear.format);
	if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
		ret = DRIVER(cuMipmappedArrayGetLevel, &array, resource->res.mipmap.hMipmappedArray,
			     0);
	return ret ?: DRIVER(cuArray3DGetDescriptor_v2, &shape, array) ?:
	       GIVE(format, shape.Format);
}

static bool is_integer(CUarray_format format)
{
	return format <= CU_AD_FORMAT_SIGNED_INT32;
}

static cudaError_t sampling_for_driver(CUDA_TEXTURE_DESC *to, const struct cudaTextureDesc *from,
				       CUarray_format format)
{
	bool as_is = from->readMode == cudaReadModeElementType;

	if (!as_is && (format == CU_AD_FORMAT_FLOAT || element_size(format, 1) == sizeof(int)))
		return cudaErrorInvalidNormSetting;
	if (as_is && is_integer(format) && from->filterMode == cudaFilterModeLinear)
		return cudaErrorInvalidFilterSetting;
	*to = (CUDA_TEXTURE_DESC){
		.filterMode = (CUfilter_mode)from->filterMode,
		.flags = (as_is && is_integer(format) ? CU_TRSF_READ_AS_INTEGER : 0) |
			 (from->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
			 (from->sRGB ? CU_TRSF_SRGB : 0) |
			 (from->disableTrilinearOptimization ?
				CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
			 (from->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
		from->maxAnisotropy, (CUfilter_mode)from->mipmapFilterMode, from->mipmapLevelBias,
		from->minMipmapLevelClamp, from->maxMipmapLevelClamp,
	};
	memcpy(to->addressMode, from->addressMode, sizeof(to->addressMode));
	memcpy(to->borderColor, from->borderColor, sizeof(to->borderColor));
	return cudaSuccess;
}

cudaError_t texture_sampling(struct cudaTextureDesc *to, cudaTextureObject_t object)
{
	CUDA_RESOURCE_DESC resource;
	CUDA_TEXTURE_DESC from;
	CUarray_format format;
	cudaError_t ret = !to ? cudaErrorInvalidValue :
			  DRIVER(cuTexObjectGetTextureDesc, &from, object);

	ret = ret ?: DRIVER(cuTexObjectGetResourceDesc, &resource, object);
	ret = ret ?: format_of(&format, &resource);
	if (ret)
		return ret;
	*to = (struct cudaTextureDesc){
		.filterMode = (enum cudaTextureFilterMode)from.filterMode,
		.readMode = is_integer(format) && element_size(format, 1) < sizeof(int) &&
			    !(from.flags & CU_TRSF_READ_AS_INTEGER),
		.sRGB = !!(from.flags & CU_TRSF_SRGB),
		.normalizedCoords = !!(from.flags & CU_TRSF_NORMALIZED_COORDINATES),
		from.maxAnisotropy, (enum cudaTextureFilterMode)from.mipmapFilterMode,
		from.mipmapLevelBias, from.minMipmapLevelClamp, from.maxMipmapLevelClamp,
		!!(from.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
		!!(from.flags & CU_TRSF_SEAMLESS_CUBEMAP),
	};
	memcpy(to->addressMode, from.addressMode, sizeof(to->addressMode));
	memcpy(to->borderColor, from.borderColor, sizeof(to->borderColor));
	return cudaSuccess;
}

/* CUDA 12's view is the driver's without the room at its end. */
#define VIEW_SIZE offsetof(CUDA_RESOURCE_VIEW_DESC, reserved)

cudaError_t texture_view(struct cudaResourceViewDesc *to, cudaTextureObject_t object)
{
	CUDA_RESOURCE_VIEW_DESC from;
	cudaError_t ret = to ? DRIVER(cuTexObjectGetResourceViewDesc, &from, object) :
			       cudaErrorInvalidValue;

	if (!ret)
		memcpy(to, &from, VIEW_SIZE);
	return ret;
}

cudaError_t texture_create(cudaTextureObject_t *object, const struct cudaResourceDesc *given,
			   const struct cudaTextureDesc *how,
			   const struct cudaResourceViewDesc *view)
{
	CUDA_RESOURCE_VIEW_DESC whole_view = {};
	CUDA_RESOURCE_DESC resource;
	CUDA_TEXTURE_DESC sampling;
	CUarray_format format;

	if (view)
		memcpy(&whole_view, view, VIEW_SIZE);
	return !how ? cudaErrorInvalidValue : resource_for_driver(&resource, given) ?:
	       format_of(&format, &resource) ?: sampling_for_driver(&sampling, how, format) ?:
	       DRIVER(cuTexObjectCreate, object, &resource, &sampling, view ? &whole_view : NULL);
}

cudaError_t surface_create(cudaSurfaceObject_t *object, const struct cudaResourceDesc *given)
{
	CUDA_RESOURCE_DESC resource;

	return resource_for_driver(&resource, given) ?:
	       DRIVER(cuSurfObjectCreate, object, &resource);
}
