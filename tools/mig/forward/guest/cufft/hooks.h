/* SPDX-License-Identifier: MIT */
/* The hooks that the specification calls with arguments of their own. */
#pragma once

#include "cufft_guest.h"
#include "forward/guest/library/proof.h"

#define ANY_TYPE ((cufftType)0)

/* A transform, and what is wrong with the arguments that describe it. */
struct shape {
	struct proto_fft fft;
	cufftResult fault;
};

/* An array of ints or of long longs, which may be NULL. */
struct lengths {
	const void *values;
	size_t size;
};

/* These two name the arguments of the functions that they stand in. */
#define LENGTHS(array) ((struct lengths){ array, sizeof(*(array)) })
#define LAYOUT(in_type, out_type, type) \
	advanced(LENGTHS(n), LENGTHS(inembed), LENGTHS(onembed), (struct proto_fft){ \
		{}, batch, { {}, istride, idist, in_type }, { {}, ostride, odist, out_type }, \
		rank, type })
#define MANY	with_type(LAYOUT(0, 0, 0), type)
#define TYPED	LAYOUT(inputtype, outputtype, executiontype)

struct shape simple(int rank, int nx, int ny, int nz, cufftType type, int batch);
struct shape advanced(struct lengths n, struct lengths in, struct lengths out,
		      struct proto_fft fft);
struct shape with_type(struct shape shape, cufftType type);

cufftResult plan_make(cufftHandle handle, struct shape shape, size_t *work_size);
cufftResult plan_new(cufftHandle *handle, struct shape shape);
cufftResult plan_measure(cufftHandle handle, struct shape shape, size_t *work_size);
cufftResult plan_estimate(struct shape shape, size_t *work_size);
cufftResult plan_run(cufftHandle handle, cufftType type, void *in, void *out, int direction);
