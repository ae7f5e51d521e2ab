/* SPDX-License-Identifier: MIT */
/* The one way in which the guest's other libraries share the channel of its libcuda.so.1. */
#pragma once

#include "forward/wire/call.h"

/* Goes up with any change to the structures here or in wire/call.h. */
#define MIG_ENTRY_VERSION 1

struct mig_entry {
	/* Returns the worker's result. If that is success, @status is the library's own. */
	CUresult (*forward)(const struct call_info *call, void *args, uint32_t *status);
	/* These two are as in trace.h. */
	void (*trace)(const struct call_info *call, const void *args, const char *status,
		      bool succeeded);
	CUresult (*absent)(const char *name, const char *why);
	/* How many objects of a kind each end has. */
	CUresult (*count_objects)(uint16_t kind, uint32_t *in_guest, uint32_t *in_worker);
};

#pragma GCC visibility push(default)
/* NULL, after a line on stderr, for a library from another build. */
const struct mig_entry *mig_private_entry(unsigned int version);
/* Tells this library from NVIDIA's. It is the newest protocol version that it speaks. */
extern const int mig_guest_library;
#pragma GCC visibility pop
