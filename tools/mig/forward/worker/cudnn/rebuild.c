// SPDX-License-Identifier: MIT
/* Makes the library's descriptors from those that a command carries. */
#include "hooks.h"

static void destroy(struct task *task, void *made, void *destroyer)
{
	((cudnnStatus_t (*)(void *))destroyer)(made);
}

/* Gives NULL if @from is NULL, or if the task has failed. */
#define CREATE(Type, from) ({ \
	cudnn##Type##Descriptor_t made_ = NULL; \
	if (from) \
		TASK_STEP(task, cudnn.cudnnCreate##Type##Descriptor(&made_)); \
	if (made_) \
		task_end_with(task, destroy, made_, cudnn.cudnnDestroy##Type##Descriptor); \
	made_; \
})
#define SET(function, ...) ({ \
	if (made) \
		TASK_STEP(task, cudnn.function(made, __VA_ARGS__)); \
})

/* The library would read as many dimensions as it is told. */
static bool has_rank(struct task *task, int rank)
{
	return task_require(task, rank >= 0 && rank <= CUDNN_DIM_MAX) && rank;
}

REBUILDER(rebuild_tensor, Tensor)
{
	cudnnTensorDescriptor_t made = CREATE(Tensor, from);

	if (made && has_rank(task, from->rank))
		SET(cudnnSetTensorNdDescriptor, from->type, from->rank, from->dims, from->strides);
	return made;
}

static void read_back(struct task *task, void *made, void *result)
{
	struct cudnnTensorStruct *to = result;

	/* A matrix that the network does not have is left with no dimensions. */
	if (cudnn.cudnnGetTensorNdDescriptor(made, CUDNN_DIM_MAX, &to->type, &to->rank, to->dims,
					     to->strides))
		*to = (struct cudnnTensorStruct){};
}

cudnnTensorDescriptor_t receive_tensor(struct task *task, struct cudnnTensorStruct *to)
{
	cudnnTensorDescriptor_t made = CREATE(Tensor, to);

	if (made)
		task_end_with(task, read_back, made, to);
	return made;
}

REBUILDER(rebuild_filter, Filter)
{
	cudnnFilterDescriptor_t made = CREATE(Filter, from);

	if (made && has_rank(task, from->rank))
		SET(cudnnSetFilterNdDescriptor, from->type, from->format, from->rank, from->dims);
	return made;
}

REBUILDER(rebuild_convolution, Convolution)
{
	cudnnConvolutionDescriptor_t made = CREATE(Convolution, from);

	if (made && has_rank(task, from->rank))
		SET(cudnnSetConvolutionNdDescriptor, from->rank, from->pads, from->strides,
		    from->dilations, from->mode, from->type);
	SET(cudnnSetConvolutionMathType, from->math);
	SET(cudnnSetConvolutionGroupCount, from->groups);
	return made;
}

REBUILDER(rebuild_pooling, Pooling)
{
	cudnnPoolingDescriptor_t made = CREATE(Pooling, from);

	if (made && has_rank(task, from->rank))
		SET(cudnnSetPoolingNdDescriptor, from->mode, from->nan, from->rank, from->window,
		    from->pads, from->strides);
	return made;
}

REBUILDER(rebuild_activation, Activation)
{
	cudnnActivationDescriptor_t made = CREATE(Activation, from);

	SET(cudnnSetActivationDescriptor, from->mode, from->nan, from->coef);
	if (made && from->mode == CUDNN_ACTIVATION_SWISH)
		SET(cudnnSetActivationDescriptorSwishBeta, from->swish_beta);
	return made;
}

REBUILDER(rebuild_operation, OpTensor)
{
	cudnnOpTensorDescriptor_t made = CREATE(OpTensor, from);

	SET(cudnnSetOpTensorDescriptor, from->op, from->type, from->nan);
	return made;
}

REBUILDER(rebuild_reduction, ReduceTensor)
{
	cudnnReduceTensorDescriptor_t made = CREATE(ReduceTensor, from);

	SET(cudnnSetReduceTensorDescriptor, from->op, from->type, from->nan, from->indices,
	    from->index_type);
	return made;
}

REBUILDER(rebuild_lrn, LRN)
{
	cudnnLRNDescriptor_t made = CREATE(LRN, from);

	SET(cudnnSetLRNDescriptor, from->n, from->alpha, from->beta, from->k);
	return made;
}

REBUILDER(rebuild_transformer, SpatialTransformer)
{
	cudnnSpatialTransformerDescriptor_t made = CREATE(SpatialTransformer, from);

	if (made && has_rank(task, from->rank))
		SET(cudnnSetSpatialTransformerNdDescriptor, from->sampler, from->type, from->rank,
		    from->dims);
	return made;
}

REBUILDER(rebuild_ctc, CTCLoss)
{
	cudnnCTCLossDescriptor_t made = CREATE(CTCLoss, from);

	if (made && from->max_label < 0)
		SET(cudnnSetCTCLossDescriptorEx, from->type, from->normalization, from->gradients);
	else if (made && from->is_v9)
		SET(cudnnSetCTCLossDescriptor_v9, from->type, from->normalization, from->gradients,
		    from->max_label);
	else
		SET(cudnnSetCTCLossDescriptor_v8, from->type, from->normalization, from->gradients,
		    from->max_label);
	return made;
}

/* With no states, this call starts no kernel. */
static REBUILDER(rebuild_dropout, Dropout)
{
	cudnnDropoutDescriptor_t made = CREATE(Dropout, from->is_set);
	void *states = from->states ? task_own(task, (void *)from->states, from->size) : NULL;

	if (states)
		SET(cudnnRestoreDropoutDescriptor, task->real, from->dropout, states, from->size,
		    from->seed);
	else
		SET(cudnnSetDropoutDescriptor, task->real, from->dropout, NULL, 0, from->seed);
	return made;
}

void dropout_seed(struct task *task, CUstream stream)
{
	const struct dropout_seed_args *args = task->command->args;
	cudnnDropoutDescriptor_t made;

	dnn_begin(task, stream);
	made = CREATE(Dropout, true);
	TASK_CALL(task, cudnn.cudnnSetDropoutDescriptor(made, task->real, args->dropout,
							args->states, args->size, args->seed));
}

REBUILDER(rebuild_rnn, RNN)
{
	cudnnDropoutDescriptor_t dropout = from ? rebuild_dropout(task, &from->dropout) : NULL;
	cudnnRNNDescriptor_t made = CREATE(RNN, from);

	SET(cudnnSetRNNDescriptor_v8, from->algo, from->cell, from->bias, from->direction,
	    from->input, from->type, from->precision, from->math, from->input_size,
	    from->hidden_size, from->projection_size, from->layers, dropout, from->flags);
	if (made && from->clip)
		SET(cudnnRNNSetClip_v9, from->clip, from->low_clip, from->high_clip);
	return made;
}

cudnnRNNDataDescriptor_t rebuild_sequences(struct task *task, const struct cudnnRNNDataStruct *from,
					   const struct cudnnRNNDataStruct *input,
					   const int *lengths)
{
	cudnnRNNDataDescriptor_t made = CREATE(RNNData, from);
	int64_t steps = 0;

	if (!made || !task_require(task, input && lengths && from->batch == input->batch))
		return NULL;
	for (int i = 0; i < from->batch; i++)
		steps += lengths[i];
	task_require(task, steps == from->steps);
	SET(cudnnSetRNNDataDescriptor, from->type, from->layout, from->longest, from->batch,
	    from->width, lengths, from->has_fill ? (void *)&from->fill : NULL);
	return made;
}
