// SPDX-License-Identifier: MIT
#include "lib/util.h"
#include "span.h"

/* A boolean of the backend's is one bit. */
static const uint16_t type_bits[] = {
	[CUDNN_DATA_FLOAT] = 32, [CUDNN_DATA_DOUBLE] = 64, [CUDNN_DATA_HALF] = 16,
	[CUDNN_DATA_INT8] = 8, [CUDNN_DATA_INT32] = 32, [CUDNN_DATA_UINT8] = 8,
	[CUDNN_DATA_BFLOAT16] = 16, [CUDNN_DATA_INT64] = 64, [CUDNN_DATA_BOOLEAN] = 1,
	[CUDNN_DATA_FP8_E4M3] = 8, [CUDNN_DATA_FP8_E5M2] = 8, [CUDNN_DATA_FAST_FLOAT_FOR_FP8] = 32,
	[CUDNN_DATA_FP8_E8M0] = 8, [CUDNN_DATA_FP4_E2M1] = 4, [CUDNN_DATA_INT4] = 4,
	[CUDNN_DATA_UINT4] = 4, [CUDNN_DATA_UINT32] = 32, [CUDNN_DATA_COMPLEX_FP32] = 64,
	[CUDNN_DATA_COMPLEX_FP64] = 128, [CUDNN_DATA_BYTE_BOOLEAN] = 8, [CUDNN_DATA_FP8_E5M3] = 8,
};

static uint64_t times(uint64_t a, uint64_t b)
{
	return a == UINT64_MAX || __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

static uint64_t plus(uint64_t a, uint64_t b)
{
	return __builtin_add_overflow(a, b, &a) ? UINT64_MAX : a;
}

uint64_t elements_size(cudnnDataType_t type, uint64_t count)
{
	uint64_t bits = type < ARRAY_SIZE(type_bits) ? type_bits[type] : 0;
	uint64_t all = plus(times(count, bits), 7);

	return !bits || all == UINT64_MAX ? UINT64_MAX : all / 8;
}

uint64_t elements_spanned(int64_t rank, const int64_t *dims, const int64_t *strides)
{
	uint64_t count = 1;

	for (int64_t i = 0; i < rank; i++) {
		if (dims[i] <= 0 || (strides && strides[i] < 0))
			return UINT64_MAX;
		count = strides ? plus(count, times(dims[i] - 1, strides[i])) :
				  times(count, dims[i]);
	}
	return count;
}

static uint64_t span(cudnnDataType_t type, int rank, const int *dims, const int *strides)
{
	int64_t wide_dims[CUDNN_DIM_MAX], wide_strides[CUDNN_DIM_MAX];

	if (rank <= 0 || rank > CUDNN_DIM_MAX)
		return rank ? UINT64_MAX : 0;
	for (int i = 0; i < rank; i++) {
		wide_dims[i] = dims[i];
		wide_strides[i] = strides ? strides[i] : 0;
	}
	return elements_size(type,
			     elements_spanned(rank, wide_dims, strides ? wide_strides : NULL));
}

uint64_t tensor(const struct cudnnTensorStruct *tensor)
{
	return tensor ? span(tensor->type, tensor->rank, tensor->dims, tensor->strides) : 0;
}

uint64_t filter(const struct cudnnFilterStruct *filter)
{
	return filter ? span(filter->type, filter->rank, filter->dims, NULL) : 0;
}

uint64_t sequences(const struct cudnnRNNDataStruct *data)
{
	if (!data || !data->batch)
		return 0;
	if (data->layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED)
		return elements_size(data->type, times(data->steps, data->width));
	return span(data->type, 3, (int[]){ data->longest, data->batch, data->width }, NULL);
}

/* Two coordinates for each place in each image. */
uint64_t grid_size(const struct cudnnSpatialTransformerStruct *transformer)
{
	struct cudnnSpatialTransformerStruct grid;

	if (!transformer)
		return 0;
	grid = *transformer;
	grid.dims[1] = 2;
	return span(grid.type, grid.rank, grid.dims, NULL);
}

uint64_t theta_size(const struct cudnnSpatialTransformerStruct *transformer)
{
	if (!transformer || !transformer->rank)
		return 0;
	return span(transformer->type, 3, (int[]){ transformer->dims[0], 2, 3 }, NULL);
}

uint64_t costs_size(const struct cudnnTensorStruct *probabilities)
{
	return times(ctc_batch(probabilities), element(probabilities));
}

uint64_t element(const struct cudnnTensorStruct *tensor)
{
	return tensor ? elements_size(tensor->type, 1) : 0;
}

uint64_t scale(const struct cudnnTensorStruct *tensor)
{
	return tensor && tensor->type == CUDNN_DATA_DOUBLE ? sizeof(double) : sizeof(float);
}

static uint64_t value_size(cudnnBackendAttributeType_t type)
{
	switch (type) {
	case CUDNN_TYPE_BOOLEAN:
	case CUDNN_TYPE_CHAR:
		return 1;
	case CUDNN_TYPE_HANDLE:
	case CUDNN_TYPE_INT64:
	case CUDNN_TYPE_DOUBLE:
	case CUDNN_TYPE_VOID_PTR:
	case CUDNN_TYPE_BACKEND_DESCRIPTOR:
		return 8;
	case CUDNN_TYPE_FRACTION:
		return sizeof(cudnnFraction_t);
	default:
		/* The others are enums, float and int32_t. */
		return 4;
	}
}

uint64_t values_size(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
		     int64_t count)
{
	if (name == CUDNN_ATTR_TENSOR_CONSTANT_VALUE)
		return SCALAR_ROOM;
	return count < 0 ? UINT64_MAX : times(count, value_size(type));
}

uint64_t batch_of(const struct cudnnRNNDataStruct *data)
{
	return data ? (uint64_t)data->batch : 0;
}

uint64_t ctc_batch(const struct cudnnTensorStruct *probabilities)
{
	return probabilities ? (uint64_t)probabilities->dims[1] : 0;
}

uint64_t labels_in(const struct cudnnTensorStruct *probabilities, const int *lengths)
{
	uint64_t count = 0;

	for (int i = 0; probabilities && lengths && i < probabilities->dims[1]; i++)
		count = plus(count, lengths[i] < 0 ? UINT64_MAX : (uint64_t)lengths[i]);
	return count;
}
