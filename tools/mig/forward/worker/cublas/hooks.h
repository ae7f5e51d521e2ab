/* SPDX-License-Identifier: MIT */
/* What all hooks need, and those that the specification calls with arguments of their own. */
#pragma once

#include "cublas_worker.h"
#include "cublaslt_worker.h"
#include "forward/worker/library/task.h"

/* Gives @stream a call's work. @args is a copy of the command's, with its scalars aligned. */
typedef cublasStatus_t work_fn(struct command *command, const void *args, CUstream stream);
work_fn lt_multiply, lt_transform;

/* The two hooks of a call whose first argument is a handle, and that works in a stream. */
CUresult work_prepare(struct command *command, work_fn *work);
CUresult work_run(struct command *command, work_fn *work);
