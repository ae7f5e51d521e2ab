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
#include <sys/param.h>

#include "backlog.h"
#include "channel.h"
#include "cuda_worker.h"
#include "deferred.h"
#include "history.h"
#include "progress.h"
#include "role.h"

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
static struct command *_Atomic next_job;

bool backlog_has_job(void)
{
	return next_job;
}

bool backlog_is_full(void)
{
	return nr_full;
}

bool any_job(const struct command *job, const struct command *command)
{
	return true;
}

bool job_in_context(const struct command *job, const struct command *command)
{
	return queue_context(job->queue) == command->context;
}

/* What synchronising a stream waits for. */
bool job_in_stream(const struct command *job, const struct command *command)
{
	return job->queue == command->queue ||
	       (command->queue && queue_is_default(command->queue) && job_in_order(job, command));
}

/* What new work in a stream waits for. */
bool job_in_order(const struct command *job, const struct command *command)
{
	return command->queue && queues_are_ordered(job->queue, command->queue);
}

bool job_changes_object(const struct command *job, const struct command *command)
{
	return job->changes_ordered && job->ordered == command->ordered;
}

/* Which events a graph's launch records and waits for is not kept, so any of these may matter. */
bool job_has_event_node(const struct command *job, const struct command *command)
{
	return job->ordered && job->ordered->has_node;
}

static struct command *find_older(struct command *command, job_filter *filter)
{
	struct queue *queue;
	struct command *job;

	command->sequence = command->sequence ?: ++last_sequence;
	TAILQ_FOREACH(queue, &busy, busy) {
		TAILQ_FOREACH_REVERSE(job, &queue->jobs, jobs, link) {
			if (job->sequence < command->sequence && filter(job, command))
				return job;
		}
	}
	return NULL;
}

bool backlog_holds_up(struct command *command, job_filter *filter)
{
	return find_older(command, filter);
}

void backlog_wait(struct command *command, job_filter *filter)
{
	struct waiter waiter;
	struct command *job;

	while ((job = find_older(command, filter))) {
		sem_init(&waiter.woken, 0, 0);
		SLIST_INSERT_HEAD(&job->waiters, &waiter, link);
		role_wait(&waiter.woken);
	}
}

void backlog_wait_for_all(struct command *command, job_filter *filter)
{
	command->sequence = UINT64_MAX;
	backlog_wait(command, filter);
}

struct command *backlog_next_head(struct command *head)
{
	struct queue *queue = head ? TAILQ_NEXT(head->queue, busy) : TAILQ_FIRST(&busy);

	return queue ? TAILQ_FIRST(&queue->jobs) : NULL;
}

static bool may_start(struct command *job)
{
	for (struct command *head = NULL; (head = backlog_next_head(head));) {
		if (head->sequence < job->sequence && job_in_order(head, job))
			return false;
	}
	return !job->ordered || job->ordered->finished >= job->after_changes;
}

static void choose_next_job(void)
{
	struct command *head = NULL;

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
	channel.window->congested = nr_congested;
}

static void put_last(struct command *command)
{
	command->sequence = ++last_sequence;
	command->after_changes = command->ordered ? command->ordered->submitted : 0;
}

static void enqueue(struct command *job)
{
	struct queue *queue = job->queue;

	if (!queue->weight) {
		TAILQ_INIT(&queue->jobs);
		TAILQ_INSERT_TAIL(&busy, queue, busy);
	}
	TAILQ_INSERT_TAIL(&queue->jobs, job, link);
	job->weight = 1 + job->payload_size / WEIGHT_BYTES;
	weigh(queue, queue->weight + job->weight);
	if (job->changes_ordered) {
		job->ordered->submitted++;
		job->ordered->changed_on = queue->handle.object.id;
	}
	progress_note(job);
}

static void dequeue(struct command *job)
{
	struct queue *queue = job->queue;
	struct waiter *waiter;

	TAILQ_REMOVE(&queue->jobs, job, link);
	weigh(queue, queue->weight - job->weight);
	/* The queue goes behind the others, so that each gets its share. */
	TAILQ_REMOVE(&busy, queue, busy);
	if (queue->weight)
		TAILQ_INSERT_TAIL(&busy, queue, busy);
	if (job->changes_ordered)
		job->ordered->finished++;
	/* A waiter needs the role before it can go on, so its entry lasts through this loop. */
	SLIST_FOREACH(waiter, &job->waiters, link)
		role_wake(&waiter->woken);
	choose_next_job();
}

/* The copy has its own arguments and payload, and its own hold on each object. */
static struct command *copy_of(const struct command *command)
{
	const struct call_info *call = command->handler->call;
	size_t args_size = roundup(call->args_size, 8);
	struct command *job = xcalloc(1, sizeof(*job) + args_size + command->payload_size + 1);

	*job = *command;
	job->args = memcpy(job + 1, command->args, call->args_size);
	job->payload = memcpy((char *)job->args + args_size, command->payload, job->payload_size);
	for_each_arg(arg, call) {
		char **block = (char **)arg_pointer(arg, job->args);
		enum arg_role role = arg_role(arg, command->args);

		if ((role == ROLE_IN || role == ROLE_TEXT || role == ROLE_REST) && *block)
			*block = job->payload + (*block - command->payload);
	}
	job->nr_held = 0;
	job->more_held = NULL;
	for (unsigned int i = 0; i < command->nr_held; i++)
		command_hold(job, command_held(command, i));
	return job;
}

struct command *backlog_park(struct command *command, bool running)
{
	struct command *job;

	put_last(command);
	job = copy_of(command);
	job->slot = PROTO_NO_SLOT;
	job->state = running ? JOB_RUNNING : JOB_PARKED;
	if (job->record)
		job->record->job = job;
	nr_parked++;
	enqueue(job);
	/* A job behind another cannot start, and the newest holds up none. */
	if (!next_job && job == TAILQ_FIRST(&job->queue->jobs))
		choose_next_job();
	return job;
}

void backlog_finish(struct command *job)
{
	if (job->record) {
		job->record->job = NULL;
		record_settle(job->record);
	}
	nr_parked--;
	dequeue(job);
	command_release(job);
	buffer_clear(&job->data);
	free(job);
}

void backlog_serve(void)
{
	struct command *job = next_job;

	job->state = JOB_RUNNING;
	choose_next_job();
	deferred_add(job->queue, command_execute(job));
	if (job->state == JOB_RUNNING)
		backlog_finish(job);
}

void backlog_open_fence(struct command *job)
{
	job->state = FENCE_OPEN;
	choose_next_job();
}

bool backlog_would_park(struct command *command)
{
	put_last(command);
	return command->must_park || !may_start(command);
}

/* A command that is parked is answered at once, so its own failure will be a deferred one. */
CUresult backlog_submit(struct command *command)
{
	CUresult ret;

	if (backlog_would_park(command)) {
		backlog_park(command, false);
		return CUDA_SUCCESS;
	}
	command->state = JOB_RUNNING;
	enqueue(command);
	ret = command_execute(command);
	dequeue(command);
	return ret;
}

CUresult stream_has_room(struct command *command, struct handle *stream)
{
	return command->queue && command->queue->congested ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
