/* SPDX-License-Identifier: MIT */
/* Counts of elements that cuSOLVER needs, besides those of cuBLAS. */
#pragma once

#include "forward/wire/cublas/span.h"

/* Of a diagonal. */
static inline int64_t least(int64_t rows, int64_t columns)
{
	return rows <= 0 || columns <= 0 ? 0 : rows < columns ? rows : columns;
}

/* Of matrices that follow each other with no gap. */
static inline uint64_t stacked(int64_t count, int64_t rows, int64_t columns, int64_t ld)
{
	uint64_t all = repeated(count, vector(columns, 1));

	return all > INT64_MAX ? UINT64_MAX : matrix(rows, (int64_t)all, ld);
}

/* How many singular vectors of @length a job of LAPACK's asks for. */
static inline int64_t vectors(signed char job, int64_t length, int64_t other_length)
{
	return job == 'A' ? length : job == 'S' ? least(length, other_length) : 0;
}

/* The bytes of an interval's end. A payload pads it to 8, which is all that the library reads. */
static inline uint64_t bound_size(cudaDataType matrix_type, cudaDataType value_type)
{
	return real_part(matrix_type) == CUDA_R_64F && value_type == CUDA_R_64F ? 8 : 4;
}
