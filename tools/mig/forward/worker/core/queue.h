/* SPDX-License-Identifier: MIT */
#pragma once

#include "handle.h"

/*
 * A stream, or a context standing for its default stream. Its jobs are the asynchronous commands
 * for it that the driver has not yet taken.
 */
struct queue {
	struct handle handle;

	/* These belong to backlog.c. @jobs and @busy are valid while @weight is not 0. */
	TAILQ_HEAD(jobs, command) jobs;
	TAILQ_ENTRY(queue) busy;
	unsigned int weight;
	bool congested;

	/* The first failure of a command that had no reply, until a wait for the stream. */
	CUresult deferred;
	/* A wait for something else has reported that failure. */
	bool reported_elsewhere;

	LIST_ENTRY(queue) failed;

	/* The id of the capture that it last took part in. */
	uint64_t capture;

	/* These belong to progress.c. The lists are valid while it is @watched. */
	struct watch watch;
	bool watched;
	/* Of a context: only its driver can tell what a wait returns. */
	bool distrusted;

	TAILQ_HEAD(, ordered) events;
	TAILQ_ENTRY(queue) in_flight;
};

static inline bool queue_is_default(const struct queue *queue)
{
	return queue->handle.object.kind == KIND_CONTEXT;
}

static inline CUstream queue_stream(const struct queue *queue)
{
	return !queue || queue_is_default(queue) ? NULL : queue->handle.real;
}

static inline struct handle *queue_context(const struct queue *queue)
{
	return queue_is_default(queue) ? to_handle(queue) : context_of(queue);
}

/* Whether work in one waits for earlier work in the other, by the default stream's rules. */
static inline bool queues_are_ordered(const struct queue *a, const struct queue *b)
{
	const struct queue *other = queue_is_default(a) ? b : a;

	return a == b || ((queue_is_default(a) || queue_is_default(b)) &&
			  queue_context(a) == queue_context(b) &&
			  !(other->handle.object.flags & CU_STREAM_NON_BLOCKING));
}
