// SPDX-License-Identifier: MIT
/*
 * The failures of commands that had no reply. The next call that waits for anything in the
 * context returns such a failure. So does the next that waits for the stream where it happened,
 * or else one thread could take the error and leave another with stale data.
 */
#include "deferred.h"

static LIST_HEAD(, queue) failed;

void deferred_add(struct queue *queue, CUresult result)
{
	if (!result)
		return;
	queue->reported_elsewhere = false;
	if (queue->deferred)
		return;
	queue->deferred = result;
	LIST_INSERT_HEAD(&failed, queue, failed);
}

bool deferred_any(void)
{
	return !LIST_EMPTY(&failed);
}

static void clear(struct queue *queue)
{
	queue->deferred = CUDA_SUCCESS;
	LIST_REMOVE(queue, failed);
}

static bool has_waited_for(const struct command *command, const struct queue *queue)
{
	if (command->queue)
		return queues_are_ordered(command->queue, queue);
	return !command->ordered || command->ordered->changed_on == queue->handle.object.id;
}

CUresult deferred_report(const struct command *command, const struct handle *context)
{
	CUresult ret = CUDA_SUCCESS;

	for (struct queue *queue = LIST_FIRST(&failed), *next; queue; queue = next) {
		bool waited = has_waited_for(command, queue);

		next = LIST_NEXT(queue, failed);
		if ((context && queue_context(queue) != context) ||
		    (queue->reported_elsewhere && !waited))
			continue;
		/* The list ends with the oldest. */
		ret = queue->deferred;
		queue->reported_elsewhere = true;
		if (waited)
			clear(queue);
	}
	return ret;
}

void deferred_forget(struct handle *handle)
{
	struct queue *queue = (struct queue *)handle;

	if (!queue->deferred)
		return;
	if (context_of(handle) && !queue->reported_elsewhere)
		deferred_add((struct queue *)context_of(handle), queue->deferred);
	clear(queue);
}
