// SPDX-License-Identifier: MIT
/*
 * Makes a thread whose stream is stuck wait here, where it holds nothing that other threads
 * need: neither the last reply slots nor the worker's room for parked commands.
 */
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "admit.h"
#include "channel.h"
#include "exchange.h"

/* The other slots are for calls that return by themselves. */
#define MAX_WAITERS	(PROTO_SLOTS - 16)
#define FIRST_NAP_US	100
#define LAST_NAP_US	5000
#define ASK_AGAIN_MS	100

static atomic_uint waiters_on[MAX_SLICES];
#define nr_waiters (waiters_on[current_device])

static void nap(unsigned int *us)
{
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	usleep(*us);
	pthread_setcancelstate(cancel, NULL);
	*us = MIN(2 * *us, LAST_NAP_US);
}

/* A waiter that finds no place asks from time to time, and needs none once its work is done. */
static CUresult admit_waiter(struct request *request)
{
	CUresult ret = CUDA_ERROR_NOT_READY;

	for (unsigned int us = FIRST_NAP_US;; nap(&us)) {
		request->admitted = ++nr_waiters <= MAX_WAITERS;
		if (request->admitted)
			return CUDA_SUCCESS;
		nr_waiters--;
		if (request->stream_arg)
			ret = EXCHANGE(cuStreamQuery, (CUstream)request->stream);
		else if (request->event)
			ret = EXCHANGE(cuEventQuery, (CUevent)request->event);
		if (ret != CUDA_ERROR_NOT_READY)
			return ret;
	}
}

/*
 * Each question can cost a doorbell, so it is repeated only when the number of congested streams
 * changes. That misses one stream's taking another's place, hence the time limit.
 */
static void await_room(CUstream stream)
{
	unsigned int us = FIRST_NAP_US;
	uint32_t congested;

	while ((congested = channel.window->congested) &&
	       EXCHANGE(stream_has_room, stream) == CUDA_ERROR_NOT_READY) {
		uint64_t deadline = monotonic_ms() + ASK_AGAIN_MS;

		do
			nap(&us);
		while (channel.window->congested == congested && monotonic_ms() < deadline);
	}
}

CUresult admit(struct request *request)
{
	if (request->drains || request->call->mode & CALL_DRAINS)
		return admit_waiter(request);
	if (request->call->mode & CALL_ASYNC && request->stream_arg)
		await_room((CUstream)request->stream);
	return CUDA_SUCCESS;
}

void admit_end(struct request *request)
{
	if (request->admitted)
		nr_waiters--;
	request->admitted = false;
}
