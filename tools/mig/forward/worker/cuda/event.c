// SPDX-License-Identifier: MIT
/* Events, through which streams also join a capture. */
#include "capture.h"
#include "context.h"
#include "event.h"
#include "forward/worker/core/history.h"
#include "forward/worker/core/progress.h"
#include "forward/worker/core/transfer.h"
#include "hooks.h"
#include "mark.h"

struct event {
	struct ordered ordered;
	/* The id of the capture that it was last recorded in. */
	uint64_t capture;
	/* A restore records it anew. In milliseconds, this is how much earlier that really was. */
	double age;
	bool is_restored;
};

const struct handle_ops event_ops = { sizeof(struct event), .clear = progress_forget_event };

/* Without CU_EVENT_BLOCKING_SYNC the driver spins on an event, whatever its context's flags. */
CUresult event_create(struct handle *context, CUevent *event, unsigned int flags)
{
	context_switch(context);
	return driver.cuEventCreate(event, context && context_spins(context) ?
					   flags : flags | CU_EVENT_BLOCKING_SYNC);
}

CUresult event_note_capture(struct command *command)
{
	((struct event *)command->ordered)->capture = command->queue ? command->queue->capture : 0;
	((struct event *)command->ordered)->is_restored = false;
	return CUDA_SUCCESS;
}

/* With a flag, a capture gives the event a node. */
static void note_node(struct command *command, unsigned int flags)
{
	if (flags && capture_of(command->queue))
		graph_use_event(capture_of(command->queue), &command->ordered->handle);
}

CUresult event_note_external(struct command *command, unsigned int flags)
{
	note_node(command, flags);
	return event_note_capture(command);
}

CUresult await_graph_events(struct command *command)
{
	if (command->ordered->has_node && command->slot != PROTO_NO_SLOT)
		backlog_wait(command, job_has_event_node);
	return CUDA_SUCCESS;
}

/*
 * Jobs and waits that use the event mean its last record, and a new record must not wait for
 * them. So they keep the driver's event, and the guest's id gets another. A node must go on meaning
 * the same event, so there the record does wait.
 */
CUresult event_renew(struct command *command, struct handle **event)
{
	struct object *old = &(*event)->object;
	CUevent real;
	CUresult ret;

	await_graph_events(command);
	if (old->users > 1 && !command->ordered->has_node) {
		ret = handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY :
		      event_create(context_of(old), &real, old->flags);
		if (ret)
			return ret;
		history_pass_on(*event);
		object_hide(old);
		*event = handle_get(KIND_EVENT, real, old->id, context_of(old), NULL);
		(*event)->object.flags = old->flags;
		command_hold(command, *event);
		command->ordered = (struct ordered *)*event;
	}
	return event_note_capture(command);
}

CUresult events_are_recorded(struct command *command, float *milliseconds, struct handle *start,
			     struct handle *end)
{
	const struct ordered *a = (struct ordered *)start, *b = (struct ordered *)end;

	return a->finished == a->submitted && b->finished == b->submitted ? CUDA_SUCCESS :
									    CUDA_ERROR_NOT_READY;
}

static double age_of(const struct event *event)
{
	return event->is_restored ? event->age : 0;
}

CUresult event_add_ages(float *milliseconds, struct handle *start, struct handle *end)
{
	const struct event *a = (struct event *)start, *b = (struct event *)end;

	if (a->is_restored && b->is_restored)
		*milliseconds = 0;
	if (a->is_restored || b->is_restored)
		*milliseconds += (float)(age_of(a) - age_of(b));
	return CUDA_SUCCESS;
}

/* During a save: for each context, the event from which ages are measured. */
static struct reference_point {
	struct handle *context;
	CUevent event;
	/* One event stands for all that the last restore recorded, so that they keep their gaps. */
	CUevent restored;
} points[MAX_CONTEXTS];

static CUresult time_since(float *milliseconds, const struct event *event)
{
	struct handle *context = context_of(event);
	struct reference_point *point = points;
	CUevent real = event->ordered.handle.real;

	while (point->context && point->context != context)
		point++;
	if (!point->context && !driver.cuEventCreate(&point->event, 0)) {
		point->context = context;
		driver.cuEventRecord(point->event, NULL);
		driver.cuEventSynchronize(point->event);
	}
	if (event->is_restored && !point->restored)
		point->restored = real;
	return driver.cuEventElapsedTime_v2(milliseconds,
					    event->is_restored ? point->restored : real,
					    point->event);
}

void events_end_transfer(void)
{
	for (struct reference_point *each = points; each < points + MAX_CONTEXTS; each++) {
		if (each->context)
			driver.cuEventDestroy_v2(each->event);
		*each = (struct reference_point){};
	}
}

/* With the GPU idle, all that an event has is whether it was recorded, and when. */
void event_transfer(struct transfer *transfer, struct handle *handle)
{
	struct event *event = (struct event *)handle;
	bool timed = !(handle->object.flags & CU_EVENT_DISABLE_TIMING), recorded = false;
	float since = 0;
	double age;

	context_switch(context_of(handle));
	if (!transfer->restoring && !driver.cuEventQuery(handle->real))
		recorded = !timed || !time_since(&since, event);
	age = since + age_of(event);
	TRANSFER(transfer, recorded);
	transfer_bytes(transfer, &age, sizeof(age));
	if (!transfer->restoring || !recorded)
		return;
	transfer_check(transfer, driver.cuEventRecord(handle->real, NULL), "record an event");
	/* A graph may record it again, which no command shows. */
	event->is_restored = !event->ordered.has_node;
	event->age = age;
}

static bool joins_capture(const struct command *command, struct handle *stream)
{
	return stream && !capture_of(command->queue) &&
	       object_find(((struct event *)command->ordered)->capture, KIND_CAPTURE);
}

/* A capture must not take in the older jobs of a stream that joins it. */
CUresult before_wait_event(struct command *command, struct handle *stream, struct handle *event,
			   unsigned int flags)
{
	await_graph_events(command);
	if (command->slot != PROTO_NO_SLOT && joins_capture(command, stream)) {
		backlog_wait(command, job_in_order);
		mark_add(command->queue);
	}
	return CUDA_SUCCESS;
}

CUresult join_capture(struct command *command, struct handle *stream, struct handle *event,
		      unsigned int flags)
{
	note_node(command, flags);
	if (joins_capture(command, stream) && !(flags & CU_EVENT_WAIT_EXTERNAL))
		command->queue->capture = ((struct event *)event)->capture;
	return CUDA_SUCCESS;
}
