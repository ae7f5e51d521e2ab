/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

CUresult stream_new(CUcontext ctx, unsigned int flags, CUstream *stream);
/* Also turns a default stream's handle into the stream. */
CUresult lock_stream(CUstream *stream);
/* Queues @op, or captures it. */
CUresult stream_submit(CUstream stream, struct operation *op);
int nearest_priority(int priority);
