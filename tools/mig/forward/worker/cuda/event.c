// SPDX-License-Identifier: MIT
/* Events, through which streams also join a capture. */
#include "capture.h"
#include "context.h"
#include "forward/worker/core/progress.h"
#include "hooks.h"
#include "mark.h"

struct event {
	struct ordered ordered;
	/* The id of the capture that it was last recorded in. */
	uint64_t capture;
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
