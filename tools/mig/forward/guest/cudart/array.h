/* SPDX-License-Identifier: MIT */
#pragma once

#include "cudart_api.h"

/* A format and its channels, from the Runtime's way of describing them and back. */
cudaError_t format_for_driver(CUarray_format *format, unsigned int *channels,
			      const struct cudaChannelFormatDesc *given);
struct cudaChannelFormatDesc format_for_program(CUarray_format format, unsigned int channels);
/* In bytes. Fails for a format that is compressed or has planes. */
cudaError_t array_element_size(size_t *size, cudaArray_const_t array);
