/* SPDX-License-Identifier: MIT */
#pragma once

#include "cusolver_guest.h"
#include "forward/guest/library/context.h"

/* As with NVIDIA's, a program must not change a handle while another thread uses it. */
struct cusolverDnContext {
	struct remote remote;
	cudaStream_t stream;
};
