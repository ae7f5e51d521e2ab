/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/handle.h"

/*
 * Makes a call of NVIDIA's linker, with @context current, on a thread that ends with it.
 *
 * The linker leaves a pointer to its state with each thread that has called it, and cuLinkDestroy()
 * clears only its own thread's. Any other would crash when it next compiled, and a worker serves
 * the commands of one guest thread on many threads.
 */
CUresult on_linker_thread(CUcontext context, CUresult (*call)(void *), void *arguments);
