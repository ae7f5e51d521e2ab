/* SPDX-License-Identifier: MIT */
/* What all hooks need, and those that the specification calls with arguments of their own. */
#pragma once

#include "cudnn_worker.h"
#include "forward/wire/cudnn/span.h"
#include "forward/worker/library/task.h"

/* Gives the handle its stream, and has the task's failure explained by dnn_last_error(). */
void dnn_begin(struct task *task, CUstream stream);
/* The same explanation, for a call that is no task. It is kept for the thread that failed. */
CUresult dnn_status(struct command *command, cudnnStatus_t status);
void plan_execute(struct task *task, CUstream stream);
void dropout_seed(struct task *task, CUstream stream);

/* Each makes the library's descriptor from the guest's, which may be NULL, for one task. */
#define REBUILDER(name, Type) \
	cudnn##Type##Descriptor_t name(struct task *task, const struct cudnn##Type##Struct *from)
REBUILDER(rebuild_tensor, Tensor);
REBUILDER(rebuild_filter, Filter);
REBUILDER(rebuild_convolution, Convolution);
REBUILDER(rebuild_pooling, Pooling);
REBUILDER(rebuild_activation, Activation);
REBUILDER(rebuild_operation, OpTensor);
REBUILDER(rebuild_reduction, ReduceTensor);
REBUILDER(rebuild_lrn, LRN);
REBUILDER(rebuild_transformer, SpatialTransformer);
REBUILDER(rebuild_ctc, CTCLoss);
REBUILDER(rebuild_rnn, RNN);
/* @lengths has as many as the batch of @input. */
cudnnRNNDataDescriptor_t rebuild_sequences(struct task *task, const struct cudnnRNNDataStruct *from,
					   const struct cudnnRNNDataStruct *input,
					   const int *lengths);
/* One for the library to fill in. It is copied to @to when the task ends. */
cudnnTensorDescriptor_t receive_tensor(struct task *task, struct cudnnTensorStruct *to);
