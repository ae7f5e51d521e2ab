// SPDX-License-Identifier: MIT
/* The descriptors of recurrent networks: the network, its dropout and its sequences. */
#include <string.h>

#include "hooks.h"

struct sequences {
	struct cudnnRNNDataStruct data;
	int *lengths;
};

cudnnStatus_t dropout_restore(cudnnDropoutDescriptor_t descriptor, cudnnHandle_t handle,
			      float dropout, void *states, size_t size, unsigned long long seed)
{
	return REPLACE(descriptor, handle && dropout >= 0 && dropout <= 1, (uintptr_t)states, size,
		       seed, dropout, true);
}

cudnnStatus_t dropout_set(cudnnDropoutDescriptor_t descriptor, cudnnHandle_t handle, float dropout,
			  void *states, size_t size, unsigned long long seed)
{
	cudnnStatus_t status = CUDNN_STATUS_SUCCESS;

	if (descriptor && handle && states)
		status = run_in_context(&(struct request){
			CALL(dropout_seed, handle->remote.id, handle->stream, dropout, states, size,
			     seed),
			.wait = true,
		});
	return status ?: dropout_restore(descriptor, handle, dropout, states, size, seed);
}

cudnnStatus_t rnn_set(cudnnRNNDescriptor_t rnn, cudnnRNNAlgo_t algo, cudnnRNNMode_t cell,
		      cudnnRNNBiasMode_t bias, cudnnDirectionMode_t direction,
		      cudnnRNNInputMode_t input, cudnnDataType_t type, cudnnDataType_t precision,
		      cudnnMathType_t math, int32_t input_size, int32_t hidden_size,
		      int32_t projection_size, int32_t layers, cudnnDropoutDescriptor_t dropout,
		      uint32_t flags)
{
	if (algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC)
		return library_unsupported("CUDNN_RNN_ALGO_PERSIST_DYNAMIC",
					   "choose another algorithm");
	return REPLACE(rnn, input_size > 0 && hidden_size > 0 && projection_size > 0 && layers > 0,
		       dropout ? *dropout : (struct cudnnDropoutStruct){}, 0, 0,
		       CUDNN_RNN_CLIP_NONE, algo, cell, bias, direction, input, type, precision,
		       math, input_size, hidden_size, projection_size, layers, flags);
}

cudnnStatus_t rnn_clip(cudnnRNNDescriptor_t rnn, cudnnRNNClipMode_t mode, double low, double high)
{
	if (!rnn || mode > CUDNN_RNN_CLIP_MINMAX || !(low <= high))
		return CUDNN_STATUS_BAD_PARAM;
	rnn->clip = mode;
	rnn->low_clip = low;
	rnn->high_clip = high;
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t sequences_create(cudnnRNNDataDescriptor_t *data)
{
	return descriptor_copy(data, &(struct sequences){}, sizeof(struct sequences));
}

const int *lengths_of(const struct cudnnRNNDataStruct *data)
{
	return data ? ((const struct sequences *)data)->lengths : NULL;
}

cudnnStatus_t sequences_destroy(cudnnRNNDataDescriptor_t data)
{
	free((void *)lengths_of(data));
	return DESTROY(data);
}

cudnnStatus_t sequences_set(cudnnRNNDataDescriptor_t data, cudnnDataType_t type,
			    cudnnRNNDataLayout_t layout, int longest, int batch, int width,
			    const int *lengths, void *fill)
{
	struct sequences made = { { 0, 0, type, layout, longest, batch, width, !!fill } };

	if (!data || !lengths || longest <= 0 || batch <= 0 || width <= 0 ||
	    elements_size(type, 1) > sizeof(made.data.fill))
		return CUDNN_STATUS_BAD_PARAM;
	for (int i = 0; i < batch; i++) {
		if (lengths[i] < 0 || lengths[i] > longest)
			return CUDNN_STATUS_BAD_PARAM;
		made.data.steps += lengths[i];
	}
	if (fill)
		memcpy(&made.data.fill, fill, elements_size(type, 1));
	if (descriptor_copy(&made.lengths, lengths, batch * sizeof(*lengths)))
		return NO_MEMORY;
	free((void *)lengths_of(data));
	*(struct sequences *)data = made;
	return CUDNN_STATUS_SUCCESS;
}
