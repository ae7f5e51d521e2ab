// SPDX-License-Identifier: MIT
/*
 * Makes a thread whose stream is stuck wait here, where it holds nothing that other threads
 * need: neither the last reply slots nor the worker's room for parked commands.
 */
#include <sys/param.h>
#include <unistd.h>

#include "forward/guest/guest.h"

/* The other slots are for calls that return by themselves. */
#define MAX_WAITERS	(PROTO_SLOTS - 16)
#define FIRST_NAP_US	100
#define LAST_NAP_US	5000

static atomic_uint nr_waiters;

static bool waits_for_a_stream(enum call_number number, const uint64_t *args)
{
	switch (number) {
	case CALL_cuCtxSynchronize:
	case CALL_cuStreamSynchronize:
	case CALL_cuEventSynchronize:
	case CALL_fence_enter:
	case CALL_quiesce:
	case CALL_deallocate:
	case CALL_cuModuleUnload:
	case CALL_cuLibraryUnload:
		return true;
	default:
		return call_is_finished_copy(number, args);
	}
}

static void nap(unsigned int *us)
{
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	usleep(*us);
	pthread_setcancelstate(cancel, NULL);
	*us = MIN(2 * *us, LAST_NAP_US);
}

/* A waiter that finds no place asks from time to time, and needs none once its work is done. */
static CUresult admit_waiter(struct call *call, const uint64_t *args, int stream)
{
	CUresult ret = CUDA_ERROR_NOT_READY;

	for (unsigned int us = FIRST_NAP_US;; nap(&us)) {
		call->admitted = ++nr_waiters <= MAX_WAITERS;
		if (call->admitted)
			return CUDA_SUCCESS;
		nr_waiters--;
		if (stream >= 0)
			ret = FORWARD(cuStreamQuery, args[stream]);
		else if (call->number == CALL_cuEventSynchronize)
			ret = FORWARD(cuEventQuery, args[0]);
		if (ret != CUDA_ERROR_NOT_READY)
			return ret;
	}
}

CUresult admit(struct call *call, const uint64_t *args)
{
	const struct call_info *info = &call_table[call->number];
	unsigned int us = FIRST_NAP_US;
	int stream;

	if (waits_for_a_stream(call->number, args))
		return admit_waiter(call, args, call_find_arg(info, OBJECT_STREAM));
	if (!channel.window->congested || !(info->flags & ASYNC))
		return CUDA_SUCCESS;
	stream = call_find_arg(info, OBJECT_STREAM);
	while (stream >= 0 && FORWARD(stream_has_room, args[stream]) == CUDA_ERROR_NOT_READY)
		nap(&us);
	return CUDA_SUCCESS;
}

void admit_end(struct call *call)
{
	if (call->admitted)
		nr_waiters--;
	call->admitted = false;
}
