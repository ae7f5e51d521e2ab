// SPDX-License-Identifier: GPL-2.0
/* Handles, the older descriptors as far as a worker uses them, and the routines that take those. */
#include <dnnl_types.h>
#include <stdlib.h>

#include "dnn.h"
#include "lib/util.h"

struct cudnnFilterStruct {
	struct cudnnTensorStruct tensor;
};

struct cudnnConvolutionStruct {
	struct window window;
	int groups;
};

struct cudnnPoolingStruct {
	struct window window;
	cudnnPoolingMode_t mode;
};

struct cudnnActivationStruct {
	cudnnActivationMode_t mode;
};

#define OBJECT(Name, T) \
	cudnnStatus_t cudnnCreate##Name(T *made) \
	{ \
		*made = xcalloc(1, sizeof(**made)); \
		return CUDNN_STATUS_SUCCESS; \
	} \
	cudnnStatus_t cudnnDestroy##Name(T made) \
	{ \
		free(made); \
		return CUDNN_STATUS_SUCCESS; \
	}
OBJECT(, cudnnHandle_t)
OBJECT(TensorDescriptor, cudnnTensorDescriptor_t)
OBJECT(FilterDescriptor, cudnnFilterDescriptor_t)
OBJECT(ConvolutionDescriptor, cudnnConvolutionDescriptor_t)
OBJECT(PoolingDescriptor, cudnnPoolingDescriptor_t)
OBJECT(ActivationDescriptor, cudnnActivationDescriptor_t)

#define SUCCEED(...)	((__VA_ARGS__), CUDNN_STATUS_SUCCESS)

size_t cudnnGetVersion(void)
{
	return CUDNN_VERSION;
}

size_t cudnnGetCudartVersion(void)
{
	return CUDA_VERSION;
}

size_t cudnnGetMaxDeviceVersion(void)
{
	return CUDNN_MAX_DEVICE_VERSION;
}

/* It is all one file, so its parts agree. */
cudnnStatus_t cudnnOpsVersionCheck(void)
{
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
	return SUCCEED(handle->stream = stream);
}

static cudnnStatus_t widen(int64_t *to, const int *from, int rank)
{
	for (int i = 0; rank <= MAX_RANK && i < rank; i++)
		to[i] = from[i];
	return rank <= MAX_RANK ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

static cudnnStatus_t set_dims(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
			      const int *dims)
{
	for (int i = 0; i < rank; i++) {
		if (dims[i] < 1)
			return CUDNN_STATUS_BAD_PARAM;
	}
	return widen(tensor->dims, dims, rank) ?: SUCCEED(tensor->type = type, tensor->rank = rank);
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type,
					 int rank, const int *dims, const int *strides)
{
	return set_dims(tensor, type, rank, dims) ?: widen(tensor->strides, strides, rank);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
					 cudnnTensorFormat_t format, int rank, const int *dims)
{
	cudnnStatus_t status = set_dims(&filter->tensor, type, rank, dims);
	int64_t step = format == CUDNN_TENSOR_NHWC ? dims[1] : 1;

	for (int i = rank - 1; !status && i >= 0; i--) {
		bool is_innermost = i == 1 && format == CUDNN_TENSOR_NHWC;

		filter->tensor.strides[i] = is_innermost ? 1 : step;
		step *= is_innermost ? 1 : dims[i];
	}
	return status;
}

static cudnnStatus_t set_window(struct window *window, int rank, const int *pads,
				const int *strides, const int *dilations)
{
	window->rank = rank;
	return widen(window->before, pads, rank) ?: widen(window->after, pads, rank) ?:
	       widen(window->strides, strides, rank) ?: widen(window->dilations, dilations, rank);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int rank,
					      const int *pads, const int *strides,
					      const int *dilations, cudnnConvolutionMode_t mode,
					      cudnnDataType_t type)
{
	return mode != CUDNN_CROSS_CORRELATION ? CUDNN_STATUS_NOT_SUPPORTED :
	       set_window(&convolution->window, rank, pads, strides, dilations);
}

/* Every kind of math is done in float32. */
cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution,
					  cudnnMathType_t math)
{
	return math <= CUDNN_FMA_MATH ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups)
{
	return SUCCEED(convolution->groups = groups);
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t pooling, cudnnPoolingMode_t mode,
					  cudnnNanPropagation_t nan, int rank, const int *size,
					  const int *pads, const int *strides)
{
	pooling->mode = mode;
	return widen(pooling->window.size, size, rank) ?:
	       set_window(&pooling->window, rank, pads, strides, (int[]){ 1, 1, 1, 1, 1 });
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t activation,
					   cudnnActivationMode_t mode, cudnnNanPropagation_t nan,
					   double coefficient)
{
	return SUCCEED(activation->mode = mode);
}

struct operand {
	const struct cudnnTensorStruct *tensor;
	const void *memory;
};

/* The rest are the step's struct operands, by their places. */
#define LAUNCH(step, ...) \
	launch(handle, alpha, beta, step, (struct operand[NR_PLACES]) { __VA_ARGS__ })

static cudnnStatus_t launch(cudnnHandle_t handle, const float *alpha, const float *beta,
			    struct step step, const struct operand *operands)
{
	struct program program = { .nr_steps = 1 };

	step.alpha = *alpha;
	step.beta = *beta;
	for (int i = 0; i < NR_PLACES; i++) {
		if (!operands[i].tensor || !operands[i].memory)
			continue;
		program.tensors[program.nr_tensors] = *operands[i].tensor;
		program.tensors[program.nr_tensors].address = (uintptr_t)operands[i].memory;
		step.at[i] = ++program.nr_tensors;
	}
	program.steps[0] = step;
	return program_launch(handle, &program);
}

#define CONVOLUTION(kind, algorithms) \
	(!how || !x_desc || !w_desc || x_desc->dims[1] != w_desc->tensor.dims[1] * how->groups ? \
		 CUDNN_STATUS_BAD_PARAM : \
	 algorithm >= (algorithms) ? CUDNN_STATUS_NOT_SUPPORTED : \
	 LAUNCH(((struct step){ kind, .window = how->window }), { x_desc, x }, \
		{ &w_desc->tensor, w }, { y_desc, y }))

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
				      cudnnTensorDescriptor_t x_desc, const void *x,
				      cudnnFilterDescriptor_t w_desc, const void *w,
				      cudnnConvolutionDescriptor_t how,
				      cudnnConvolutionFwdAlgo_t algorithm, void *work, size_t size,
				      const void *beta, cudnnTensorDescriptor_t y_desc, void *y)
{
	return CONVOLUTION(CONVOLVE, CUDNN_CONVOLUTION_FWD_ALGO_COUNT);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
					   cudnnFilterDescriptor_t w_desc, const void *w,
					   cudnnTensorDescriptor_t y_desc, const void *y,
					   cudnnConvolutionDescriptor_t how,
					   cudnnConvolutionBwdDataAlgo_t algorithm, void *work,
					   size_t size, const void *beta,
					   cudnnTensorDescriptor_t x_desc, void *x)
{
	return CONVOLUTION(CONVOLVE_FOR_DATA, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
					     cudnnTensorDescriptor_t x_desc, const void *x,
					     cudnnTensorDescriptor_t y_desc, const void *y,
					     cudnnConvolutionDescriptor_t how,
					     cudnnConvolutionBwdFilterAlgo_t algorithm, void *work,
					     size_t size, const void *beta,
					     cudnnFilterDescriptor_t w_desc, void *w)
{
	return CONVOLUTION(CONVOLVE_FOR_FILTER, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT);
}

/* The sum has C in it once, so one less of it is blended in. */
cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void *a_scale,
			     cudnnTensorDescriptor_t a_desc, const void *a, const void *c_scale,
			     cudnnTensorDescriptor_t c_desc, void *c)
{
	const float *alpha = &(float){ 1 }, *beta = &(float){ *(const float *)c_scale - 1 };
	struct step step = { COMBINE, .algorithm = dnnl_binary_add };

	if (!*(const float *)c_scale)
		return CUDNN_STATUS_NOT_SUPPORTED;
	step.b_scale = *(const float *)a_scale;
	return LAUNCH(step, [X] = { c_desc, c }, [Y] = { c_desc, c }, [B] = { a_desc, a });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t how,
				  const void *alpha, cudnnTensorDescriptor_t x_desc, const void *x,
				  const void *beta, cudnnTensorDescriptor_t y_desc, void *y)
{
	static const int algorithms[] = {
		dnnl_pooling_max, dnnl_pooling_avg_include_padding,
		dnnl_pooling_avg_exclude_padding, dnnl_pooling_max,
	};

	if (!how || how->mode >= ARRAY_SIZE(algorithms))
		return CUDNN_STATUS_BAD_PARAM;
	return LAUNCH(((struct step){ POOL, .algorithm = algorithms[how->mode],
				      .window = how->window }),
		      [X] = { x_desc, x }, [Y] = { y_desc, y });
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t how,
				     const void *alpha, cudnnTensorDescriptor_t x_desc,
				     const void *x, const void *beta,
				     cudnnTensorDescriptor_t y_desc, void *y)
{
	static const int algorithms[] = {
		dnnl_eltwise_logistic, dnnl_eltwise_relu, dnnl_eltwise_tanh,
	};

	if (!how || how->mode >= ARRAY_SIZE(algorithms))
		return how ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_BAD_PARAM;
	return LAUNCH(((struct step){ ACTIVATE, .algorithm = algorithms[how->mode] }),
		      [X] = { x_desc, x }, [Y] = { y_desc, y });
}

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
				  cudnnSoftmaxMode_t mode, const void *alpha,
				  cudnnTensorDescriptor_t x_desc, const void *x, const void *beta,
				  cudnnTensorDescriptor_t y_desc, void *y)
{
	struct step step = { SOFTMAX };

	if (!x_desc || x_desc->rank < 2)
		return CUDNN_STATUS_BAD_PARAM;
	if (algorithm > CUDNN_SOFTMAX_ACCURATE)
		return CUDNN_STATUS_NOT_SUPPORTED;
	step.window.size[0] = mode ? x_desc->dims[1] : elements_of(x_desc) / x_desc->dims[0];
	return LAUNCH(step, [X] = { x_desc, x }, [Y] = { y_desc, y });
}

#define NORMALISATION(kind, factor, ...) \
	(mode > CUDNN_BATCHNORM_SPATIAL_PERSISTENT || epsilon < 0 ? CUDNN_STATUS_BAD_PARAM : \
	 LAUNCH(((struct step){ kind, .epsilon = epsilon, .momentum = factor }), { x_desc, x }, \
		{ each, scale }, { y_desc, y }, { each, bias }, { each, mean }, __VA_ARGS__))

cudnnStatus_t cudnnBatchNormalizationForwardInference(cudnnHandle_t handle,
						      cudnnBatchNormMode_t mode, const void *alpha,
						      const void *beta,
						      cudnnTensorDescriptor_t x_desc, const void *x,
						      cudnnTensorDescriptor_t y_desc, void *y,
						      cudnnTensorDescriptor_t each,
						      const void *scale, const void *bias,
						      const void *mean, const void *variance,
						      double epsilon)
{
	return mean && variance ? NORMALISATION(NORMALISE, 0, { each, variance }) :
				  CUDNN_STATUS_BAD_PARAM;
}

#define TRAINING_PARAMETERS \
	cudnnTensorDescriptor_t y_desc, void *y, cudnnTensorDescriptor_t each, const void *scale, \
	const void *bias, double momentum, void *mean, void *variance, double epsilon, \
	void *saved_mean, void *saved_scale
#define TRAIN NORMALISATION(NORMALISE_AND_LEARN, momentum, { each, variance }, \
			    { each, saved_mean }, { each, saved_scale })
#define EXTRAS \
	cudnnActivationDescriptor_t activation, void *work, size_t work_size, void *reserve, \
	size_t reserve_size

cudnnStatus_t cudnnBatchNormalizationForwardTraining(cudnnHandle_t handle,
						     cudnnBatchNormMode_t mode, const void *alpha,
						     const void *beta,
						     cudnnTensorDescriptor_t x_desc, const void *x,
						     TRAINING_PARAMETERS)
{
	return TRAIN;
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(cudnnHandle_t handle,
						       cudnnBatchNormMode_t mode,
						       cudnnBatchNormOps_t fused, const void *alpha,
						       const void *beta,
						       cudnnTensorDescriptor_t x_desc,
						       const void *x,
						       cudnnTensorDescriptor_t z_desc,
						       const void *z, TRAINING_PARAMETERS, EXTRAS)
{
	return fused ? CUDNN_STATUS_NOT_SUPPORTED : TRAIN;
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
						cudnnBatchNormOps_t fused, const void *alpha,
						const void *beta, const void *scale_alpha,
						const void *scale_beta,
						cudnnTensorDescriptor_t x_desc, const void *x,
						cudnnTensorDescriptor_t out_desc, const void *out,
						cudnnTensorDescriptor_t y_desc, const void *y,
						cudnnTensorDescriptor_t dz_desc, void *dz,
						cudnnTensorDescriptor_t dx_desc, void *dx,
						cudnnTensorDescriptor_t each, const void *scale,
						const void *old_bias, void *dw, void *bias,
						double epsilon, const void *mean,
						const void *saved_scale, EXTRAS)
{
	if (!dx_desc || !dx || !dw || !x_desc || elements_of(dx_desc) != elements_of(x_desc))
		return CUDNN_STATUS_BAD_PARAM;
	if (fused || !mean || !saved_scale ||
	    *(const float *)alpha != *(const float *)scale_alpha ||
	    *(const float *)beta != *(const float *)scale_beta)
		return CUDNN_STATUS_NOT_SUPPORTED;
	return NORMALISATION(NORMALISE_BACK, 0, [SAVED_SCALE] = { each, saved_scale },
			     { dx_desc, dx }, { each, dw });
}

#define T cudnnTensorDescriptor_t
#define NEEDS_NO_ROOM(Name, ...) \
	cudnnStatus_t cudnnGetBatchNormalization##Name##Size(cudnnHandle_t handle, \
		cudnnBatchNormMode_t mode, cudnnBatchNormOps_t fused, __VA_ARGS__, size_t *size) \
	{ \
		return SUCCEED(*size = 0); \
	}
NEEDS_NO_ROOM(ForwardTrainingExWorkspace, T x, T z, T y, T each, cudnnActivationDescriptor_t how)
NEEDS_NO_ROOM(BackwardExWorkspace, T x, T y, T dy, T dz, T dx, T each,
	      cudnnActivationDescriptor_t how)
NEEDS_NO_ROOM(TrainingExReserveSpace, cudnnActivationDescriptor_t how, T x)
