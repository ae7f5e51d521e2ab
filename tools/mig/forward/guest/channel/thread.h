/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* The top of this thread's stack of contexts, which every command names. */
extern __thread CUcontext current_context;
/* This is the thread that runs the program's host functions. */
extern __thread bool in_callback;

/* A detached thread that takes none of the program's signals. */
CUresult thread_start(void *(*function)(void *unused));
