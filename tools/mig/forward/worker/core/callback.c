// SPDX-License-Identifier: MIT
/*
 * Host callbacks. The driver's thread hands the guest's cookie back, and holds the stream
 * until the guest has run it. The answer does not come through the ring, because the
 * ring may be stopped by commands that wait for that very stream.
 */
#include <time.h>

#include "callback.h"
#include "channel.h"
#include "cuda_worker.h"
#include "handle.h"
#include "lib/guard.h"
#include "role.h"

/* In case no thread could be started to listen for the doorbell. */
#define RECHECK_MS 200

/* One callback at a time. Guards @spinner and the writing of @count. */
static pthread_mutex_t box_lock = PTHREAD_MUTEX_INITIALIZER;
static struct spinner spinner = { .ns = WORKER_SPIN_NS };
static atomic_uint count;
static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t rung = PTHREAD_COND_INITIALIZER;

unsigned int callbacks_returned(void)
{
	return count;
}

void callbacks_poke(void)
{
	guard_mutex(&sleep_lock);
	pthread_cond_signal(&rung);
}

static void sleep_until(struct proto_signal *signal, uint32_t value)
{
	guard_mutex(&sleep_lock);
	for (;;) {
		long ms = (long)monotonic_ms() + RECHECK_MS;

		atomic_store(&signal->sleep, PROTO_ASLEEP);
		if (signal_reached(signal, value))
			break;
		pthread_cond_clockwait(&rung, &sleep_lock, CLOCK_MONOTONIC,
				       &(struct timespec){ ms / 1000, ms % 1000 * 1000000 });
	}
	atomic_store(&signal->sleep, PROTO_AWAKE);
}

/* @cookie is the guest's, and is never followed. */
static void stream_callback(CUstream stream, CUresult status, void *cookie)
{
	struct proto_callback *box = &channel.window->callback;

	guard_mutex(&box_lock);
	box->cookie = (uintptr_t)cookie;
	box->status = status;
	channel_post(&box->posted, count + 1);
	if (!spin_for(&spinner, &box->returned, count + 1))
		sleep_until(&box->returned, count + 1);
	count++;
}

void callback_host_function(void *cookie)
{
	stream_callback(NULL, CUDA_SUCCESS, cookie);
}

/* Driver 595 refuses this too, but afterwards blocks every other thread that uses the stream. */
static CUresult refuse_in_capture(CUstream stream)
{
	CUstreamCaptureStatus status;
	CUresult ret = driver.cuStreamIsCapturing(stream, &status);

	if (ret || status == CU_STREAM_CAPTURE_STATUS_NONE)
		return ret;
	/* A query is refused with the same result, and spoils the capture as a callback should. */
	return driver.cuStreamQuery(stream);
}

CUresult add_callback(struct command *command, struct handle *stream, uint64_t cookie,
		      bool with_status)
{
	CUstream real = real_of(stream);
	void *data = (void *)cookie;

	if (!with_status)
		return SELDOM_BLOCKING(driver.cuLaunchHostFunc(real, callback_host_function, data));
	return refuse_in_capture(real) ?:
	       SELDOM_BLOCKING(driver.cuStreamAddCallback(real, stream_callback, data, 0));
}

void callbacks_transfer(struct transfer *transfer)
{
	TRANSFER(transfer, count);
}
