/* SPDX-License-Identifier: MIT */
/* What each forwarded library has a copy of. A uint32_t that is returned is its own status. */
#pragma once

#include "forward/guest/channel/entry.h"

#define BAD_VALUE	library_status_of(CUDA_ERROR_INVALID_VALUE)
#define NO_MEMORY	library_status_of(CUDA_ERROR_OUT_OF_MEMORY)
#define NO_HANDLE	library_status_of(CUDA_ERROR_NOT_INITIALIZED)

/* The start of a handle that stands for one of the worker's. */
struct remote {
	/* The worker's id for it. */
	void *id;
};

#define PUT(pointer, value) ((pointer) ? (*(pointer) = (value), 0) : BAD_VALUE)
#define ASK(name, ...) run_in_context(&(struct request){ CALL(name, __VA_ARGS__) })
/* For a call that needs no context. If the driver cannot start, the call says so. */
#define ASK_ANYWHERE(name, ...) \
	(cuInit(0), library_run(&(struct request){ CALL(name, __VA_ARGS__) }))

/* That of the thread's context, or 0. */
int context_device(void);
/* As NVIDIA's libraries do, this gives a thread that has no context the primary one. */
uint32_t context_bind(void);
uint32_t run_in_context(struct request *request);
/*
 * @handle points to a new block of @size bytes, which starts with a struct remote. @option is the
 * call's second argument, if it has one.
 */
uint32_t remote_create(const struct call_info *call, void *handle, size_t size, uint32_t option);
uint32_t remote_destroy(const struct call_info *call, struct remote *remote);
