/* SPDX-License-Identifier: MIT */
/* A cudnnHandle_t, and the hooks that the specification calls with arguments of their own. */
#pragma once

#include <stdlib.h>

#include "cudnn_guest.h"
#include "forward/guest/library/proof.h"
#include "forward/wire/cudnn/span.h"

/* As with NVIDIA's, a program must not change a handle while another thread uses it. */
struct cudnnContext {
	struct remote remote;
	cudaStream_t stream;
};

#define INTS(...) ((const int[]){ __VA_ARGS__ })
#define CREATE(place, ...) \
	descriptor_copy(place, &(__typeof__(**(place))) { __VA_ARGS__ }, sizeof(**(place)))
#define DESTROY(descriptor) (free(descriptor), CUDNN_STATUS_SUCCESS)
#define STORE(descriptor, is_valid, assignment) \
	((descriptor) && (is_valid) ? ((assignment), CUDNN_STATUS_SUCCESS) : CUDNN_STATUS_BAD_PARAM)
#define REPLACE(descriptor, is_valid, ...) \
	STORE(descriptor, is_valid, *(descriptor) = ((__typeof__(*(descriptor))) { __VA_ARGS__ }))
#define PAIR(first, second, values) (PUT(first, (values)[0]) ?: PUT(second, (values)[1]))
/* The rest are up to five uses of PUT() or PAIR(). */
#define FETCH(descriptor, ...) \
	((descriptor) ? first_failure((uint32_t[5]) { __VA_ARGS__ }) : CUDNN_STATUS_BAD_PARAM)

static inline cudnnStatus_t first_failure(const uint32_t statuses[5])
{
	return statuses[0] ?: statuses[1] ?: statuses[2] ?: statuses[3] ?: statuses[4];
}

/* Puts a new copy of @model where @place points. */
cudnnStatus_t descriptor_copy(void *place, const void *model, size_t size);
/* Of cuDNN, of its Runtime, or of the newest GPU that it knows. */
size_t host_version(unsigned int which);
const int *lengths_of(const struct cudnnRNNDataStruct *data);
