// SPDX-License-Identifier: MIT
/*
 * A fence gives the guest a stream to itself, to copy memory that the worker cannot see. It is
 * a job that is reached when the stream's earlier work is done, and that keeps all later work
 * parked until the guest lifts it. The driver knows nothing of it, so it needs neither room in
 * the driver's queue nor the driver's one thread for host functions.
 */
#include "capture.h"
#include "copy.h"
#include "forward/worker/core/deferred.h"
#include "hooks.h"

/* Posted for each placed fence that is reached. */
static sem_t reached;

__attribute__((constructor)) static void start(void)
{
	sem_init(&reached, 0, 0);
}

/* Unlike synchronising, new work in a blocking stream waits for the default stream too. */
static CUresult wait_as_new_work(CUstream stream)
{
	CUevent event;
	CUresult ret;

	ret = driver.cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
	if (ret)
		return ret;
	ret = driver.cuEventRecord(event, stream) ?: driver.cuEventSynchronize(event);
	driver.cuEventDestroy_v2(event);
	return ret;
}

static CUresult drain(struct queue *queue)
{
	CUstream stream = queue_stream(queue);

	if (capture_of(queue))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	context_switch(queue_context(queue));
	if (stream && !(queue->handle.object.flags & CU_STREAM_NON_BLOCKING))
		return BLOCKING(wait_as_new_work(stream));
	return BLOCKING(driver.cuStreamSynchronize(stream));
}

/* fence_enter's arguments are the same. */
static uint64_t cookie_of(const struct command *fence)
{
	return ((const struct fence_place_args *)fence->args)->cookie;
}

CUresult fence_enter(struct command *command, struct handle *stream, uint64_t cookie)
{
	struct command *fence;
	CUresult ret;

	if (!command->queue)
		return CUDA_ERROR_INVALID_CONTEXT;
	fence = backlog_park(command, true);
	backlog_wait(command, job_in_order);
	ret = drain(fence->queue);
	ret = deferred_report(command, queue_context(command->queue)) ?: ret;
	if (ret)
		backlog_finish(fence);
	else
		fence->state = FENCE_OPEN;
	return ret;
}

/* A fence outlasts its command. */
CUresult park_fence(struct command *command, struct handle *stream, uint64_t cookie)
{
	command->must_park = true;
	return command->queue ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* This runs as a job, when those before it are done. */
CUresult fence_place(struct command *fence, struct handle *stream, uint64_t cookie)
{
	CUresult ret = drain(fence->queue);

	fence->state = FENCE_REACHED;
	role_wake(&reached);
	return ret;
}

CUresult fence_await(struct command *command, uint64_t *cookie)
{
	struct command *fence = NULL;

	role_wait(&reached);
	do
		fence = backlog_next_head(fence);
	while (fence->state != FENCE_REACHED);
	fence->state = FENCE_OPEN;
	*cookie = cookie_of(fence);
	return CUDA_SUCCESS;
}

static struct command *find_open(uint64_t cookie)
{
	struct command *fence = NULL;

	do
		fence = backlog_next_head(fence);
	while (fence && (fence->state != FENCE_OPEN || cookie_of(fence) != cookie));
	return fence;
}

CUresult fence_copy(struct command *command, uint64_t cookie, const struct proto_copy *copy)
{
	struct command *fence = find_open(cookie);
	struct queue *queue;
	bool placed;
	CUresult ret;

	if (!fence)
		return CUDA_ERROR_INVALID_VALUE;
	/* A guest can lift the fence during the copy. */
	queue = fence->queue;
	placed = fence->handler->call->number == CALL_fence_place;
	command_hold(command, &queue->handle);
	context_switch(queue_context(queue));
	ret = copy_at_once(command, copy, queue);
	/* The program's call returned long ago. */
	if (placed)
		deferred_add(queue, ret);
	return ret;
}

CUresult fence_lift(struct command *command, uint64_t cookie)
{
	struct command *fence = find_open(cookie);

	if (!fence)
		return CUDA_ERROR_INVALID_VALUE;
	backlog_finish(fence);
	return CUDA_SUCCESS;
}
