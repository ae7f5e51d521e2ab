/* SPDX-License-Identifier: MIT */
/* A task is one call of a library in a stream, with what was made for it and ends with it. */
#pragma once

#include <pthread.h>

#include "forward/worker/core/command.h"
#include "forward/worker/core/role.h"

/* A library's handle has one stream at a time, so its tasks take turns. */
struct turns {
	struct handle handle;
	pthread_mutex_t lock;
};

struct task {
	struct command *command;
	/* The library's handle. */
	void *real;
	/* The first failure, the worker's or the library's. No call is made after one. */
	CUresult refusal;
	uint32_t status;
	/* What a routine's query says that it needs: elements or bytes, and the host's bytes. */
	int elements;
	size_t device_bytes, host_bytes;

	unsigned int nr_endings;
	struct ending {
		void (*end)(struct task *task, void *made, void *result);
		void *made, *result;
	} endings[16];
};

/* These give the task's status. The second is for a call that never waits for the device. */
#define TASK_CALL(task, call) TASK_STEP(task, SELDOM_BLOCKING((uint32_t)(call)))
#define TASK_STEP(task, call) \
	(task_has_failed(task) ? (task)->status : ((task)->status = (call)))

static inline bool task_has_failed(const struct task *task)
{
	return task->refusal || task->status;
}

/* Left with no current context, a library's Runtime would make itself one. */
static inline CUresult needs_context(const struct command *command)
{
	return command->context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* Refuses the task unless @holds, and returns whether it can go on. */
static inline bool task_require(struct task *task, bool holds)
{
	if (!holds && !task_has_failed(task))
		task->refusal = CUDA_ERROR_INVALID_VALUE;
	return holds && !task_has_failed(task);
}

/* Requires the guest to own @size bytes at @pointer, and returns that. */
void *task_own(struct task *task, const void *pointer, uint64_t size);
/* Has @end called when the task is over, before those that were added earlier. */
void task_end_with(struct task *task, void (*end)(struct task *task, void *made, void *result),
		   void *made, void *result);

/*
 * The two hooks of a call whose first argument is a struct turns. @begin gives the handle its
 * stream and settings. Unless the call is a routine, it does the work too.
 */
CUresult task_prepare(struct command *command);
CUresult task_run(struct command *command, void (*begin)(struct task *task, CUstream stream));
