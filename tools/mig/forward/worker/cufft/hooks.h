/* SPDX-License-Identifier: MIT */
#pragma once

#include "cufft_worker.h"
#include "forward/worker/library/task.h"

void fft_execute(struct task *task, CUstream stream);
