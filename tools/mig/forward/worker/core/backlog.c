// SPDX-License-Identifier: MIT
/*
 * Keeps one stream's wait from holding up the others. The driver blocks its caller when a
 * stream's queue is full, and a fence stops a stream on purpose. The asynchronous commands that
 * have to follow are then parked here as jobs, and all other commands go ahead.
 *
 * A command is in its stream's queue while the driver is taking it, even if it was never parked.
 */
#include <stdlib.h>
#include <string.h>

#include "forward/worker/worker.h"

/* A job weighs 1, and 1 more for each of these in its payload. */
#define WEIGHT_BYTES	4096
/* The guest is asked to hold back from this weight on, until half is left. */
#define CONGESTED	1024
/* A guest that holds back can overshoot by only a ring's worth, which stays below this. */
#define FULL		8192

struct waiter {
	SLIST_ENTRY(waiter) link;
	sem_t woken;
};

static TAILQ_HEAD(, queue) busy = TAILQ_HEAD_INITIALIZER(busy);
static uint64_t last_sequence;
static unsigned int nr_parked, nr_congested;
static atomic_uint nr_full;
/* A parked job that may start. */
static struct call *_Atomic next_job;

bool backlog_has_job(void)
{
	return next_job;
}

bool backlog_is_full(void)
{
	return nr_full;
}

static bool is_default(const struct queue *queue)
{
	return queue->owner->object.kind == OBJECT_CONTEXT;
}

struct handle *queue_context(const struct queue *queue)
{
	return is_default(queue) ? queue->owner : context_of(queue->owner);
}

bool queues_are_ordered(const struct queue *a, const struct queue *b)
{
	const struct queue *other = is_default(a) ? b : a;

	return a == b || ((is_default(a) || is_default(b)) &&
			  queue_context(a) == queue_context(b) &&
			  !(other->owner->flags & CU_STREAM_NON_BLOCKING));
}

bool any_job(const struct call *job, const struct call *call)
{
	return true;
}

bool job_in_context(const struct call *job, const struct call *call)
{
	return queue_context(job->queue) == call->context;
}

/* What synchronising a stream waits for. */
bool job_in_stream(const struct call *job, const struct call *call)
{
	return job->queue == call->queue ||
	       (call->queue && is_default(call->queue) && job_in_order(job, call));
}

/* What new work in a stream waits for. */
bool job_in_order(const struct call *job, const struct call *call)
{
	return call->queue && queues_are_ordered(job->queue, call->queue);
}

bool job_of_exec(const struct call *job, const struct call *call)
{
	return job->exec == call->exec;
}

static struct call *find_older(struct call *call, job_filter *filter)
{
	struct queue *queue;
	struct call *job;

	call->sequence = call->sequence ?: ++last_sequence;
	TAILQ_FOREACH(queue, &busy, busy) {
		TAILQ_FOREACH_REVERSE(job, &queue->jobs, jobs, link) {
			if (job->sequence < call->sequence && filter(job, call))
				return job;
		}
	}
	return NULL;
}

bool backlog_holds_up(struct call *call, job_filter *filter)
{
	return find_older(call, filter);
}

void backlog_wait(struct call *call, job_filter *filter)
{
	struct waiter waiter;
	struct call *job;

	while ((job = find_older(call, filter))) {
		sem_init(&waiter.woken, 0, 0);
		SLIST_INSERT_HEAD(&job->waiters, &waiter, link);
		role_wait(&waiter.woken);
	}
}

struct call *backlog_next_head(struct call *head)
{
	struct queue *queue = head ? TAILQ_NEXT(head->queue, busy) : TAILQ_FIRST(&busy);

	return queue ? TAILQ_FIRST(&queue->jobs) : NULL;
}

static bool may_start(struct call *job)
{
	for (struct call *head = NULL; (head = backlog_next_head(head));) {
		if (head->sequence < job->sequence && job_in_order(head, job))
			return false;
	}
	if (job->event && job->event->recorder && job->event->recorder != job)
		return false;
	/* The driver runs the launches of one graph in the order in which it gets them. */
	return !job->exec || job->exec->users == 1 || !find_older(job, job_of_exec);
}

static void choose_next_job(void)
{
	struct call *head = NULL;

	if (!nr_parked && !next_job)
		return;
	do
		head = backlog_next_head(head);
	while (head && (head->state != JOB_PARKED || !may_start(head)));
	next_job = head;
}

static void weigh(struct queue *queue, unsigned int weight)
{
	bool congested = weight >= (queue->congested ? CONGESTED / 2 : CONGESTED);
	bool full = weight >= FULL, was_full = queue->weight >= FULL;

	if (full != was_full)
		nr_full += full ? 1 : -1;
	queue->weight = weight;
	if (congested == queue->congested)
		return;
	queue->congested = congested;
	nr_congested += congested ? 1 : -1;
	channel.window->congested = !!nr_congested;
}

static bool records_event(const struct call *call)
{
	return call->number == CALL_cuEventRecord || call->number == CALL_cuEventRecordWithFlags;
}

static void enqueue(struct call *job)
{
	struct queue *queue = job->queue;

	if (TAILQ_EMPTY(&queue->jobs))
		TAILQ_INSERT_TAIL(&busy, queue, busy);
	TAILQ_INSERT_TAIL(&queue->jobs, job, link);
	job->weight = 1 + job->payload_size / WEIGHT_BYTES;
	weigh(queue, queue->weight + job->weight);
	if (records_event(job))
		job->event->recorder = job;
}

static void dequeue(struct call *job)
{
	struct queue *queue = job->queue;
	struct waiter *waiter;

	TAILQ_REMOVE(&queue->jobs, job, link);
	weigh(queue, queue->weight - job->weight);
	/* Behind the others, so that each queue has its turn. */
	TAILQ_REMOVE(&busy, queue, busy);
	if (!TAILQ_EMPTY(&queue->jobs))
		TAILQ_INSERT_TAIL(&busy, queue, busy);
	if (records_event(job))
		job->event->recorder = NULL;
	/* A waiter needs the role before it can go on, so its entry lasts through this loop. */
	SLIST_FOREACH(waiter, &job->waiters, link)
		sem_post(&waiter->woken);
	choose_next_job();
}

struct call *backlog_park(struct call *call, bool running)
{
	struct call *job = xcalloc(1, sizeof(*job) + call->payload_size + 1);

	call->sequence = ++last_sequence;
	*job = *call;
	job->slot = PROTO_NO_SLOT;
	job->payload = memcpy(job + 1, call->payload, call->payload_size);
	job->state = running ? JOB_RUNNING : JOB_PARKED;
	job->nr_held = 0;
	for (unsigned int i = 0; i < call->nr_held; i++)
		handle_hold(job, call->held[i]);
	nr_parked++;
	enqueue(job);
	/* A job behind another cannot start, and the newest holds up none. */
	if (!next_job && job == TAILQ_FIRST(&job->queue->jobs))
		choose_next_job();
	return job;
}

void backlog_finish(struct call *job)
{
	nr_parked--;
	dequeue(job);
	handles_release(job);
	buffer_clear(&job->data);
	free(job);
}

void backlog_serve(void)
{
	struct call *job = next_job;

	job->state = JOB_RUNNING;
	choose_next_job();
	deferred_add(job->queue, call_handle(job));
	if (job->state == JOB_RUNNING)
		backlog_finish(job);
}

static bool may_start_now(struct call *call)
{
	call->sequence = ++last_sequence;
	return may_start(call);
}

/* A command that is parked is answered at once, so its own failure will be a deferred one. */
CUresult backlog_submit(struct call *call)
{
	CUresult ret = CUDA_SUCCESS;

	if (records_event(call))
		ret = event_renew(call);
	else if (call->number == CALL_launch && call->slot != PROTO_NO_SLOT && !may_start_now(call))
		ret = launch_rehearse(call);
	/* This joins the stream to a capture, which must not take in the stream's older jobs. */
	else if (call->event && call->event->capturing && call->slot != PROTO_NO_SLOT)
		backlog_wait(call, job_in_order);
	if (ret)
		return ret;
	/* A fence outlasts its command. */
	if (call->number == CALL_fence_place || !may_start_now(call)) {
		backlog_park(call, false);
		return CUDA_SUCCESS;
	}
	call->state = JOB_RUNNING;
	enqueue(call);
	ret = call_handle(call);
	dequeue(call);
	return ret;
}

CUresult serve_stream_has_room(struct call *call)
{
	return call->queue && call->queue->congested ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
