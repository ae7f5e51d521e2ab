/* SPDX-License-Identifier: MIT */
#pragma once

#include "cufft_calls.h"

/* The bytes from the first to the last of a transform's input or output, or UINT64_MAX. */
uint64_t fft_span(const struct proto_fft *shape, const struct proto_fft_side *side);
