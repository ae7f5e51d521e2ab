// SPDX-License-Identifier: GPL-2.0
/* The simulated cuFFT: the calls that a worker makes, in single and double precision, on FFTW. */
#include <fftw3.h>
#include <stdlib.h>

#include "cufft_api.h"
#include "lib/guard.h"
#include "lib/util.h"
#include "sim/routine.h"

#define WORK_SIZE	512
#define MAX_LENGTH	(1LL << 20)

struct side {
	long long embed[3], stride, distance;
	bool is_real;
	uint64_t address;
};

struct plan {
	bool exists, is_double, is_advanced, brings_work_area;
	int rank, direction;
	long long n[3], batch;
	struct side in, out;
	void *work_area;
	CUstream stream;
};

/* The lock guards FFTW's planner too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct plan plans[4096];

/* Gives each dimension's stride, then the batch's, and returns the bytes that they span. */
static uint64_t lay_out(const struct plan *plan, const struct side *side, ptrdiff_t strides[4])
{
	bool is_half = !side->is_real && (plan->in.is_real || plan->out.is_real);
	bool is_padded = side->is_real && plan->in.address == plan->out.address;
	uint64_t step = plan->is_advanced ? side->stride : 1, span = 1;

	for (int i = plan->rank - 1; i >= 0; i--) {
		bool is_last = i == plan->rank - 1;
		long long half = plan->n[i] / 2 + 1;
		long long length = is_half && is_last ? half : plan->n[i];

		strides[i] = (ptrdiff_t)step;
		span += (length - 1) * step;
		step *= plan->is_advanced ? side->embed[i] :
			is_padded && is_last ? 2 * half : length;
	}
	strides[3] = plan->is_advanced ? side->distance : (ptrdiff_t)step;
	span += (plan->batch - 1) * (uint64_t)strides[3];
	return span * (side->is_real ? 1 : 2) * (plan->is_double ? 8 : 4);
}

#define LAYOUT	rank, dims, 1, &batch, in, out
#define FLAGS	(FFTW_ESTIMATE | FFTW_UNALIGNED)
#define TRANSFORM(fftw) ({ \
	fftw##_plan made = \
		plan->in.is_real ? fftw##_plan_guru64_dft_r2c(LAYOUT, FLAGS) : \
		plan->out.is_real ? fftw##_plan_guru64_dft_c2r(LAYOUT, FLAGS) : \
		fftw##_plan_guru64_dft(LAYOUT, plan->direction, FLAGS); \
	if (made) \
		fftw##_execute(made); \
	fftw##_destroy_plan(made); \
	made ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED; \
})

static CUresult transform(struct sim_device *device, const void *untyped)
{
	const struct plan *plan = untyped;
	ptrdiff_t from[4], to[4];
	void *in = device->reach(device, plan->in.address, lay_out(plan, &plan->in, from), true);
	void *out = device->reach(device, plan->out.address, lay_out(plan, &plan->out, to), true);
	fftw_iodim64 dims[3], batch = { plan->batch, from[3], to[3] };
	int rank = plan->rank;

	if (!in || !out)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	for (int i = 0; i < rank; i++)
		dims[i] = (fftw_iodim64){ plan->n[i], from[i], to[i] };
	guard_mutex(&lock);
	if (plan->is_double)
		return TRANSFORM(fftw);
	return TRANSFORM(fftwf);
}

cufftResult cufftCreate(cufftHandle *handle)
{
	guard_mutex(&lock);
	for (*handle = 1; *handle < (int)ARRAY_SIZE(plans); ++*handle) {
		if (!plans[*handle].exists) {
			plans[*handle] = (struct plan){ true };
			return CUFFT_SUCCESS;
		}
	}
	return CUFFT_ALLOC_FAILED;
}

cufftResult cufftDestroy(cufftHandle handle)
{
	guard_mutex(&lock);
	plans[handle].exists = false;
	return CUFFT_SUCCESS;
}

cufftResult cufftGetVersion(int *version)
{
	*version = CUFFT_VERSION;
	return CUFFT_SUCCESS;
}

cufftResult cufftGetProperty(libraryPropertyType type, int *value)
{
	*value = type == MAJOR_VERSION ? CUFFT_VER_MAJOR :
		 type == MINOR_VERSION ? CUFFT_VER_MINOR : CUFFT_VER_PATCH;
	return type <= PATCH_LEVEL ? CUFFT_SUCCESS : CUFFT_INVALID_TYPE;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int is_automatic)
{
	plans[handle].brings_work_area = !is_automatic;
	return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *work_area)
{
	plans[handle].work_area = work_area;
	return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream)
{
	plans[handle].stream = stream;
	return CUFFT_SUCCESS;
}

#define SHAPE \
	cufftHandle handle, int rank, long long *n, long long *in_embed, long long in_stride, \
	long long in_distance, cudaDataType in, long long *out_embed, long long out_stride, \
	long long out_distance, cudaDataType out, long long batch, size_t *work_size, \
	cudaDataType type

cufftResult cufftXtGetSizeMany(SHAPE)
{
	cudaDataType real = type == CUDA_C_64F ? CUDA_R_64F : CUDA_R_32F;

	for (int i = 0; i < rank; i++) {
		if (n[i] < 1 || n[i] > MAX_LENGTH)
			return CUFFT_INVALID_SIZE;
	}
	if (batch < 1 || batch > MAX_LENGTH)
		return CUFFT_INVALID_SIZE;
	if (in_embed && out_embed &&
	    (in_stride < 1 || out_stride < 1 || in_distance < 0 || out_distance < 0))
		return CUFFT_INVALID_VALUE;
	if ((type != CUDA_C_32F && type != CUDA_C_64F) ||
	    !(in == type ? out == type || out == real : in == real && out == type))
		return CUFFT_NOT_SUPPORTED;
	*work_size = WORK_SIZE;
	return CUFFT_SUCCESS;
}

cufftResult cufftXtMakePlanMany(SHAPE)
{
	cufftResult result = cufftXtGetSizeMany(handle, rank, n, in_embed, in_stride, in_distance,
						in, out_embed, out_stride, out_distance, out, batch,
						work_size, type);
	struct plan *plan = &plans[handle];

	plan->is_double = type == CUDA_C_64F;
	plan->is_advanced = in_embed && out_embed;
	plan->rank = rank;
	plan->batch = batch;
	plan->in = (struct side){ {}, in_stride, in_distance, in != type };
	plan->out = (struct side){ {}, out_stride, out_distance, out != type };
	for (int i = 0; i < rank; i++) {
		plan->n[i] = n[i];
		plan->in.embed[i] = plan->is_advanced ? in_embed[i] : 0;
		plan->out.embed[i] = plan->is_advanced ? out_embed[i] : 0;
	}
	return result;
}

cufftResult cufftXtExec(cufftHandle handle, void *in, void *out, int direction)
{
	struct plan plan = plans[handle];

	if (plan.brings_work_area && !plan.work_area)
		return CUFFT_NO_WORKSPACE;
	plan.in.address = (uintptr_t)in;
	plan.out.address = (uintptr_t)out;
	plan.direction = direction == CUFFT_INVERSE ? FFTW_BACKWARD : FFTW_FORWARD;
	return mig_sim_launch(plan.stream, transform, &plan, sizeof(plan)) ? CUFFT_EXEC_FAILED :
									     CUFFT_SUCCESS;
}
