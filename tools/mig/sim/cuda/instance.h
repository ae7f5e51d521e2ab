/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"
#include "lib/util.h"

struct instance {
	CUuuid uuid;
	char name[128];
	unsigned int gpu;
	size_t memory;
	unsigned int nr_sms;
	unsigned int major, minor;
};

extern struct instance instance;
CUresult instance_open(void);
/* Whether the GPU works and the instance exists, as of now or of a millisecond ago. */
CUresult instance_check(void);
CUresult instance_check_lazily(void);
/* The instance's memory is shared with other processes. */
CUresult instance_charge(size_t size);
void instance_uncharge(size_t size);
size_t instance_free_memory(void);
/* Explains an error on stderr, the first few times. */
__printf(1, 2) void explain(const char *fmt, ...);
