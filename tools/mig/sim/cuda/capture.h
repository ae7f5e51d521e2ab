/* SPDX-License-Identifier: MIT */
#pragma once

#include "node.h"

/* @given is NULL for a new graph. */
CUresult capture_start(CUstream stream, CUgraph given, CUstreamCaptureMode mode);
CUresult capture_finish(CUstream stream, CUgraph *result);
CUresult capture_status(CUstream stream, CUstreamCaptureStatus *status);
CUresult capture_add(CUstream stream, struct operation *op);
/* Refuses, and spoils the capture, if @stream is capturing or waits for one that is. */
CUresult capture_forbid(CUstream stream);
/* The same for each stream of @ctx. */
CUresult capture_forbid_all(CUcontext ctx);
/* Refuses a call that is not safe in a capture, if the modes forbid it, and spoils the capture. */
CUresult refuse_unsafe(void);
CUresult capture_depend(CUstream stream, const CUgraphNode *nodes, size_t count, bool replace);
CUresult capture_join(CUstream stream, CUgraph graph, const struct nodes *frontier);
void capture_abandon(CUstream stream);
