// SPDX-License-Identifier: MIT
/* The host's cuFFT. A plan is made once, and each transform's memory must suit it. */
#include "forward/wire/cufft/span.h"
#include "forward/worker/library/host.h"
#include "hooks.h"

struct plan {
	struct turns turns;
	cufftHandle number;
	enum { PLAN_NEW, PLAN_BUSY, PLAN_MADE } state;
	/* The library has been given a work area, and would go on using it. */
	bool has_guests_area;
	uint64_t in_size, out_size, work_size;
};

struct cufft cufft;

void *cufft_open(void)
{
	return host_library_open(HOST_CUFFT);
}

/* The library waits for the whole device. */
static CUresult destroy(struct handle *handle)
{
	cufftHandle number = ((struct plan *)handle)->number;

	return BLOCKING(cufft.cufftDestroy(number)) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

const struct handle_ops fft_ops = { .size = sizeof(struct plan), .destroy = destroy };

CUresult fft_create(struct command *command, struct proto_fft_plan **made)
{
	cufftHandle number;
	cufftResult result = BLOCKING(cufft.cufftCreate(&number));

	if (!result) {
		command->created = handle_get(KIND_FFT, NULL, 0, command->home, NULL);
		((struct plan *)command->created)->number = number;
	}
	return library_status(command, result);
}

static cufftResult ask(cufftHandle number, struct proto_fft shape, enum proto_fft_aim aim,
		       size_t *work_size)
{
	__auto_type call = aim == FFT_MEASURE ? cufft.cufftXtGetSizeMany :
						cufft.cufftXtMakePlanMany;
	struct proto_fft_side *in = &shape.in, *out = &shape.out;

	return (aim == FFT_MEASURE ? 0 : cufft.cufftSetAutoAllocation(number, aim != FFT_MAKE)) ?:
	       call(number, shape.rank, shape.n, in->is_advanced ? in->embed : NULL, in->stride,
		    in->distance, in->type, out->is_advanced ? out->embed : NULL, out->stride,
		    out->distance, out->type, shape.batch, work_size, shape.type);
}

CUresult fft_plan(struct command *command, struct handle *handle, const struct proto_fft *shape,
		  enum proto_fft_aim aim, size_t *work_size)
{
	struct plan *plan = (struct plan *)handle;
	__auto_type state = plan->state;
	cufftResult result;

	if (state == PLAN_BUSY || (state == PLAN_MADE && aim != FFT_MEASURE))
		return library_status(command, CUFFT_INVALID_PLAN);
	if (shape->rank < 1 || shape->rank > 3)
		return library_status(command, CUFFT_INVALID_SIZE);
	if (state == PLAN_NEW)
		plan->state = PLAN_BUSY;
	result = BLOCKING(ask(plan->number, *shape, aim, work_size));
	plan->state = state;
	if (!result && aim != FFT_MEASURE) {
		plan->state = PLAN_MADE;
		plan->in_size = fft_span(shape, &shape->in);
		plan->out_size = fft_span(shape, &shape->out);
		plan->work_size = *work_size;
	}
	return library_status(command, result);
}

void fft_execute(struct task *task, CUstream stream)
{
	const struct fft_execute_args *args = task->command->args;
	struct plan *plan = (struct plan *)args->plan;
	bool suits = plan->state == PLAN_MADE && args->in_size == plan->in_size &&
		     args->out_size == plan->out_size && args->work_size == plan->work_size;

	if (!task_require(task, suits && (args->work || !plan->has_guests_area)))
		return;
	if (args->work && plan->work_size) {
		plan->has_guests_area = true;
		/* This may free the library's own, which waits for the device. */
		TASK_CALL(task, cufft.cufftSetWorkArea(plan->number, args->work));
	}
	TASK_STEP(task, cufft.cufftSetStream(plan->number, stream));
	TASK_CALL(task, cufft.cufftXtExec(plan->number, args->in, args->out, args->direction));
}
