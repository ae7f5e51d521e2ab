// SPDX-License-Identifier: MIT
/* No simulated kernel can use a tensor map, so every model answers as an A100 does. */
#include "current.h"
#include "lock.h"

static CUresult refuse(const CUtensorMap *map)
{
	locked_result ret = lock_context() ?: require(map);

	return ret ?: CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
				void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
				const cuuint32_t *box, const cuuint32_t *steps,
				CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
				CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
	return refuse(map);
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
				 void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
				 const int *lower, const int *upper, cuuint32_t channels,
				 cuuint32_t pixels, const cuuint32_t *steps,
				 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
				 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
	return refuse(map);
}

CUresult cuTensorMapEncodeIm2colWide(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
				     void *address, const cuuint64_t *sizes,
				     const cuuint64_t *strides, int lower, int upper,
				     cuuint32_t channels, cuuint32_t pixels,
				     const cuuint32_t *steps, CUtensorMapInterleave interleave,
				     CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
				     CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
	return refuse(map);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
	return refuse(map);
}
