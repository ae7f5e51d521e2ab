// SPDX-License-Identifier: MIT
#include "forward/worker/core/progress.h"
#include "hooks.h"
#include "mark.h"

struct mark {
	struct ordered event;

	TAILQ_ENTRY(mark) link;
};

static TAILQ_HEAD(, mark) marks = TAILQ_HEAD_INITIALIZER(marks);

static CUresult destroy(struct handle *mark)
{
	return driver.cuEventDestroy_v2(mark->real);
}

static void clear(struct handle *mark)
{
	TAILQ_REMOVE(&marks, (struct mark *)mark, link);
	progress_forget_event(mark);
}

const struct handle_ops mark_ops = { sizeof(struct mark), destroy, clear };

/* Each new mark has two looked at, so those that are reached do not pile up. */
static void drop_next_if_reached(void)
{
	struct mark *mark = TAILQ_FIRST(&marks);

	if (!mark)
		return;
	if (!mark->event.handle.object.hidden &&
	    driver.cuEventQuery(mark->event.handle.real) != CUDA_ERROR_NOT_READY)
		object_hide(&mark->event.handle.object);
	TAILQ_REMOVE(&marks, mark, link);
	TAILQ_INSERT_TAIL(&marks, mark, link);
}

uint64_t mark_add(struct queue *stream)
{
	struct handle *context = queue_context(stream);
	struct mark *mark;
	CUevent event;

	drop_next_if_reached();
	drop_next_if_reached();
	context_switch(context);
	if (driver.cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) {
		progress_distrust(context);
		return 0;
	}
	if (SELDOM_BLOCKING(driver.cuEventRecord(event, queue_stream(stream))))
		progress_distrust(context);
	mark = handle_get(KIND_MARK, event, object_local_id(), context, NULL);
	TAILQ_INSERT_TAIL(&marks, mark, link);
	progress_note_mark(&mark->event);
	return mark->event.handle.object.id;
}

bool mark_is_reached(uint64_t id, bool wait)
{
	struct handle *mark = handle_find(id, KIND_MARK);
	struct command holder = {};

	if (!mark || !wait)
		return !mark || driver.cuEventQuery(mark->real) != CUDA_ERROR_NOT_READY;
	command_hold(&holder, mark);
	BLOCKING(driver.cuEventSynchronize(mark->real));
	command_release(&holder);
	return true;
}

static bool can_be_asked(CUstream stream)
{
	CUstreamCaptureStatus status;

	return !driver.cuStreamIsCapturing(stream, &status) && !status;
}

void mark_add_if_busy(struct queue *stream)
{
	if (can_be_asked(stream->handle.real) &&
	    driver.cuStreamQuery(stream->handle.real) == CUDA_ERROR_NOT_READY)
		mark_add(stream);
}

static void hold_each(struct command *holder, struct handle *context, uint16_t kind)
{
	for_each_owned(each, &context->object) {
		if (each->object->kind == kind && !each->object->in_unused)
			command_hold(holder, to_handle(each->object));
	}
}

void marks_await(struct handle *context)
{
	struct command holder = {};
	unsigned int i;

	hold_each(&holder, context, KIND_STREAM);
	for (i = 0; i < holder.nr_held; i++)
		mark_add_if_busy((struct queue *)command_held(&holder, i));
	hold_each(&holder, context, KIND_MARK);
	for (; i < holder.nr_held; i++) {
		BLOCKING(driver.cuEventSynchronize(command_held(&holder, i)->real));
		object_hide(&command_held(&holder, i)->object);
	}
	/* While a blocking stream captures, its mark stands for the default stream too. */
	context_switch(context);
	if (can_be_asked(NULL))
		BLOCKING(driver.cuStreamSynchronize(NULL));
	command_release(&holder);
}
