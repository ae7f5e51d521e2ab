/* SPDX-License-Identifier: MIT */
/*
 * Functions and kernels. The driver reports a bad configuration at once, and autotuners rely on
 * that. So a launch goes without a reply only if one of the same shape has succeeded.
 */
#pragma once

#include <sys/uio.h>

#include "cuda_calls.h"

/* All that decides whether the driver accepts a launch of some function. */
struct shape {
	struct proto_launch wire;
	uint64_t attributes_hash;
	CUcontext context;
	/* How often an attribute that bears on it has been set. */
	uint64_t changes;
};

/* A kernel's parameters, laid out as it reads them. */
struct params {
	void *bytes;
	size_t size;
	/* Holds those of most kernels. */
	char small[512];
};

/* Unless @shape is NULL, also fills in its @changes and says whether it is @proven. */
CUresult code_pack(uint64_t id, struct params *packed, void **params, void **extra,
		   struct shape *shape, bool *proven);
/* Due afterwards, whether that succeeded or not. */
void params_clear(struct params *packed);
void code_note_proven(uint64_t id, const struct shape *shape);
/* Finds each parameter in what code_pack() makes. */
void code_point_to_params(uint64_t id, char *bytes, void **pointers);
