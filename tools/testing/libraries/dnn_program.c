// SPDX-License-Identifier: GPL-2.0
/* Runs a program. Each tensor is gathered into packed floats, which is what oneDNN is given. */
#include <dnnl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "dnn.h"
#include "lib/util.h"
#include "sim/routine.h"

struct run {
	struct sim_device *device;
	const struct program *program;
	const struct step *step;
	float *data[MAX_TENSORS];
	CUresult fault;
	dnnl_engine_t engine;
	dnnl_exec_arg_t args[NR_PLACES];
	int nr_args;
};

int64_t elements_of(const struct cudnnTensorStruct *tensor)
{
	int64_t count = 1;

	for (int i = 0; i < tensor->rank; i++)
		count *= tensor->dims[i];
	return count;
}

static const struct cudnnTensorStruct *tensor_at(const struct program *program,
						 const struct step *step, enum place place)
{
	return step->at[place] ? &program->tensors[step->at[place] - 1] : NULL;
}

#define TENSOR(place) tensor_at(run->program, run->step, place)

static int64_t offset_of(const struct cudnnTensorStruct *tensor, int64_t index)
{
	int64_t offset = 0;

	for (int i = tensor->rank - 1; i >= 0; index /= tensor->dims[i--])
		offset += index % tensor->dims[i] * tensor->strides[i];
	return offset;
}

static void *reach(struct run *run, const struct cudnnTensorStruct *tensor, bool write)
{
	int64_t span = offset_of(tensor, elements_of(tensor) - 1) + 1;
	void *found = run->device->reach(run->device, tensor->address,
					 span * (tensor->type == CUDNN_DATA_FLOAT ? 4 : 2), write);

	if (!found)
		run->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
	return found;
}

/* The two 16-bit types, by the bits of their fractions. */
static int fraction_bits(cudnnDataType_t type)
{
	return type == CUDNN_DATA_HALF ? 10 : 7;
}

static float load(cudnnDataType_t type, const void *memory, int64_t at)
{
	int bits = fraction_bits(type), top = (1 << (15 - bits)) - 1, word, exponent;
	float number;

	if (type == CUDNN_DATA_FLOAT)
		return ((const float *)memory)[at];
	word = ((const uint16_t *)memory)[at];
	exponent = word >> bits & top;
	number = (float)(word & ((1 << bits) - 1));
	if (exponent == top)
		number = number ? NAN : INFINITY;
	else
		number = ldexpf(number + (float)(!!exponent << bits),
				(exponent ?: 1) - top / 2 - bits);
	return word >> 15 ? -number : number;
}

static void store(cudnnDataType_t type, void *memory, int64_t at, float number)
{
	int bits = fraction_bits(type), top = (1 << (15 - bits)) - 1;
	long word = (long)top << bits | !!isnan(number);

	if (type == CUDNN_DATA_FLOAT) {
		((float *)memory)[at] = number;
		return;
	}
	if (isfinite(number)) {
		int exponent = number ? MAX(ilogbf(number) + top / 2, 1) : 1;
		long fraction = lrintf(ldexpf(fabsf(number), top / 2 + bits - exponent));

		word = MIN(((exponent - 1L) << bits) + fraction, word);
	}
	((uint16_t *)memory)[at] = word | !!signbit(number) << 15;
}

static float *output(struct run *run, enum place place)
{
	float **data = &run->data[run->step->at[place] - 1];

	*data = *data ?: xcalloc(elements_of(TENSOR(place)), sizeof(float));
	return *data;
}

static float *input(struct run *run, enum place place)
{
	const struct cudnnTensorStruct *tensor = TENSOR(place);
	const void *memory = tensor->is_virtual ? NULL : reach(run, tensor, false);
	float *data = output(run, place);

	for (int64_t i = elements_of(tensor) - 1; memory && i >= 0; i--)
		data[i] = load(tensor->type, memory, offset_of(tensor, i));
	return data;
}

/* The tensor, if the step has it, becomes @alpha times @data plus @beta times itself. */
static void blend(struct run *run, enum place place, float *data, float alpha, float beta)
{
	const struct cudnnTensorStruct *tensor = TENSOR(place);
	bool is_stored = tensor && !tensor->is_virtual && !run->fault;
	void *memory = is_stored ? reach(run, tensor, true) : NULL;

	for (int64_t i = tensor ? elements_of(tensor) - 1 : -1; i >= 0; i--) {
		int64_t at = offset_of(tensor, i);

		if (tensor->is_virtual)
			data[i] *= alpha;
		else if (memory)
			store(tensor->type, memory, at,
			      alpha * data[i] + (beta ? beta * load(tensor->type, memory, at) : 0));
	}
}

static void finish(struct run *run, enum place place)
{
	blend(run, place, output(run, place), run->step->alpha, run->step->beta);
}

static void require(struct run *run, dnnl_status_t status)
{
	if (status && !run->fault) {
		say("the simulated cuDNN failed with oneDNN's status %d", status);
		run->fault = CUDA_ERROR_LAUNCH_FAILED;
	}
}

static dnnl_memory_desc_t packed(int rank, const int64_t *dims)
{
	dnnl_memory_desc_t layout = {};
	dnnl_dims_t all = {};

	memcpy(all, dims, rank * sizeof(*dims));
	dnnl_memory_desc_init_by_strides(&layout, rank, all, dnnl_f32, NULL);
	return layout;
}

#define LAYOUT(place)	packed(TENSOR(place)->rank, TENSOR(place)->dims)
#define SHAPE(...)	packed(ARRAY_SIZE(((int64_t[]){ __VA_ARGS__ })), (int64_t[]){ __VA_ARGS__ })

static void give(struct run *run, int role, dnnl_memory_desc_t layout, float *data)
{
	dnnl_exec_arg_t *arg = &run->args[run->nr_args++];

	*arg = (dnnl_exec_arg_t){ role };
	require(run, dnnl_memory_create(&arg->memory, &layout, run->engine, data));
}

/* A gradient's @operation has the @forward one as a hint. */
static void execute(struct run *run, const void *operation, const void *forward)
{
	dnnl_primitive_desc_t hint = NULL, choice = NULL;
	dnnl_primitive_t primitive = NULL;
	dnnl_stream_t stream = NULL;

	if (!run->fault && forward)
		require(run, dnnl_primitive_desc_create(&hint, forward, NULL, run->engine, NULL));
	if (!run->fault)
		require(run, dnnl_primitive_desc_create(&choice, operation, 0, run->engine, hint));
	if (!run->fault)
		require(run, dnnl_primitive_create(&primitive, choice) ?:
			     dnnl_stream_create(&stream, run->engine, dnnl_stream_default_flags) ?:
			     dnnl_primitive_execute(primitive, stream, run->nr_args, run->args) ?:
			     dnnl_stream_wait(stream));
	dnnl_stream_destroy(stream);
	dnnl_primitive_destroy(primitive);
	dnnl_primitive_desc_destroy(choice);
	dnnl_primitive_desc_destroy(hint);
	while (run->nr_args)
		dnnl_memory_destroy(run->args[--run->nr_args].memory);
}

/* oneDNN's functions declare their arrays as longer than they read. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

static void convolve(struct run *run)
{
	int64_t groups = TENSOR(X)->dims[1] / TENSOR(W)->dims[1], dims[MAX_RANK + 1] = { groups };
	dnnl_memory_desc_t x = LAYOUT(X), y = LAYOUT(Y), w;
	const struct window *window = &run->step->window;
	dnnl_convolution_desc_t forward, back;
	dnnl_dims_t gaps = {};

	memcpy(dims + 1, TENSOR(W)->dims, sizeof(TENSOR(W)->dims));
	dims[1] /= groups;
	w = packed(TENSOR(W)->rank + 1, dims);
	for (int i = 0; i < window->rank; i++)
		gaps[i] = window->dilations[i] - 1;
#define GEOMETRY window->strides, gaps, window->before, window->after
	require(run, dnnl_dilated_convolution_forward_desc_init(&forward, dnnl_forward,
								dnnl_convolution_direct, &x, &w,
								NULL, &y, GEOMETRY));
	if (run->step->kind == CONVOLVE) {
		give(run, DNNL_ARG_SRC, x, input(run, X));
		give(run, DNNL_ARG_WEIGHTS, w, input(run, W));
		give(run, DNNL_ARG_DST, y, output(run, Y));
		execute(run, &forward, NULL);
		finish(run, Y);
		return;
	}
	give(run, DNNL_ARG_DIFF_DST, y, input(run, Y));
	if (run->step->kind == CONVOLVE_FOR_DATA) {
		require(run, dnnl_dilated_convolution_backward_data_desc_init(&back,
									      forward.alg_kind, &x,
									      &w, &y, GEOMETRY));
		give(run, DNNL_ARG_WEIGHTS, w, input(run, W));
		give(run, DNNL_ARG_DIFF_SRC, x, output(run, X));
	} else {
		require(run, dnnl_dilated_convolution_backward_weights_desc_init(&back,
										 forward.alg_kind,
										 &x, &w, NULL, &y,
										 GEOMETRY));
		give(run, DNNL_ARG_SRC, x, input(run, X));
		give(run, DNNL_ARG_DIFF_WEIGHTS, w, output(run, W));
	}
	execute(run, &back, &forward);
	finish(run, run->step->kind == CONVOLVE_FOR_DATA ? X : W);
}

/* cuDNN keeps an unbiased running variance, and saves the inverse of the deviation. */
static void keep_statistics(struct run *run, float *mean, float *variance, int64_t count)
{
	float momentum = run->step->momentum, bias = count > 1 ? count / (count - 1.0f) : 1;

	blend(run, MEAN, mean, momentum, 1 - momentum);
	blend(run, VARIANCE, variance, momentum * bias, 1 - momentum);
	for (int64_t i = 0; i < elements_of(TENSOR(W)); i++)
		variance[i] = 1 / sqrtf(variance[i] + run->step->epsilon);
	blend(run, SAVED_MEAN, mean, 1, 0);
	blend(run, SAVED_SCALE, variance, 1, 0);
}

static void normalise(struct run *run)
{
	int64_t channels = elements_of(TENSOR(W)), each = elements_of(TENSOR(X)) / channels;
	int64_t batch = TENSOR(X)->dims[0];
	dnnl_memory_desc_t x = SHAPE(batch, channels, 1, each / batch), w = SHAPE(channels);
	float *mean = xcalloc(2 * channels, sizeof(float)), *variance = mean + channels;
	bool infers = run->step->kind == NORMALISE, is_back = run->step->kind == NORMALISE_BACK;
	unsigned int flags = dnnl_use_scale | dnnl_use_shift | (infers ? dnnl_use_global_stats : 0);
	dnnl_batch_normalization_desc_t forward, back;
	float epsilon = run->step->epsilon;

	require(run, dnnl_batch_normalization_forward_desc_init(&forward, dnnl_forward, &x, epsilon,
								flags));
	give(run, DNNL_ARG_SRC, x, input(run, X));
	give(run, DNNL_ARG_SCALE, w, input(run, W));
	give(run, DNNL_ARG_MEAN, w, infers || is_back ? input(run, MEAN) : mean);
	give(run, DNNL_ARG_VARIANCE, w, infers ? input(run, VARIANCE) : variance);
	if (is_back) {
		const float *scale = input(run, SAVED_SCALE);

		for (int64_t i = 0; i < channels; i++)
			variance[i] = 1 / (scale[i] * scale[i]) - epsilon;
		require(run, dnnl_batch_normalization_backward_desc_init(&back, dnnl_backward, &x,
									 &x, epsilon, flags));
		/* oneDNN asks for the shift, on which no gradient depends. */
		give(run, DNNL_ARG_SHIFT, w, mean);
		give(run, DNNL_ARG_DIFF_DST, x, input(run, Y));
		give(run, DNNL_ARG_DIFF_SRC, x, output(run, DX));
		give(run, DNNL_ARG_DIFF_SCALE, w, output(run, DW));
		give(run, DNNL_ARG_DIFF_SHIFT, w, output(run, B));
		execute(run, &back, &forward);
		finish(run, DX);
		finish(run, DW);
		finish(run, B);
	} else {
		give(run, DNNL_ARG_SHIFT, w, input(run, B));
		give(run, DNNL_ARG_DST, x, output(run, Y));
		execute(run, &forward, NULL);
		finish(run, Y);
	}
	if (run->step->kind == NORMALISE_AND_LEARN)
		keep_statistics(run, mean, variance, each);
	free(mean);
}

static float *scaled(struct run *run, enum place place, float factor)
{
	float *data = input(run, place);

	for (int64_t i = elements_of(TENSOR(place)) - 1; i >= 0; i--)
		data[i] = factor ? factor * data[i] : 0;
	return data;
}

static void apply(struct run *run)
{
	dnnl_memory_desc_t x = LAYOUT(X), y = LAYOUT(Y), b;
	const struct step *step = run->step;
	const struct window *window = &step->window;
	union {
		dnnl_pooling_desc_t pooling;
		dnnl_softmax_desc_t softmax;
		dnnl_eltwise_desc_t eltwise;
		dnnl_binary_desc_t binary;
	} how;

	if (step->kind == POOL) {
		require(run, dnnl_pooling_forward_desc_init(&how.pooling, dnnl_forward_inference,
							    step->algorithm, &x, &y,
							    window->strides, window->size,
							    window->before, window->after));
	} else if (step->kind == SOFTMAX) {
		x = SHAPE(x.dims[0], window->size[0],
			  elements_of(TENSOR(X)) / x.dims[0] / window->size[0]);
		y = x;
		require(run, dnnl_softmax_forward_desc_init(&how.softmax, dnnl_forward, &x, 1));
	} else if (step->kind == ACTIVATE) {
		require(run, dnnl_eltwise_forward_desc_init(&how.eltwise, dnnl_forward,
							    step->algorithm, &x, 0, 0));
	} else {
		b = LAYOUT(B);
		require(run, dnnl_binary_desc_init(&how.binary, step->algorithm, &x, &b, &y));
		give(run, DNNL_ARG_SRC_1, b, scaled(run, B, step->b_scale));
	}
	give(run, DNNL_ARG_SRC, x, input(run, X));
	give(run, DNNL_ARG_DST, y, output(run, Y));
	execute(run, &how, NULL);
	finish(run, Y);
}

static CUresult run_program(struct sim_device *device, const void *program)
{
	struct run run = { device, program };

	/* A worker's sandbox limits its threads. */
	omp_set_num_threads(1);
	require(&run, dnnl_engine_create(&run.engine, dnnl_cpu, 0));
	for (unsigned int i = 0; !run.fault && i < run.program->nr_steps; i++) {
		run.step = &run.program->steps[i];
		if (run.step->kind <= CONVOLVE_FOR_FILTER)
			convolve(&run);
		else if (run.step->kind <= NORMALISE_BACK)
			normalise(&run);
		else
			apply(&run);
	}
	for (int i = 0; i < MAX_TENSORS; i++)
		free(run.data[i]);
	dnnl_engine_destroy(run.engine);
	return run.fault;
}

static bool window_fits(const struct window *window, const struct cudnnTensorStruct *x,
			const int64_t *size, const struct cudnnTensorStruct *y)
{
	if (x->rank != window->rank + 2 || y->rank != x->rank || x->dims[0] != y->dims[0])
		return false;
	for (int i = 0; i < window->rank; i++) {
		int64_t room = x->dims[i + 2] + window->before[i] + window->after[i] -
			       (size[i] - 1) * window->dilations[i] - 1;

		if (room < 0 || window->strides[i] < 1 ||
		    room / window->strides[i] + 1 != y->dims[i + 2])
			return false;
	}
	return true;
}

static bool step_fits(const struct program *program, const struct step *step)
{
	const struct cudnnTensorStruct *x = tensor_at(program, step, X);
	const struct cudnnTensorStruct *w = tensor_at(program, step, W);
	const struct cudnnTensorStruct *y = tensor_at(program, step, Y);

	if (!x || !y || (!w && step->kind <= NORMALISE_BACK))
		return false;
	if (step->kind <= CONVOLVE_FOR_FILTER)
		return w->rank == x->rank && window_fits(&step->window, x, w->dims + 2, y) &&
		       y->dims[1] == w->dims[0] && !(x->dims[1] % w->dims[1]) &&
		       !(w->dims[0] % (x->dims[1] / w->dims[1]));
	if (step->kind == POOL)
		return window_fits(&step->window, x, step->window.size, y) &&
		       x->dims[1] == y->dims[1];
	if (step->kind <= NORMALISE_BACK && (w->dims[1] != x->dims[1] || !step->at[B]))
		return false;
	return !memcmp(x->dims, y->dims, sizeof(x->dims)) && (step->kind != COMBINE || step->at[B]);
}

cudnnStatus_t program_check(const struct program *program)
{
	for (unsigned int i = 0; i < program->nr_tensors; i++) {
		cudnnDataType_t type = program->tensors[i].type;

		if (!program->tensors[i].rank)
			return CUDNN_STATUS_BAD_PARAM;
		if (type != CUDNN_DATA_FLOAT && type != CUDNN_DATA_HALF &&
		    type != CUDNN_DATA_BFLOAT16)
			return CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE;
	}
	for (unsigned int i = 0; i < program->nr_steps; i++) {
		if (!step_fits(program, &program->steps[i]))
			return CUDNN_STATUS_BAD_PARAM;
	}
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t program_launch(cudnnHandle_t handle, const struct program *program)
{
	cudnnStatus_t status = program_check(program);

	if (!status && mig_sim_launch(handle->stream, run_program, program, sizeof(*program)))
		return CUDNN_STATUS_EXECUTION_FAILED;
	return status;
}
