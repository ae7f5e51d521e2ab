// SPDX-License-Identifier: MIT
/* Turns each way to describe a transform into the one that crosses the channel. */
#include "hooks.h"
#include "lib/util.h"

struct shape with_type(struct shape shape, cufftType type)
{
	static const struct {
		cufftType type;
		cudaDataType in, out, complex;
	} types[] = {
		{ CUFFT_R2C, CUDA_R_32F, CUDA_C_32F, CUDA_C_32F },
		{ CUFFT_C2R, CUDA_C_32F, CUDA_R_32F, CUDA_C_32F },
		{ CUFFT_C2C, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F },
		{ CUFFT_D2Z, CUDA_R_64F, CUDA_C_64F, CUDA_C_64F },
		{ CUFFT_Z2D, CUDA_C_64F, CUDA_R_64F, CUDA_C_64F },
		{ CUFFT_Z2Z, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (types[i].type != type)
			continue;
		shape.fft.in.type = types[i].in;
		shape.fft.out.type = types[i].out;
		shape.fft.type = types[i].complex;
		return shape;
	}
	shape.fault = shape.fault ?: CUFFT_INVALID_TYPE;
	return shape;
}

struct shape simple(int rank, int nx, int ny, int nz, cufftType type, int batch)
{
	return with_type((struct shape){ { { nx, ny, nz }, batch, .rank = rank } }, type);
}

static bool widen(long long to[3], struct lengths from, int rank)
{
	for (int i = 0; from.values && i < rank; i++)
		to[i] = from.size == sizeof(int) ? ((const int *)from.values)[i] :
						   ((const long long *)from.values)[i];
	return from.values;
}

struct shape advanced(struct lengths n, struct lengths in, struct lengths out, struct proto_fft fft)
{
	if (fft.rank < 1 || fft.rank > 3 || !widen(fft.n, n, fft.rank))
		return (struct shape){ .fault = CUFFT_INVALID_VALUE };
	fft.in.is_advanced = widen(fft.in.embed, in, fft.rank);
	fft.out.is_advanced = widen(fft.out.embed, out, fft.rank);
	return (struct shape){ fft };
}
