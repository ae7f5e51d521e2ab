// SPDX-License-Identifier: MIT
/* Texture and surface references. A kernel reads one as it runs, so a change waits for kernels. */
#include <string.h>

#include "array.h"
#include "current.h"
#include "device.h"
#include "function.h"
#include "module.h"
#include "queue.h"
#include "reference.h"
#include "texture.h"

#define KNOWN_FLAGS	0x73
#define UNBOUND		(CU_RESOURCE_TYPE_PITCH2D + 1)

/* A surface's reference is one too. */
struct CUtexref_st {
	struct object object;
	CUcontext ctx;
	/* What its module's kernels know it by. */
	uint64_t address;
	CUDA_RESOURCE_DESC resource;
	CUDA_TEXTURE_DESC sampling;
	CUarray_format format;
	int channels;
};

static CUresult reference_new(CUtexref *result, enum kind kind, void *parent, CUcontext ctx,
			      uint64_t address)
{
	CUtexref ref = object_new(kind, sizeof(*ref), parent);

	if (!ref)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*ref = (struct CUtexref_st){
		ref->object, ctx, address, .resource.resType = UNBOUND,
		.format = CU_AD_FORMAT_FLOAT, .channels = 1,
	};
	for (int i = 0; i < 3; i++)
		ref->sampling.addressMode[i] = CU_TR_ADDRESS_MODE_CLAMP;
	return GIVE(result, ref);
}

static CUtexref find_in(CUmodule module, enum kind kind, uint64_t address)
{
	CUtexref ref = NULL;

	while ((ref = next_child(module, kind, ref)) && ref->address != address)
		;
	return ref;
}

static CUresult get(CUtexref *result, CUmodule module, const char *name, enum kind kind)
{
	locked_result ret = lock_handle(module, KIND_MODULE) ?: require(result && name);
	const struct ptx_span *span = ret ? NULL :
				      ptx_find_reference(module->ptx, name, kind == KIND_SURFREF);
	uint64_t address;

	if (!span)
		return ret ?: CUDA_ERROR_NOT_FOUND;
	address = module->data->range.address + span->offset;
	*result = find_in(module, kind, address);
	return *result ? CUDA_SUCCESS : reference_new(result, kind, module, module->ctx, address);
}

struct region *reference_find(CUcontext ctx, uint64_t address, bool is_surface,
			      struct ptx_image *image)
{
	CUDA_RESOURCE_DESC resource;
	CUmodule module = NULL;
	CUtexref ref = NULL;

	while (!ref && (module = next_child(ctx, KIND_MODULE, module)))
		ref = find_in(module, is_surface ? KIND_SURFREF : KIND_TEXREF, address);
	if (!ref)
		return NULL;
	resource = ref->resource;
	if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
		resource.res.linear.format = ref->format;
		resource.res.linear.numChannels = ref->channels;
	}
	return texture_look(&resource, &ref->sampling, image);
}

CUresult cuModuleGetTexRef(CUtexref *ref, CUmodule module, const char *name)
{
	return get(ref, module, name, KIND_TEXREF);
}

CUresult cuModuleGetSurfRef(CUsurfref *ref, CUmodule module, const char *name)
{
	return get((CUtexref *)ref, module, name, KIND_SURFREF);
}

CUresult cuTexRefCreate(CUtexref *ref)
{
	locked_result ret = lock_context() ?: require(ref);

	return ret ?: reference_new(ref, KIND_TEXREF, current_context(), current_context(), 0);
}

CUresult cuTexRefDestroy(CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	if (!ret)
		object_destroy(ref);
	return ret;
}

/* A module's references are always given to its kernels. */
CUresult cuParamSetTexRef(CUfunction function, int unit, CUtexref ref)
{
	locked_result ret = lock_handle(function, KIND_FUNCTION);

	return ret ?: object_is(ref, KIND_TEXREF) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult lock_to_change(CUtexref ref, enum kind kind)
{
	return lock_handle(ref, kind) ?: queue_wait_context(ref->ctx) ?:
	       object_is(ref, kind) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* @handle is @array, or the mipmapped array whose first level that is. */
static CUresult bind_array(CUtexref ref, CUresourcetype type, void *handle, CUarray array)
{
	if (!array || !object_is(array, KIND_ARRAY))
		return CUDA_ERROR_INVALID_HANDLE;
	ref->resource = (CUDA_RESOURCE_DESC){ type, { .array = { handle } }, 0 };
	ref->format = array->shape.Format;
	return GIVE(&ref->channels, (int)array->shape.NumChannels);
}

CUresult cuTexRefSetMipmappedArray(CUtexref ref, CUmipmappedArray mipmap, unsigned int flags)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?: require(flags <= 1);

	return ret ?: bind_array(ref, CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, mipmap,
				 object_is(mipmap, KIND_MIPMAP) ?
				 next_child(mipmap, KIND_ARRAY, NULL) : NULL);
}

CUresult cuSurfRefSetArray(CUsurfref ref, CUarray array, unsigned int flags)
{
	locked_result ret = lock_to_change((CUtexref)ref, KIND_SURFREF) ?: require(!flags);

	if (!ret && object_is(array, KIND_ARRAY))
		ret = require(array->shape.Flags & CUDA_ARRAY3D_SURFACE_LDST);
	return ret ?: bind_array((CUtexref)ref, CU_RESOURCE_TYPE_ARRAY, array, array);
}

CUresult cuSurfRefGetArray(CUarray *array, CUsurfref surface)
{
	CUtexref ref = (CUtexref)surface;
	locked_result ret = lock_handle(ref, KIND_SURFREF) ?: require(!ref->resource.resType);

	return ret ?: GIVE(array, ref->resource.res.array.hArray);
}

CUresult cuTexRefSetAddress_v2(size_t *offset, CUtexref ref, CUdeviceptr address, size_t size)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF);
	size_t before = ret ? 0 : address % device_attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);

	if (ret || (before && !offset))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	ref->resource = (CUDA_RESOURCE_DESC){
		CU_RESOURCE_TYPE_LINEAR,
		{ .linear = { .devPtr = address - before, .sizeInBytes = before + size } }, 0,
	};
	GIVE(offset, before);
	return CUDA_SUCCESS;
}

CUresult cuTexRefSetAddress2D_v3(CUtexref ref, const CUDA_ARRAY_DESCRIPTOR *shape,
				 CUdeviceptr address, size_t pitch)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?: require(shape);
	CUDA_RESOURCE_DESC resource = { .resType = CU_RESOURCE_TYPE_PITCH2D };

	if (ret)
		return ret;
	resource.res.pitch2D = (__typeof__(resource.res.pitch2D)){
		address, shape->Format, shape->NumChannels, shape->Width, shape->Height, pitch,
	};
	if (!texture_look(&resource, &ref->sampling, &(struct ptx_image){}))
		return CUDA_ERROR_INVALID_VALUE;
	ref->resource = resource;
	ref->format = shape->Format;
	return GIVE(&ref->channels, (int)shape->NumChannels);
}

CUresult cuTexRefGetFormat(CUarray_format *format, int *channels, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	if (!ret) {
		GIVE(format, ref->format);
		GIVE(channels, ref->channels);
	}
	return ret;
}

static CUresult copy_colour(float *to, const float *from)
{
	if (!to || !from)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(to, from, 4 * sizeof(*to));
	return CUDA_SUCCESS;
}

static CUresult check_axis(int axis)
{
	return require(axis >= 0 && axis < 3);
}

CUresult cuTexRefSetArray(CUtexref ref, CUarray array, unsigned int flags)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?: require(flags <= 1);

	return ret ?: bind_array(ref, CU_RESOURCE_TYPE_ARRAY, array, array);
}

CUresult cuTexRefSetFormat(CUtexref ref, CUarray_format format, int channels)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?:
			    require(channels == 1 || channels == 2 || channels == 4);

	return ret ?: GIVE(&ref->format, format) ?: GIVE(&ref->channels, channels);
}

CUresult cuTexRefSetAddressMode(CUtexref ref, int axis, CUaddress_mode mode)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?: check_axis(axis);

	return ret ?: GIVE(&ref->sampling.addressMode[axis], mode);
}

CUresult cuTexRefSetFilterMode(CUtexref ref, CUfilter_mode mode)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF);

	return ret ?: GIVE(&ref->sampling.filterMode, mode);
}

CUresult cuTexRefSetMipmapFilterMode(CUtexref ref, CUfilter_mode mode)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?:
			    require(mode <= CU_TR_FILTER_MODE_LINEAR);

	return ret ?: GIVE(&ref->sampling.mipmapFilterMode, mode);
}

CUresult cuTexRefSetMipmapLevelBias(CUtexref ref, float bias)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF);

	return ret ?: GIVE(&ref->sampling.mipmapLevelBias, bias);
}

CUresult cuTexRefSetMipmapLevelClamp(CUtexref ref, float least, float most)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF);

	return ret ?: GIVE(&ref->sampling.minMipmapLevelClamp, least) ?:
	       GIVE(&ref->sampling.maxMipmapLevelClamp, most);
}

CUresult cuTexRefSetMaxAnisotropy(CUtexref ref, unsigned int most)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF);

	return ret ?: GIVE(&ref->sampling.maxAnisotropy, most);
}

CUresult cuTexRefSetBorderColor(CUtexref ref, float *colour)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF);

	return ret ?: copy_colour(ref->sampling.borderColor, colour);
}

CUresult cuTexRefSetFlags(CUtexref ref, unsigned int flags)
{
	locked_result ret = lock_to_change(ref, KIND_TEXREF) ?: require(!(flags & ~KNOWN_FLAGS));

	return ret ?: GIVE(&ref->sampling.flags, flags);
}

CUresult cuTexRefGetAddress_v2(CUdeviceptr *address, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: require(ref->resource.resType == CU_RESOURCE_TYPE_LINEAR ||
			      ref->resource.resType == CU_RESOURCE_TYPE_PITCH2D) ?:
	       GIVE(address, ref->resource.res.linear.devPtr);
}

CUresult cuTexRefGetArray(CUarray *array, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: require(ref->resource.resType == CU_RESOURCE_TYPE_ARRAY) ?:
	       GIVE(array, ref->resource.res.array.hArray);
}

CUresult cuTexRefGetMipmappedArray(CUmipmappedArray *mipmap, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: require(ref->resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) ?:
	       GIVE(mipmap, ref->resource.res.mipmap.hMipmappedArray);
}

CUresult cuTexRefGetAddressMode(CUaddress_mode *mode, CUtexref ref, int axis)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: check_axis(axis) ?: GIVE(mode, ref->sampling.addressMode[axis]);
}

CUresult cuTexRefGetFilterMode(CUfilter_mode *mode, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: GIVE(mode, ref->sampling.filterMode);
}

CUresult cuTexRefGetMipmapFilterMode(CUfilter_mode *mode, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: GIVE(mode, ref->sampling.mipmapFilterMode);
}

CUresult cuTexRefGetMipmapLevelBias(float *bias, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: GIVE(bias, ref->sampling.mipmapLevelBias);
}

CUresult cuTexRefGetMipmapLevelClamp(float *least, float *most, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: GIVE(least, ref->sampling.minMipmapLevelClamp) ?:
	       GIVE(most, ref->sampling.maxMipmapLevelClamp);
}

CUresult cuTexRefGetMaxAnisotropy(int *most, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: GIVE(most, (int)ref->sampling.maxAnisotropy);
}

CUresult cuTexRefGetBorderColor(float *colour, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: copy_colour(colour, ref->sampling.borderColor);
}

CUresult cuTexRefGetFlags(unsigned int *flags, CUtexref ref)
{
	locked_result ret = lock_handle(ref, KIND_TEXREF);

	return ret ?: GIVE(flags, ref->sampling.flags);
}
