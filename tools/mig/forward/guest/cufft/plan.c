// SPDX-License-Identifier: MIT
/* A cufftHandle is a number, for a plan whose stream and work area stay here. */
#include <stdlib.h>

#include "forward/wire/cufft/span.h"
#include "hooks.h"
#include "lib/guard.h"

/* As with NVIDIA's, a program must not change a plan while another thread uses it. */
struct plan {
	struct remote remote;
	bool is_made, brings_work_area;
	struct proto_fft shape;
	size_t work_size;
	void *work_area;
	cudaStream_t stream;
};

/* The lock guards the table, whose first entry is for handle 1. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry {
	struct plan *plan;
	cufftHandle next_free;
} *table;
static cufftHandle nr_entries, first_free;

static struct plan *find(cufftHandle handle)
{
	guard_mutex(&lock);
	return handle > 0 && handle <= nr_entries ? table[handle - 1].plan : NULL;
}

/* Returns 0 if memory runs out. */
static cufftHandle enter(struct plan *plan)
{
	cufftHandle handle;

	guard_mutex(&lock);
	if (!first_free) {
		struct entry *grown = realloc(table, (nr_entries + 1) * sizeof(*table));

		if (!grown)
			return 0;
		table = grown;
		table[nr_entries++].next_free = 0;
		first_free = nr_entries;
	}
	handle = first_free;
	first_free = table[handle - 1].next_free;
	table[handle - 1].plan = plan;
	return handle;
}

static struct plan *take(cufftHandle handle)
{
	struct plan *plan;

	guard_mutex(&lock);
	plan = handle > 0 && handle <= nr_entries ? table[handle - 1].plan : NULL;
	if (plan) {
		table[handle - 1] = (struct entry){ .next_free = first_free };
		first_free = handle;
	}
	return plan;
}

cufftResult plan_create(cufftHandle *handle)
{
	struct plan *plan = NULL;
	cufftResult result;

	if (!handle)
		return CUFFT_INVALID_VALUE;
	result = remote_create(&fft_create_call, &plan, sizeof(*plan), 0);
	if (result)
		return result;
	*handle = enter(plan);
	if (!*handle)
		remote_destroy(&fft_destroy_call, &plan->remote);
	return *handle ? CUFFT_SUCCESS : CUFFT_ALLOC_FAILED;
}

cufftResult plan_destroy(cufftHandle handle)
{
	struct plan *plan = take(handle);

	return plan ? remote_destroy(&fft_destroy_call, &plan->remote) : CUFFT_INVALID_PLAN;
}

#define SET(handle, member, value) ({ \
	struct plan *plan_ = find(handle); \
	plan_ ? (plan_->member = (value), CUFFT_SUCCESS) : CUFFT_INVALID_PLAN; \
})

cufftResult plan_set_allocation(cufftHandle handle, int is_automatic)
{
	return SET(handle, brings_work_area, !is_automatic);
}

cufftResult plan_set_stream(cufftHandle handle, cudaStream_t stream)
{
	return SET(handle, stream, stream);
}

cufftResult plan_set_work_area(cufftHandle handle, void *work_area)
{
	return SET(handle, work_area, work_area);
}

cufftResult plan_work_size(cufftHandle handle, size_t *work_size)
{
	struct plan *plan = find(handle);

	return plan && plan->is_made ? PUT(work_size, plan->work_size) : CUFFT_INVALID_PLAN;
}

cufftResult plan_make(cufftHandle handle, struct shape shape, size_t *work_size)
{
	struct plan *plan = find(handle);
	cufftResult result;

	if (!plan || shape.fault)
		return plan ? shape.fault : CUFFT_INVALID_PLAN;
	result = ASK(fft_plan, plan->remote.id, &shape.fft,
		     plan->brings_work_area ? FFT_MAKE : FFT_MAKE_WITH_WORK_AREA, work_size);
	if (result)
		return result;
	plan->is_made = true;
	plan->shape = shape.fft;
	plan->work_size = *work_size;
	return CUFFT_SUCCESS;
}

cufftResult plan_new(cufftHandle *handle, struct shape shape)
{
	cufftResult result = plan_create(handle);
	size_t work_size;

	if (result)
		return result;
	result = plan_make(*handle, shape, &work_size);
	if (result)
		plan_destroy(*handle);
	return result;
}

cufftResult plan_measure(cufftHandle handle, struct shape shape, size_t *work_size)
{
	struct plan *plan = find(handle);

	if (!plan)
		return CUFFT_INVALID_PLAN;
	return shape.fault ?: ASK(fft_plan, plan->remote.id, &shape.fft, FFT_MEASURE, work_size);
}

cufftResult plan_estimate(struct shape shape, size_t *work_size)
{
	cufftHandle handle;
	cufftResult result = plan_create(&handle);

	if (result)
		return result;
	result = plan_measure(handle, shape, work_size);
	plan_destroy(handle);
	return result;
}

cufftResult plan_run(cufftHandle handle, cufftType type, void *in, void *out, int direction)
{
	struct proto_fft typed = with_type((struct shape){}, type).fft;
	const struct plan *plan = find(handle);
	const struct proto_fft *shape;

	if (!plan || !plan->is_made)
		return CUFFT_INVALID_PLAN;
	shape = &plan->shape;
	if (type != ANY_TYPE &&
	    (typed.in.type != shape->in.type || typed.out.type != shape->out.type))
		return CUFFT_INVALID_TYPE;
	return run_work(&(struct request){
		CALL(fft_execute, plan->remote.id, plan->stream, direction, in,
		     fft_span(shape, &shape->in), out, fft_span(shape, &shape->out),
		     plan->work_size ? plan->work_area : NULL, plan->work_size),
	}, (uintptr_t)plan->remote.id);
}
