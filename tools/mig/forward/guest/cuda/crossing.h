/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"
#include "cuda_calls.h"

/*
 * A copy with an end on another slice than its stream's. An end in the guest's memory is a
 * pointer. With @queued the copy need not be done when this returns.
 */
CUresult crossing_copy(const struct proto_copy *copy, int dst_device, int src_device,
		       CUstream stream, bool async, bool queued);
