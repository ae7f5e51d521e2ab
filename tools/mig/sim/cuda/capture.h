/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

CUresult capture_start(CUstream stream);
CUresult capture_finish(CUstream stream, CUgraph *result);
CUresult capture_status(CUstream stream, CUstreamCaptureStatus *status);
CUresult capture_add(CUstream stream, struct operation *op);
/* Refuses, and spoils the capture, if @stream is capturing or waits for one that is. */
CUresult capture_forbid(CUstream stream);
/* The same for each stream of @ctx. */
CUresult capture_forbid_all(CUcontext ctx);
CUresult capture_join(CUstream stream, CUgraph graph);
void capture_abandon(CUstream stream);
