/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* The top of this thread's stack of contexts, which every command names. */
extern __thread CUcontext current_context;
/* The slice that this thread's call is on: see device.h. */
extern __thread int current_device;
/* This is a thread that runs the program's host functions, or one that makes copies at fences. */
extern __thread bool in_callback, in_mover;

/* A detached thread, on the current device, that takes none of the program's signals. */
CUresult thread_start(void *(*function)(void *unused));
