/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Has @destroy called once the capture that @stream is in, and all that comes of it, has gone. */
CUresult user_object_for_capture(CUstream stream, CUhostFn destroy, void *data);
