// SPDX-License-Identifier: MIT
/*
 * A fence gives the guest a stream to itself, to copy memory that the worker cannot see. It is
 * a job that is reached when the stream's earlier work is done, and that keeps all later work
 * parked until the guest lifts it. The driver knows nothing of it, so it needs neither room in
 * the driver's queue nor the driver's one thread for host functions.
 */
#include "forward/worker/worker.h"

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

static CUresult drain(struct call *fence)
{
	struct handle *stream = fence->handle[0];
	CUstream real = (CUstream)fence->arg[0];

	if (stream_is_capturing(stream))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	context_switch(queue_context(fence->queue));
	if (stream && !(stream->flags & CU_STREAM_NON_BLOCKING))
		return BLOCKING(wait_as_new_work(real));
	return BLOCKING(driver.cuStreamSynchronize(real));
}

CUresult serve_fence_enter(struct call *call)
{
	struct call *fence;
	CUresult ret;

	if (!call->queue)
		return CUDA_ERROR_INVALID_CONTEXT;
	fence = backlog_park(call, true);
	backlog_wait(call, job_in_order);
	ret = drain(fence);
	ret = deferred_report(call, queue_context(call->queue)) ?: ret;
	if (ret)
		backlog_finish(fence);
	else
		fence->state = FENCE_OPEN;
	return ret;
}

/* This runs as a job, when its turn has come. */
CUresult serve_fence_place(struct call *fence)
{
	CUresult ret;

	if (!fence->queue)
		return CUDA_ERROR_INVALID_CONTEXT;
	ret = drain(fence);
	fence->state = FENCE_REACHED;
	sem_post(&reached);
	return ret;
}

CUresult serve_fence_await(struct call *call)
{
	struct call *fence = NULL;

	role_wait(&reached);
	do
		fence = backlog_next_head(fence);
	while (fence->state != FENCE_REACHED);
	fence->state = FENCE_OPEN;
	call->reply.out[0] = fence->arg[1];
	return CUDA_SUCCESS;
}

static struct call *find_open(uint64_t cookie)
{
	struct call *fence = NULL;

	do
		fence = backlog_next_head(fence);
	while (fence && (fence->state != FENCE_OPEN || fence->arg[1] != cookie));
	return fence;
}

CUresult serve_fence_copy(struct call *call)
{
	struct call *fence = find_open(call->arg[0]);
	struct queue *queue;
	bool placed;
	CUresult ret;

	if (!fence)
		return CUDA_ERROR_INVALID_VALUE;
	/* A guest can lift the fence during the copy. */
	queue = fence->queue;
	placed = fence->number == CALL_fence_place;
	handle_hold(call, queue->owner);
	context_switch(queue_context(queue));
	ret = copy_at_once(call, fence->handle[0]);
	/* The program's call returned long ago. */
	if (placed)
		deferred_add(queue, ret);
	return ret;
}

CUresult serve_fence_lift(struct call *call)
{
	struct call *fence = find_open(call->arg[0]);

	if (!fence)
		return CUDA_ERROR_INVALID_VALUE;
	backlog_finish(fence);
	return CUDA_SUCCESS;
}
