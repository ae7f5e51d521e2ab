// SPDX-License-Identifier: MIT
/* Descriptors that have dimensions. They stay here, and the library judges them in a routine. */
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "hooks.h"

cudnnStatus_t descriptor_copy(void *place, const void *model, size_t size)
{
	void *copy = place ? malloc(size) : NULL;

	if (!copy)
		return place ? NO_MEMORY : CUDNN_STATUS_BAD_PARAM;
	memcpy(copy, model, size);
	memcpy(place, &copy, sizeof(copy));
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t take(int to[CUDNN_DIM_MAX], const int *from, int rank, int least)
{
	if (rank > CUDNN_DIM_MAX)
		return CUDNN_STATUS_NOT_SUPPORTED;
	if (rank <= 0 || !from)
		return CUDNN_STATUS_BAD_PARAM;
	for (int i = 0; i < rank; i++) {
		if (from[i] < least)
			return CUDNN_STATUS_BAD_PARAM;
		to[i] = from[i];
	}
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t give(int *to, const int *from, int wanted, int rank)
{
	if (!to || wanted < 0)
		return CUDNN_STATUS_BAD_PARAM;
	memcpy(to, from, MIN(wanted, rank) * sizeof(*to));
	return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t give_4(const int *from, int *first, int *second, int *third, int *fourth)
{
	return FETCH(from, PUT(first, from[0]), PUT(second, from[1]), PUT(third, from[2]),
		     PUT(fourth, from[3]));
}

static cudnnStatus_t check_layout(cudnnDataType_t type, cudnnTensorFormat_t format)
{
	if (type == CUDNN_DATA_INT8x4 || type == CUDNN_DATA_UINT8x4 || type == CUDNN_DATA_INT8x32 ||
	    format == CUDNN_TENSOR_NCHW_VECT_C)
		return library_unsupported("a vectorised tensor", "use the backend's tensors");
	if (elements_size(type, 1) == UINT64_MAX || format > CUDNN_TENSOR_NHWC)
		return CUDNN_STATUS_BAD_PARAM;
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t tensor_set(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
			 const int *dims, const int *strides)
{
	struct cudnnTensorStruct made = { type, rank };
	cudnnStatus_t status = check_layout(type, CUDNN_TENSOR_NCHW) ?:
			       take(made.dims, dims, rank, 1) ?:
			       take(made.strides, strides, rank, INT_MIN);

	for (int i = 0; !status && i < rank; i++) {
		if (strides[i] < 0)
			return library_unsupported("a negative stride", "reverse the tensor");
		if (!strides[i] && dims[i] > 1)
			return CUDNN_STATUS_BAD_PARAM;
	}
	return status ?: STORE(tensor, true, *tensor = made);
}

cudnnStatus_t tensor_set_packed(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
				cudnnDataType_t type, int rank, const int *dims)
{
	int strides[CUDNN_DIM_MAX];
	cudnnStatus_t status = check_layout(type, format) ?: take(strides, dims, rank, 1);
	int64_t step = 1;

	for (int i = rank - 1; !status && i >= 0; i--) {
		/* With the channels last, they come first here and the others move down. */
		int axis = format == CUDNN_TENSOR_NCHW || !i ? i : i == rank - 1 ? 1 : i + 1;

		if (step > INT_MAX)
			return CUDNN_STATUS_NOT_SUPPORTED;
		strides[axis] = (int)step;
		step *= dims[axis];
	}
	return status ?: tensor_set(tensor, type, rank, dims, strides);
}

cudnnStatus_t tensor_get(cudnnTensorDescriptor_t tensor, int wanted, cudnnDataType_t *type,
			 int *rank, int *dims, int *strides)
{
	return FETCH(tensor, PUT(type, tensor->type), PUT(rank, tensor->rank),
		     give(dims, tensor->dims, wanted, tensor->rank),
		     give(strides, tensor->strides, wanted, tensor->rank));
}

cudnnStatus_t tensor_get_4d(cudnnTensorDescriptor_t tensor, cudnnDataType_t *type, int *n, int *c,
			    int *h, int *w, int *n_stride, int *c_stride, int *h_stride,
			    int *w_stride)
{
	return FETCH(tensor, PUT(type, tensor->type), give_4(tensor->dims, n, c, h, w),
		     give_4(tensor->strides, n_stride, c_stride, h_stride, w_stride));
}

cudnnStatus_t tensor_derive(cudnnTensorDescriptor_t derived, cudnnTensorDescriptor_t x,
			    cudnnBatchNormMode_t mode)
{
	int dims[CUDNN_DIM_MAX];

	if (!x || x->rank < 4 || x->rank > 5 || mode > CUDNN_BATCHNORM_SPATIAL_PERSISTENT)
		return CUDNN_STATUS_BAD_PARAM;
	for (int i = 0; i < x->rank; i++)
		dims[i] = i == 1 || (i && mode == CUDNN_BATCHNORM_PER_ACTIVATION) ? x->dims[i] : 1;
	return tensor_set_packed(derived, CUDNN_TENSOR_NCHW,
				 x->type == CUDNN_DATA_DOUBLE ? x->type : CUDNN_DATA_FLOAT, x->rank,
				 dims);
}

cudnnStatus_t filter_set(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
			 cudnnTensorFormat_t format, int rank, const int *dims)
{
	struct cudnnFilterStruct made = { type, format, rank };

	return check_layout(type, format) ?: take(made.dims, dims, rank, 1) ?:
	       STORE(filter, true, *filter = made);
}

cudnnStatus_t filter_get(cudnnFilterDescriptor_t filter, int wanted, cudnnDataType_t *type,
			 cudnnTensorFormat_t *format, int *rank, int *dims)
{
	return FETCH(filter, PUT(type, filter->type), PUT(format, filter->format),
		     PUT(rank, filter->rank), give(dims, filter->dims, wanted, filter->rank));
}

cudnnStatus_t filter_get_4d(cudnnFilterDescriptor_t filter, cudnnDataType_t *type,
			    cudnnTensorFormat_t *format, int *k, int *c, int *h, int *w)
{
	return FETCH(filter, PUT(type, filter->type), PUT(format, filter->format),
		     give_4(filter->dims, k, c, h, w));
}

cudnnStatus_t convolution_set(cudnnConvolutionDescriptor_t convolution, int rank, const int *pads,
			      const int *strides, const int *dilations, cudnnConvolutionMode_t mode,
			      cudnnDataType_t type)
{
	struct cudnnConvolutionStruct made = { .rank = rank, .mode = mode, .type = type };

	if (!convolution || mode > CUDNN_CROSS_CORRELATION)
		return CUDNN_STATUS_BAD_PARAM;
	made.math = convolution->math;
	made.groups = convolution->groups;
	return take(made.pads, pads, rank, 0) ?: take(made.strides, strides, rank, 1) ?:
	       take(made.dilations, dilations, rank, 1) ?:
	       STORE(convolution, true, *convolution = made);
}

cudnnStatus_t convolution_get(cudnnConvolutionDescriptor_t from, int wanted, int *rank, int *pads,
			      int *strides, int *dilations, cudnnConvolutionMode_t *mode,
			      cudnnDataType_t *type)
{
	return FETCH(from, PUT(rank, from->rank), PUT(mode, from->mode), PUT(type, from->type)) ?:
	       give(pads, from->pads, wanted, from->rank) ?:
	       give(strides, from->strides, wanted, from->rank) ?:
	       give(dilations, from->dilations, wanted, from->rank);
}

/* How many places a window has along one axis. */
static cudnnStatus_t slide(int *places, int64_t length, int64_t pad, int64_t window, int stride)
{
	int64_t room = length + 2 * pad - window;

	if (room < 0 || room / stride >= INT_MAX)
		return CUDNN_STATUS_BAD_PARAM;
	*places = (int)(room / stride + 1);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t convolution_output(cudnnConvolutionDescriptor_t convolution,
				 cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, int rank,
				 int *dims)
{
	cudnnStatus_t status = CUDNN_STATUS_SUCCESS;

	if (!convolution || !x || !w || !dims || x->rank != rank || w->rank != rank ||
	    convolution->rank + 2 != rank ||
	    x->dims[1] != (int64_t)w->dims[1] * convolution->groups)
		return CUDNN_STATUS_BAD_PARAM;
	dims[0] = x->dims[0];
	dims[1] = w->dims[0];
	for (int i = 0; !status && i < convolution->rank; i++)
		status = slide(&dims[i + 2], x->dims[i + 2], convolution->pads[i],
			       (w->dims[i + 2] - 1LL) * convolution->dilations[i] + 1,
			       convolution->strides[i]);
	return status;
}

cudnnStatus_t convolution_output_2d(cudnnConvolutionDescriptor_t convolution,
				    cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t filter,
				    int *n, int *c, int *h, int *w)
{
	int dims[4];

	return convolution_output(convolution, x, filter, 4, dims) ?: give_4(dims, n, c, h, w);
}

cudnnStatus_t pooling_set(cudnnPoolingDescriptor_t pooling, cudnnPoolingMode_t mode,
			  cudnnNanPropagation_t nan, int rank, const int *window, const int *pads,
			  const int *strides)
{
	struct cudnnPoolingStruct made = { mode, nan, rank };

	return take(made.window, window, rank, 1) ?: take(made.pads, pads, rank, 0) ?:
	       take(made.strides, strides, rank, 1) ?:
	       STORE(pooling, mode <= CUDNN_POOLING_MAX_DETERMINISTIC && nan <= 1, *pooling = made);
}

cudnnStatus_t pooling_get(cudnnPoolingDescriptor_t from, int wanted, cudnnPoolingMode_t *mode,
			  cudnnNanPropagation_t *nan, int *rank, int *window, int *pads,
			  int *strides)
{
	return FETCH(from, PUT(mode, from->mode), PUT(nan, from->nan), PUT(rank, from->rank)) ?:
	       give(window, from->window, wanted, from->rank) ?:
	       give(pads, from->pads, wanted, from->rank) ?:
	       give(strides, from->strides, wanted, from->rank);
}

cudnnStatus_t pooling_output(cudnnPoolingDescriptor_t pooling, cudnnTensorDescriptor_t x, int rank,
			     int *dims)
{
	cudnnStatus_t status = CUDNN_STATUS_SUCCESS;

	if (!pooling || !x || !dims || x->rank != rank || pooling->rank + 2 != rank)
		return CUDNN_STATUS_BAD_PARAM;
	dims[0] = x->dims[0];
	dims[1] = x->dims[1];
	for (int i = 0; !status && i < pooling->rank; i++)
		status = slide(&dims[i + 2], x->dims[i + 2], pooling->pads[i], pooling->window[i],
			       pooling->strides[i]);
	return status;
}

cudnnStatus_t pooling_output_2d(cudnnPoolingDescriptor_t pooling, cudnnTensorDescriptor_t x,
				int *n, int *c, int *h, int *w)
{
	int dims[4];

	return pooling_output(pooling, x, 4, dims) ?: give_4(dims, n, c, h, w);
}

cudnnStatus_t transformer_set(cudnnSpatialTransformerDescriptor_t transformer,
			      cudnnSamplerType_t sampler, cudnnDataType_t type, int rank,
			      const int *dims)
{
	struct cudnnSpatialTransformerStruct made = { sampler, type, rank };

	return take(made.dims, dims, rank, 1) ?: STORE(transformer, true, *transformer = made);
}
