// SPDX-License-Identifier: MIT
/*
 * A queue is watched from when a command may have given it work until the driver says that it has
 * none. Meanwhile its cell in the window is set, and so are those of whatever waits for it: its
 * context and, for a blocking stream, the default stream. Its events are watched first, in order.
 *
 * The guest reads `seen`, then a cell, then `valid`. So a cell is set before `seen` passes the
 * command, and `valid` is brought up to date before either says that something is done.
 */
#include <unistd.h>

#include "channel.h"
#include "cuda_worker.h"
#include "deferred.h"
#include "progress.h"
#include "ring.h"
#include "role.h"

#define LOOK_WAIT_US 100

static TAILQ_HEAD(, queue) in_flight = TAILQ_HEAD_INITIALIZER(in_flight);
/* The objects that are shown in each cell. */
static uint32_t counts[PROTO_CELLS];
/* Watched, but not yet shown. Short work is done before the guest need hear of it. */
static struct queue *unshown;
static unsigned int nr_watched, nr_distrusted, scheduling;
static bool looking, noted, has_news, synchronizes;
/* The window's are only ever written from these. */
static uint32_t pulses, seen;
static bool valid;
static void (*when_idle)(void);

#define tell(word, value) atomic_store_explicit(&channel.window->word, value, memory_order_release)

static void update_validity(void)
{
	bool now = !nr_distrusted && !deferred_any() && !object_count(KIND_CAPTURE);

	if (now == valid)
		return;
	valid = now;
	has_news = true;
	tell(progress.valid, valid);
}

static void count(uint32_t cell, bool more)
{
	if (more ? counts[cell]++ : --counts[cell])
		return;
	if (!more)
		update_validity();
	tell(pending[cell], more);
	has_news = true;
}

static void show_event(struct ordered *event, bool shown)
{
	if (event->watch.shown != shown)
		count(cell_of(event->handle.object.id), shown);
	event->watch.shown = shown;
}

static void show_queue(struct queue *queue, bool shown)
{
	uint64_t context = queue_context(queue)->object.id;

	if (unshown == queue)
		unshown = NULL;
	if (queue->watch.shown == shown)
		return;
	queue->watch.shown = shown;
	count(cell_of(context), shown);
	if (!queue_is_default(queue))
		count(cell_of(queue->handle.object.id), shown);
	if (queues_are_ordered(queue, (struct queue *)queue_context(queue)))
		count(cell_of_default_stream(context), shown);
}

static void watch_queue(struct queue *queue)
{
	queue->watch.notes++;
	if (queue->watched)
		return;
	queue->watched = true;
	nr_watched++;
	TAILQ_INIT(&queue->events);
	TAILQ_INSERT_TAIL(&in_flight, queue, in_flight);
	if (unshown)
		show_queue(unshown, true);
	unshown = queue;
}

/* Moves @event to the end of a queue's list. With NULL it stays as it is shown. */
static void set_watcher(struct ordered *event, struct queue *queue)
{
	if (event->watcher)
		TAILQ_REMOVE(&event->watcher->events, event, link);
	event->watcher = queue;
	event->watch.notes++;
	if (!queue)
		return;
	watch_queue(queue);
	TAILQ_INSERT_TAIL(&queue->events, event, link);
}

static void retire(struct queue *queue)
{
	TAILQ_REMOVE(&in_flight, queue, in_flight);
	queue->watched = false;
	nr_watched--;
	show_queue(queue, false);
}

void progress_note(const struct command *command)
{
	struct ordered *event = command->ordered;
	struct queue *queue = command->queue;

	if (!queue)
		return;
	noted = true;
	scheduling = queue_context(queue)->object.flags & CU_CTX_SCHED_MASK;
	if (!channel.wants_progress)
		return;
	watch_queue(queue);
	if (!command->changes_ordered || event->handle.object.kind != KIND_EVENT)
		return;
	event->in_graph |= command->handler->call->number == CALL_cuEventRecordWithFlags &&
			   ((const struct cuEventRecordWithFlags_args *)command->args)->flags;
	show_event(event, true);
	set_watcher(event, event->in_graph || object_find(queue->capture, KIND_CAPTURE) ? NULL :
											  queue);
}

void progress_note_mark(struct ordered *event)
{
	if (channel.wants_progress)
		set_watcher(event, (struct queue *)context_of(event));
}

void progress_note_shared(struct ordered *event)
{
	event->in_graph = true;
	if (!channel.wants_progress)
		return;
	set_watcher(event, NULL);
	show_event(event, true);
}

void progress_distrust(struct handle *context)
{
	struct queue *queue = (struct queue *)context;

	if (!queue || queue->distrusted)
		return;
	queue->distrusted = true;
	nr_distrusted++;
}

/* A stream's work outlives it. The context takes over its events, and has a mark for the rest. */
void progress_forget_queue(struct handle *handle)
{
	struct queue *queue = (struct queue *)handle, *heir = (struct queue *)context_of(handle);

	nr_distrusted -= queue->distrusted;
	if (!queue->watched)
		return;
	if (heir) {
		watch_queue(heir);
		show_queue(heir, true);
	}
	while (!TAILQ_EMPTY(&queue->events))
		set_watcher(TAILQ_FIRST(&queue->events), heir);
	retire(queue);
}

void progress_forget_event(struct handle *event)
{
	set_watcher((struct ordered *)event, NULL);
	show_event((struct ordered *)event, false);
}

void progress_synchronize_too(void)
{
	synchronizes = true;
}

static CUresult ask_of_stream(CUstream stream, bool and_wait)
{
	CUresult ret = driver.cuStreamQuery(stream);

	return ret || !and_wait ? ret : driver.cuStreamSynchronize(stream);
}

static CUresult ask_of_event(CUevent event, bool and_wait)
{
	CUresult ret = driver.cuEventQuery(event);

	return ret || !and_wait ? ret : driver.cuEventSynchronize(event);
}

/* A failure is left for the guest to ask about. If it is a fault, the stream has it too. */
static void look_at_event(struct ordered *event, bool and_wait)
{
	uint64_t notes = event->watch.notes;
	CUresult ret;

	if (event->finished != event->submitted)
		return;
	context_switch(context_of(event));
	ret = SELDOM_BLOCKING(ask_of_event(event->handle.real, and_wait));
	if (is_fault(ret))
		progress_distrust(context_of(event));
	if (ret == CUDA_ERROR_NOT_READY || notes != event->watch.notes)
		return;
	set_watcher(event, NULL);
	if (!ret)
		show_event(event, false);
}

static void look_at_queue(struct queue *queue, bool and_wait)
{
	uint64_t notes = queue->watch.notes;
	CUresult ret;

	if (queue->weight)
		return;
	context_switch(queue_context(queue));
	ret = SELDOM_BLOCKING(ask_of_stream(queue_stream(queue), and_wait));
	if (ret == CUDA_ERROR_NOT_READY)
		return;
	if (ret)
		progress_distrust(queue_context(queue));
	if (notes == queue->watch.notes)
		retire(queue);
}

/* During a capture, a query could spoil it. */
bool progress_in_flight(void)
{
	return !TAILQ_EMPTY(&in_flight) && !looking && !object_count(KIND_CAPTURE);
}

bool progress_is_idle(void)
{
	return TAILQ_EMPTY(&in_flight);
}

void progress_when_idle(void (*function)(void))
{
	when_idle = function;
}

void progress_start_afresh(void)
{
	tell(progress.valid, false);
	tell(congested, 0);
	for (size_t i = 0; i < PROTO_CELLS; i++)
		tell(pending[i], false);
}

bool progress_was_in_flight(void)
{
	bool was = noted;

	noted = false;
	return was || progress_in_flight();
}

unsigned int progress_scheduling(void)
{
	return scheduling;
}

bool progress_look(void)
{
	struct queue *queue = TAILQ_FIRST(&in_flight);
	bool and_wait = synchronizes || library_was_loaded();
	struct ordered *event;
	struct object *held;
	bool done;

	if (!progress_in_flight())
		return false;
	TAILQ_REMOVE(&in_flight, queue, in_flight);
	TAILQ_INSERT_TAIL(&in_flight, queue, in_flight);
	event = TAILQ_FIRST(&queue->events);
	held = event ? &event->handle.object : &queue->handle.object;
	/* Another thread is destroying it. */
	if (held->in_unused)
		return false;
	object_hold(held);
	looking = true;
	if (event)
		look_at_event(event, and_wait);
	else
		look_at_queue(queue, and_wait);
	looking = false;
	done = event ? !event->watcher : !queue->watched;
	object_release(held);
	handles_reap();
	if (when_idle && progress_is_idle())
		when_idle();
	return done;
}

void progress_look_at_all(void)
{
	for (unsigned int left = nr_watched; left && !ring_has_command();)
		left = progress_look() ? nr_watched : left - 1;
}

bool progress_await_look(void)
{
	if (!looking)
		return false;
	BLOCKING(usleep(LOOK_WAIT_US));
	return true;
}

void progress_publish(bool pulse)
{
	if (!channel.wants_progress)
		return;
	if (unshown)
		show_queue(unshown, true);
	update_validity();
	if (!pulse && !has_news && seen == ring_position())
		return;
	has_news = false;
	seen = ring_position();
	tell(progress.seen, seen);
	tell(progress.pulse.value, ++pulses);
}
