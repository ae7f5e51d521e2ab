// SPDX-License-Identifier: MIT
/*
 * Runs the streams. An operation that is free to start is taken by a thread from
 * a pool, which grows so that no stream holds up another, or by whoever waits for it.
 */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "current.h"
#include "lock.h"
#include "object.h"
#include "operation.h"
#include "queue.h"

/*
 * Measured on NVIDIA's library: its caller blocks once a stream has 1,021 plain commands, 56
 * pairs of a host function and a copy, or 123 uploads of 32 KiB of pageable memory.
 */
#define MAX_WEIGHT	1021
#define HOST_WEIGHT	17
#define WEIGHT_BYTES	4096
#define MAX_INLINE	65536
/* A thread looks for work this often and this long before it needs waking. */
#define NAP_NS		200000
#define NR_NAPS		10

static TAILQ_HEAD(, CUstream_st) busy_streams = TAILQ_HEAD_INITIALIZER(busy_streams);
static pthread_cond_t work_to_do = PTHREAD_COND_INITIALIZER;
static pthread_cond_t work_done = PTHREAD_COND_INITIALIZER;
static unsigned int nr_threads, nr_napping, nr_asleep;
static uint64_t last_sequence;
static atomic_uint nr_done;

static bool has_work_up_to(CUstream stream, uint64_t sequence)
{
	return stream->nr_operations && STAILQ_FIRST(&stream->operations)->sequence <= sequence;
}

/* The legacy stream and each blocking stream of its context wait for each other. */
static bool held_up(CUstream stream, uint64_t sequence)
{
	CUstream other, legacy = stream->ctx->legacy;

	TAILQ_FOREACH(other, &busy_streams, busy)
		if (other != stream && other->ctx == stream->ctx &&
		    (stream == legacy || other == legacy) &&
		    !((stream->flags | other->flags) & CU_STREAM_NON_BLOCKING) &&
		    has_work_up_to(other, sequence))
			return true;
	return false;
}

static bool can_start(CUstream stream)
{
	struct operation *op = STAILQ_FIRST(&stream->operations);

	/* One thread runs all of a context's host functions. */
	if (op && op->kind == DO_HOST && stream->ctx->in_host_function)
		return false;
	return op && !stream->running && !held_up(stream, op->sequence) &&
	       (op->kind != DO_WAIT || ((struct mark *)op->held[0])->reached);
}

/* A thread that waits for a stream runs its work itself, but for host functions. */
static bool is_for_waiter(CUstream stream)
{
	return stream->nr_waiters && STAILQ_FIRST(&stream->operations)->kind != DO_HOST;
}

static CUstream find_work(void)
{
	CUstream stream;

	TAILQ_FOREACH(stream, &busy_streams, busy)
		if (can_start(stream) && !is_for_waiter(stream))
			return stream;
	return NULL;
}

static void *serve(void *unused);

static void share_out_work(void)
{
	sigset_t all, old;
	pthread_t thread;

	if (nr_napping || !find_work())
		return;
	if (nr_asleep) {
		pthread_cond_signal(&work_to_do);
		return;
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (!pthread_create(&thread, NULL, serve, NULL)) {
		pthread_detach(thread);
		nr_threads++;
		nr_napping++;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* After a fault only the callbacks that are told of errors still run. */
static CUresult perform(CUcontext ctx, const struct operation *op, CUresult status)
{
	if (op->kind == DO_HOST) {
		in_host_function = true;
		if (op->host.callback)
			op->host.callback(op->host.handle, status, op->host.data);
		else if (!status)
			op->host.function(op->host.data);
		in_host_function = false;
	}
	return (status && !op->runs_after_fault) || !op->run ? CUDA_SUCCESS : op->run(ctx, op);
}

static void run_first(CUstream stream)
{
	struct operation *op = STAILQ_FIRST(&stream->operations);
	CUresult ret = context_status(stream->ctx);
	unsigned long long id = stream->ctx->id;
	struct timespec now;

	if (op->kind == DO_MARK) {
		struct mark *mark = (struct mark *)op->held[0];

		clock_gettime(CLOCK_MONOTONIC, &now);
		mark->time_ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
		mark->reached = true;
	} else if (op->kind != DO_NOTHING && op->kind != DO_WAIT) {
		stream->running = true;
		stream->ctx->in_host_function |= op->kind == DO_HOST;
		share_out_work();
		sim_unlock();
		ret = perform(stream->ctx, op, ret);
		sim_lock();
		stream->running = false;
		stream->ctx->in_host_function &= op->kind != DO_HOST;
		/* The primary context may have been reset meanwhile. */
		if (!stream->ctx->error && stream->ctx->id == id)
			stream->ctx->error = ret;
	}

	STAILQ_REMOVE_HEAD(&stream->operations, queue);
	stream->weight -= op->weight;
	operation_free(op);
	/* Behind the others, so that each stream has its turn. */
	TAILQ_REMOVE(&busy_streams, stream, busy);
	if (--stream->nr_operations)
		TAILQ_INSERT_TAIL(&busy_streams, stream, busy);
	else
		object_put(stream);
	nr_done++;
	pthread_cond_broadcast(&work_done);
}

static void *serve(void *unused)
{
	const struct timespec nap = { .tv_nsec = NAP_NS };
	unsigned int naps = 0;

	sim_lock();
	nr_napping--;
	for (;;) {
		CUstream stream = find_work();

		if (stream) {
			run_first(stream);
			naps = 0;
		} else if (!nr_napping && naps++ < NR_NAPS) {
			nr_napping++;
			sim_unlock();
			nanosleep(&nap, NULL);
			sim_lock();
			nr_napping--;
		} else {
			nr_asleep++;
			pthread_cond_wait(&work_to_do, &sim_mutex);
			nr_asleep--;
			naps = 0;
		}
	}
	return NULL;
}

static void spin_until_work_is_done(void)
{
	unsigned int before = nr_done;

	sim_unlock();
	while (nr_done == before)
		sched_yield();
	sim_lock();
}

/* Makes progress on @stream, or lets another thread. */
static void advance(CUstream stream, bool sleep)
{
	if (can_start(stream) && is_for_waiter(stream)) {
		run_first(stream);
		return;
	}
	share_out_work();
	if (!nr_threads && find_work())
		run_first(find_work());
	else if (sleep)
		pthread_cond_wait(&work_done, &sim_mutex);
	else
		spin_until_work_is_done();
}

/* Host functions in a row take no room. */
static unsigned int weight_of(CUstream stream, const struct operation *op)
{
	if (op->kind == DO_HOST)
		return stream->nr_operations && stream->ends_with_host_function ? 0 : HOST_WEIGHT;
	return op->size && op->size <= MAX_INLINE ? 1 + (op->size - 1) / WEIGHT_BYTES : 1;
}

static uint64_t enqueue(CUstream stream, struct operation *op)
{
	op->sequence = ++last_sequence;
	op->nr_sms = stream->green ? stream->green->nr_sms : 0;
	op->weight = weight_of(stream, op);
	stream->weight += op->weight;
	stream->ends_with_host_function = op->kind == DO_HOST;
	if (op->kind == DO_MARK)
		((struct mark *)op->held[0])->sequence = op->sequence;
	STAILQ_INSERT_TAIL(&stream->operations, op, queue);
	if (!stream->nr_operations++) {
		object_get(stream);
		TAILQ_INSERT_TAIL(&busy_streams, stream, busy);
	}
	return op->sequence;
}

CUresult queue_submit(CUstream stream, struct operation *op)
{
	if (!op)
		return CUDA_ERROR_OUT_OF_MEMORY;
	enqueue(object_get(stream), op);
	if (stream->weight > MAX_WEIGHT + HOST_WEIGHT) {
		stream->nr_waiters++;
		while (stream->weight > MAX_WEIGHT / 2)
			advance(stream, false);
		stream->nr_waiters--;
	}
	object_put(stream);
	share_out_work();
	return CUDA_SUCCESS;
}

CUresult queue_wait_until(CUstream stream, uint64_t sequence, bool sleep)
{
	CUcontext ctx = stream->ctx;

	object_get(stream);
	stream->nr_waiters++;
	while (has_work_up_to(stream, sequence))
		advance(stream, sleep);
	stream->nr_waiters--;
	object_put(stream);
	share_out_work();
	return context_status(ctx);
}

/* NVIDIA's library spins unless it is told otherwise. */
static CUresult queue_wait(CUstream stream, uint64_t sequence)
{
	return queue_wait_until(stream, sequence, stream->ctx->flags & CU_CTX_SCHED_BLOCKING_SYNC);
}

CUresult queue_run(CUstream stream, struct operation *op)
{
	return op ? queue_wait(stream, enqueue(stream, op)) : CUDA_ERROR_OUT_OF_MEMORY;
}

static bool is_writing(CUstream stream)
{
	enum operation_kind kind = STAILQ_FIRST(&stream->operations)->kind;

	return stream->running && kind != DO_HOST && kind != DO_WORDS;
}

void queue_wait_for_lull(void)
{
	CUstream stream;

	do {
		TAILQ_FOREACH(stream, &busy_streams, busy)
			if (is_writing(stream))
				break;
	} while (stream && !pthread_cond_wait(&work_done, &sim_mutex));
}

bool queue_is_idle(CUstream stream)
{
	return !stream->nr_operations &&
	       (stream != stream->ctx->legacy || !held_up(stream, last_sequence));
}

CUresult queue_wait_stream(CUstream stream)
{
	if (stream == stream->ctx->legacy && held_up(stream, last_sequence))
		return queue_run(stream, operation_new(DO_NOTHING, 0));
	return queue_wait(stream, last_sequence);
}

CUresult queue_wait_context(CUcontext ctx)
{
	uint64_t sequence = last_sequence;
	CUstream stream;

	do {
		TAILQ_FOREACH(stream, &busy_streams, busy)
			if ((!ctx || stream->ctx == ctx) && has_work_up_to(stream, sequence))
				break;
		if (stream)
			queue_wait(stream, sequence);
	} while (stream);
	return context_status(ctx);
}

CUresult queue_list_busy(CUstream **list, size_t *count)
{
	CUstream stream;
	size_t room = 1;

	TAILQ_FOREACH(stream, &busy_streams, busy)
		room++;
	*list = calloc(room, sizeof(CUstream));
	if (!*list)
		return CUDA_ERROR_OUT_OF_MEMORY;
	TAILQ_FOREACH(stream, &busy_streams, busy)
		(*list)[(*count)++] = object_get(stream);
	return CUDA_SUCCESS;
}

void queue_destroy_after_work(struct object *object)
{
	object_get(object);
	queue_wait_context((CUcontext)object->parent);
	object_destroy(object);
	object_put(object);
}
