/* SPDX-License-Identifier: MIT */
/* The shapes of CUDA's arrays. */
#pragma once

#include "cuda_api.h"

/* 0 for a format that is compressed or has planes. */
static inline unsigned int element_size(CUarray_format format, unsigned int channels)
{
	switch (format) {
	case CU_AD_FORMAT_UNSIGNED_INT8:
	case CU_AD_FORMAT_SIGNED_INT8:
	case CU_AD_FORMAT_UNORM_INT8X1 ... CU_AD_FORMAT_UNORM_INT8X4:
	case CU_AD_FORMAT_SNORM_INT8X1 ... CU_AD_FORMAT_SNORM_INT8X4:
		return channels;
	case CU_AD_FORMAT_UNSIGNED_INT16:
	case CU_AD_FORMAT_SIGNED_INT16:
	case CU_AD_FORMAT_HALF:
	case CU_AD_FORMAT_UNORM_INT16X1 ... CU_AD_FORMAT_UNORM_INT16X4:
	case CU_AD_FORMAT_SNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT16X4:
		return 2 * channels;
	case CU_AD_FORMAT_UNSIGNED_INT32:
	case CU_AD_FORMAT_SIGNED_INT32:
	case CU_AD_FORMAT_FLOAT:
		return 4 * channels;
	case CU_AD_FORMAT_UNORM_INT_101010_2:
		return 4;
	default:
		return 0;
	}
}

/* Without padding or smaller levels. Each element of the other formats counts as a byte. */
static inline uint64_t array_size(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	return shape->Width * (shape->Height ?: 1) * (shape->Depth ?: 1) *
	       (element_size(shape->Format, shape->NumChannels) ?: 1);
}

/* Each returns @to, or NULL if @from is. */
static inline CUDA_ARRAY3D_DESCRIPTOR *shape_in_3d(CUDA_ARRAY3D_DESCRIPTOR *to,
						   const CUDA_ARRAY_DESCRIPTOR *from)
{
	if (!from)
		return NULL;
	*to = (CUDA_ARRAY3D_DESCRIPTOR){
		from->Width, from->Height, 0, from->Format, from->NumChannels, 0,
	};
	return to;
}

static inline CUDA_MEMCPY3D *copy_in_3d(CUDA_MEMCPY3D *to, const CUDA_MEMCPY2D *from)
{
	if (!from)
		return NULL;
	*to = (CUDA_MEMCPY3D){
		.srcXInBytes = from->srcXInBytes, .srcY = from->srcY, .srcPitch = from->srcPitch,
		.srcMemoryType = from->srcMemoryType, .srcHost = from->srcHost,
		.srcDevice = from->srcDevice, .srcArray = from->srcArray,
		.dstXInBytes = from->dstXInBytes, .dstY = from->dstY, .dstPitch = from->dstPitch,
		.dstMemoryType = from->dstMemoryType, .dstHost = from->dstHost,
		.dstDevice = from->dstDevice, .dstArray = from->dstArray,
		.WidthInBytes = from->WidthInBytes, .Height = from->Height, .Depth = 1,
	};
	return to;
}

/* A CUDA_MEMCPY3D of a row. An end is ARRAY(array, offset), DEVICE(pointer) or HOST(pointer). */
#define ROW_COPY(to, from, size) \
	(&(CUDA_MEMCPY3D){ ROW_DST_##to, ROW_SRC_##from, .WidthInBytes = (size), 1, 1 })
#define ROW_DST_ARRAY(array, offset) \
	.dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = (array), .dstXInBytes = (offset)
#define ROW_SRC_ARRAY(array, offset) \
	.srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = (array), .srcXInBytes = (offset)
#define ROW_DST_DEVICE(pointer)	.dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = (pointer)
#define ROW_SRC_DEVICE(pointer)	.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (pointer)
#define ROW_DST_HOST(pointer)	.dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = (pointer)
#define ROW_SRC_HOST(pointer)	.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = (pointer)
