/* SPDX-License-Identifier: MIT */
#pragma once

#include "curand_guest.h"
#include "forward/guest/library/context.h"

/* As with NVIDIA's, a program must not change a generator while another thread uses it. */
struct curandGenerator_st {
	struct remote remote;
	cudaStream_t stream;
	bool on_device;
};

curandStatus_t generator_create(curandGenerator_t *generator, curandRngType_t type, bool on_device);
