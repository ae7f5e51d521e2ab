// SPDX-License-Identifier: MIT
/*
 * Fault injection. MIG_SIM_REFUSE=launch:3 makes the third launch that is given to a stream
 * fail at once with CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, and leaves the context usable.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "instance.h"
#include "operation.h"
#include "refuse.h"

static const char *const names[] = {
	[DO_KERNEL] = "launch", [DO_COPY] = "copy", [DO_FILL] = "fill", [DO_HOST] = "host",
};

static enum operation_kind wanted;
static uint64_t countdown;

static void read_request(void)
{
	const char *request = getenv("MIG_SIM_REFUSE");

	if (!request)
		return;
	for (enum operation_kind kind = DO_KERNEL; kind < ARRAY_SIZE(names); kind++) {
		size_t length = strlen(names[kind]);

		if (!strncmp(request, names[kind], length) && request[length] == ':' &&
		    parse_number(request + length + 1, UINT64_MAX, &countdown))
			wanted = kind;
	}
	if (!countdown)
		explain("MIG_SIM_REFUSE=%s: use launch:N, copy:N, fill:N or host:N", request);
}

CUresult refuse_on_request(struct operation *op)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_request);
	if (!op || !countdown || op->kind != wanted || --countdown)
		return CUDA_SUCCESS;
	operation_free(op);
	return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}
