// SPDX-License-Identifier: MIT
/* Host callbacks, which run on a thread of their own while the worker holds their stream. */
#include <stdlib.h>

#include "forward/guest/guest.h"

struct callback {
	TAILQ_ENTRY(callback) link;
	/* Never 0, and never used twice: a graph can ask for a callback that has gone. */
	uint64_t cookie;
	CUstream stream;
	/* One of the two. */
	CUstreamCallback with_status;
	CUhostFn plain;
	void *data;
	/* It is in a graph, which can run it any number of times. */
	bool captured;
};

atomic_uint nr_callbacks;
/* Guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, callback) pending = TAILQ_HEAD_INITIALIZER(pending);
static uint64_t last_cookie;
static enum { NOT_STARTED, RUNNING, ENDED } state;
static __thread bool is_callback_thread;

bool in_callback(void)
{
	return is_callback_thread;
}

/* Copies out a callback, or with 0 the first. It leaves the list unless it may run again. */
static bool claim(uint64_t cookie, bool for_good, struct callback *copy)
{
	struct callback *callback;
	bool found;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(callback, &pending, link) {
		if (callback->cookie == cookie || !cookie)
			break;
	}
	found = callback;
	if (found) {
		callback->captured &= !for_good;
		*copy = *callback;
	}
	if (found && !copy->captured) {
		TAILQ_REMOVE(&pending, callback, link);
		free(callback);
	}
	pthread_mutex_unlock(&lock);
	return found;
}

static void run(const struct callback *callback, CUresult status)
{
	if (callback->with_status)
		callback->with_status(callback->stream, status, callback->data);
	else if (!status)
		callback->plain(callback->data);
	nr_callbacks -= !callback->captured;
}

static void *thread_main(void *unused)
{
	struct proto_callback *box = &channel.window->callback;
	struct callback callback;

	is_callback_thread = true;
	for (uint32_t count = 1; !ring_wait(&box->posted, count); count++) {
		uint64_t cookie = box->cookie;
		CUresult status = box->status;

		if (ring_check())
			break;
		if (cookie && claim(cookie, false, &callback))
			run(&callback, status);
		ring_post(&box->returned, count, PROTO_ASLEEP);
	}

	/* The channel has ended. Someone may be waiting to hear that from a callback. */
	pthread_mutex_lock(&lock);
	state = ENDED;
	pthread_mutex_unlock(&lock);
	while (claim(0, true, &callback))
		run(&callback, channel.failure);
	return NULL;
}

static CUresult enlist(const struct callback *model, uint64_t *cookie)
{
	struct callback *callback = malloc(sizeof(*callback));
	CUresult ret = CUDA_SUCCESS;

	if (!callback)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*callback = *model;
	pthread_mutex_lock(&lock);
	if (state != RUNNING)
		ret = state == ENDED ? channel.failure : thread_start(thread_main);
	if (ret) {
		free(callback);
	} else {
		state = RUNNING;
		*cookie = ++last_cookie;
		callback->cookie = *cookie;
		nr_callbacks++;
		TAILQ_INSERT_TAIL(&pending, callback, link);
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

static CUresult queue(const struct callback *model, bool wait)
{
	struct call call = {
		CALL_add_callback, { id_of(model->stream), 0, !!model->with_status }, .wait = wait,
	};
	CUresult ret = enlist(model, &call.args[1]);
	struct callback unsent;

	if (ret)
		return ret;
	ret = call_run(&call);
	if (ret && claim(call.args[1], true, &unsent)) {
		nr_callbacks--;
		return ret;
	}
	/* If that failed, the callback has been told so itself. */
	return model->with_status ? CUDA_SUCCESS : ret;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data,
			     unsigned int flags)
{
	struct callback model = { .stream = stream, .with_status = function, .data = data };

	return API(function && !flags ? queue(&model, true) : CUDA_ERROR_INVALID_VALUE);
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
