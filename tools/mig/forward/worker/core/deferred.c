// SPDX-License-Identifier: MIT
/*
 * The failures of commands that had no reply. The next call that waits for anything in the
 * context returns such a failure. So does the next that waits for the stream where it happened,
 * or else one thread could take the error and leave another with stale data.
 */
#include "forward/worker/worker.h"

static LIST_HEAD(, queue) failed;

void deferred_add(struct queue *queue, CUresult result)
{
	if (!result)
		return;
	queue->told = false;
	if (queue->deferred)
		return;
	queue->deferred = result;
	LIST_INSERT_HEAD(&failed, queue, failed);
}

static void clear(struct queue *queue)
{
	queue->deferred = CUDA_SUCCESS;
	LIST_REMOVE(queue, failed);
}

static bool has_waited_for(const struct call *call, const struct queue *queue)
{
	if (call->queue)
		return queues_are_ordered(call->queue, queue);
	return !call->event || call->event->recorded_on == queue->owner->object.id;
}

CUresult deferred_report(const struct call *call, const struct handle *context)
{
	CUresult ret = CUDA_SUCCESS;

	for (struct queue *queue = LIST_FIRST(&failed), *next; queue; queue = next) {
		bool waited = has_waited_for(call, queue);

		next = LIST_NEXT(queue, failed);
		if ((context && queue_context(queue) != context) || (queue->told && !waited))
			continue;
		/* The list ends with the oldest. */
		ret = queue->deferred;
		queue->told = true;
		if (waited)
			clear(queue);
	}
	return ret;
}

void deferred_forget(struct handle *handle)
{
	struct queue *queue = &handle->queue;

	if (!queue->deferred)
		return;
	if (context_of(handle) && !queue->told)
		deferred_add(&context_of(handle)->queue, queue->deferred);
	clear(queue);
}
