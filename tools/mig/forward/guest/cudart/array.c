// SPDX-License-Identifier: MIT
/* Arrays, and the formats of their elements. */
#include <string.h>

#include "array.h"
#include "hooks.h"
#include "lib/util.h"
#include "nvidia/arrays.h"

#define F(name)	CU_AD_FORMAT_##name
#define K(name)	cudaChannelFormatKind##name

/* Without @channels, a format can have 1, 2 or 4. */
static const struct format {
	CUarray_format format;
	enum cudaChannelFormatKind kind;
	int bits;
	unsigned int channels;
} formats[] = {
	{ F(UNSIGNED_INT8), K(Unsigned), 8, 0 }, { F(SIGNED_INT8), K(Signed), 8, 0 },
	{ F(UNSIGNED_INT16), K(Unsigned), 16, 0 }, { F(SIGNED_INT16), K(Signed), 16, 0 },
	{ F(UNSIGNED_INT32), K(Unsigned), 32, 0 }, { F(SIGNED_INT32), K(Signed), 32, 0 },
	{ F(HALF), K(Float), 16, 0 }, { F(FLOAT), K(Float), 32, 0 }, { F(NV12), K(NV12), 8, 3 },
	{ F(UNORM_INT8X1), K(UnsignedNormalized8X1), 8, 1 },
	{ F(UNORM_INT8X2), K(UnsignedNormalized8X2), 8, 2 },
	{ F(UNORM_INT8X4), K(UnsignedNormalized8X4), 8, 4 },
	{ F(UNORM_INT16X1), K(UnsignedNormalized16X1), 16, 1 },
	{ F(UNORM_INT16X2), K(UnsignedNormalized16X2), 16, 2 },
	{ F(UNORM_INT16X4), K(UnsignedNormalized16X4), 16, 4 },
	{ F(SNORM_INT8X1), K(SignedNormalized8X1), 8, 1 },
	{ F(SNORM_INT8X2), K(SignedNormalized8X2), 8, 2 },
	{ F(SNORM_INT8X4), K(SignedNormalized8X4), 8, 4 },
	{ F(SNORM_INT16X1), K(SignedNormalized16X1), 16, 1 },
	{ F(SNORM_INT16X2), K(SignedNormalized16X2), 16, 2 },
	{ F(SNORM_INT16X4), K(SignedNormalized16X4), 16, 4 },
};

struct cudaChannelFormatDesc format_for_program(CUarray_format format, unsigned int channels)
{
	for (const struct format *f = formats; f < formats + ARRAY_SIZE(formats); f++) {
		if (f->format == format)
			return (struct cudaChannelFormatDesc){
				f->bits, f->bits * (channels > 1), f->bits * (channels > 2),
				f->bits * (channels > 3), f->kind,
			};
	}
	return (struct cudaChannelFormatDesc){ .f = K(None) };
}

cudaError_t format_for_driver(CUarray_format *format, unsigned int *channels,
			      const struct cudaChannelFormatDesc *given)
{
	if (!given)
		return cudaErrorInvalidValue;
	if (given->f >= K(UnsignedBlockCompressed1) && given->f <= K(UnsignedNormalized1010102))
		return cudaErrorNotSupported;
	*channels = !!given->x + !!given->y + !!given->z + !!given->w;
	for (const struct format *f = formats; f < formats + ARRAY_SIZE(formats); f++) {
		struct cudaChannelFormatDesc same = format_for_program(f->format, *channels);

		if (!memcmp(&same, given, sizeof(same)) &&
		    (f->channels ? *channels == f->channels : *channels != 3))
			return GIVE(format, f->format);
	}
	return cudaErrorInvalidChannelDescriptor;
}

static cudaError_t describe(CUDA_ARRAY3D_DESCRIPTOR *shape,
			    const struct cudaChannelFormatDesc *given, struct cudaExtent extent,
			    unsigned int flags)
{
	*shape = (CUDA_ARRAY3D_DESCRIPTOR){
		extent.width, extent.height, extent.depth, .Flags = flags,
	};
	return format_for_driver(&shape->Format, &shape->NumChannels, given);
}

cudaError_t array_allocate(cudaArray_t *array, const struct cudaChannelFormatDesc *given,
			   struct cudaExtent extent, unsigned int flags)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;

	return GIVE(array, NULL) ?: describe(&shape, given, extent, flags) ?:
	       DRIVER(cuArray3DCreate_v2, (CUarray *)array, &shape);
}

cudaError_t mipmap_allocate(cudaMipmappedArray_t *mipmap, const struct cudaChannelFormatDesc *given,
			    struct cudaExtent extent, unsigned int levels, unsigned int flags)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;

	return GIVE(mipmap, NULL) ?: describe(&shape, given, extent, flags) ?:
	       DRIVER(cuMipmappedArrayCreate, (CUmipmappedArray *)mipmap, &shape, levels);
}

cudaError_t array_info(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
		       unsigned int *flags, cudaArray_const_t array)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;
	cudaError_t ret = DRIVER(cuArray3DGetDescriptor_v2, &shape, (CUarray)array);

	if (ret)
		return ret;
	GIVE(format, format_for_program(shape.Format, shape.NumChannels));
	GIVE(extent, ((struct cudaExtent){ shape.Width, shape.Height, shape.Depth }));
	GIVE(flags, shape.Flags);
	return cudaSuccess;
}

cudaError_t array_element_size(size_t *size, cudaArray_const_t array)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;
	cudaError_t ret = DRIVER(cuArray3DGetDescriptor_v2, &shape, (CUarray)array);

	*size = ret ? 0 : element_size(shape.Format, shape.NumChannels);
	return ret ?: *size ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t linear_texture_limit(size_t *width, const struct cudaChannelFormatDesc *given,
				 int device)
{
	CUarray_format format;
	unsigned int channels;

	return device_check(device) ?: format_for_driver(&format, &channels, given) ?:
	       DRIVER(cuDeviceGetTexture1DLinearMaxWidth, width, format, channels, device);
}
