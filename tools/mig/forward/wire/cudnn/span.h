/* SPDX-License-Identifier: MIT */
/*
 * How many bytes lie from the first to the last of what a descriptor describes. The count is 0 for
 * one that is NULL or has not been set, and UINT64_MAX for one that makes no sense.
 */
#pragma once

#include "cudnn_calls.h"

/* The room that a tensor's constant or by-value scalar has. */
#define SCALAR_ROOM 16

uint64_t tensor(const struct cudnnTensorStruct *tensor);
uint64_t filter(const struct cudnnFilterStruct *filter);
uint64_t sequences(const struct cudnnRNNDataStruct *data);
uint64_t grid_size(const struct cudnnSpatialTransformerStruct *transformer);
uint64_t theta_size(const struct cudnnSpatialTransformerStruct *transformer);
uint64_t costs_size(const struct cudnnTensorStruct *probabilities);
/* Of one element, and of an alpha or a beta. */
uint64_t element(const struct cudnnTensorStruct *tensor);
uint64_t scale(const struct cudnnTensorStruct *tensor);
uint64_t elements_size(cudnnDataType_t type, uint64_t count);
/* Of an attribute's values on the wire. A constant is sent in place of the pointer to it. */
uint64_t values_size(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
		     int64_t count);

/* These four count elements. @strides may be NULL for a tensor that is packed. */
uint64_t elements_spanned(int64_t rank, const int64_t *dims, const int64_t *strides);
uint64_t batch_of(const struct cudnnRNNDataStruct *data);
uint64_t ctc_batch(const struct cudnnTensorStruct *probabilities);
uint64_t labels_in(const struct cudnnTensorStruct *probabilities, const int *lengths);
