// SPDX-License-Identifier: MIT
/* Host callbacks, which run on a thread of their own while the worker holds their stream. */
#include <signal.h>
#include <stdlib.h>

#include "guest.h"

struct callback {
	TAILQ_ENTRY(callback) link;
	CUstream stream;
	/* One of the two. */
	CUstreamCallback with_status;
	CUhostFn plain;
	void *data;
	/* It is in a graph, which can run it any number of times. */
	bool captured;
};

/* Those that have yet to run, or may run again. */
atomic_uint nr_callbacks;
/* Guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, callback) pending = TAILQ_HEAD_INITIALIZER(pending);
static enum { NOT_STARTED, RUNNING, ENDED } state;
static __thread bool is_callback_thread;

bool in_callback(void)
{
	return is_callback_thread;
}

/*
 * Takes a callback off the list if it is there, or with NULL the first. Its address is its
 * cookie, but the window cannot be trusted with that: unplugging turns it to zeros.
 */
static struct callback *claim(const struct callback *wanted, bool for_good)
{
	struct callback *callback;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(callback, &pending, link) {
		if (callback == wanted || !wanted)
			break;
	}
	if (callback && (for_good || !callback->captured))
		TAILQ_REMOVE(&pending, callback, link);
	pthread_mutex_unlock(&lock);
	return callback;
}

static void discard(struct callback *callback)
{
	free(callback);
	nr_callbacks--;
}

static void run(struct callback *callback, CUresult status)
{
	if (callback->with_status)
		callback->with_status(callback->stream, status, callback->data);
	else if (!status)
		callback->plain(callback->data);
	if (!callback->captured)
		discard(callback);
}

static void *thread_main(void *unused)
{
	struct proto_callback *box = &channel.window->callback;
	struct callback *callback;

	is_callback_thread = true;
	for (uint32_t count = 1; !ring_wait(&box->posted, count); count++) {
		uint64_t cookie = box->cookie;
		CUresult status = box->status;

		if (ring_check())
			break;
		callback = claim((void *)cookie, false);
		if (callback)
			run(callback, status);
		ring_post(&box->returned, count, PROTO_ASLEEP);
	}

	/* The channel has ended. Someone may be waiting to hear that from a callback. */
	pthread_mutex_lock(&lock);
	state = ENDED;
	pthread_mutex_unlock(&lock);
	while ((callback = claim(NULL, true)))
		run(callback, channel.failure);
	return NULL;
}

static CUresult start_thread(void)
{
	sigset_t all, old;
	pthread_t thread;
	int error;

	/* The program's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&thread, NULL, thread_main, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error)
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_detach(thread);
	state = RUNNING;
	return CUDA_SUCCESS;
}

static CUresult queue(const struct callback *model, bool wait)
{
	struct callback *callback = malloc(sizeof(*callback));
	struct call call = {
		CALL_add_callback, { id_of(model->stream), id_of(callback), !!model->with_status },
		.wait = wait,
	};
	CUresult ret = CUDA_SUCCESS;

	if (!callback)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*callback = *model;
	nr_callbacks++;
	pthread_mutex_lock(&lock);
	if (state != RUNNING)
		ret = state == ENDED ? channel.failure : start_thread();
	if (!ret)
		TAILQ_INSERT_TAIL(&pending, callback, link);
	pthread_mutex_unlock(&lock);

	if (!ret) {
		ret = call_run(&call);
		/* If it is no longer there, it has been told of the failure itself. */
		if (!ret || !claim(callback, true))
			return model->with_status ? CUDA_SUCCESS : ret;
	}
	discard(callback);
	return ret;
}

CUresult callback_queue(CUstream stream, CUstreamCallback function, void *data, bool wait)
{
	return queue(&(struct callback){ .stream = stream, .with_status = function, .data = data },
		     wait);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data,
			     unsigned int flags)
{
	return API(function && !flags ? callback_queue(stream, function, data, true) :
					CUDA_ERROR_INVALID_VALUE);
}

static CUresult launch_host_function(CUstream stream, CUhostFn function, void *data)
{
	struct callback model = { .stream = stream, .plain = function, .data = data };

	if (!function)
		return CUDA_ERROR_INVALID_VALUE;
	model.captured = stream_is_capturing(stream);
	return queue(&model, false);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
	return API(launch_host_function(stream, function, data));
}
