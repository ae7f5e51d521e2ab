// SPDX-License-Identifier: MIT
#include <assert.h>

#include "forward/worker/core/backlog.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/cuda/capture.h"
#include "task.h"

void *task_own(struct task *task, const void *pointer, uint64_t size)
{
	uint64_t address = (uintptr_t)pointer;

	if (command_hold_span(task->command, address, size) ||
	    window_range(address - (uintptr_t)channel.window, size ?: 1))
		return (void *)pointer;
	task_require(task, !size);
	return NULL;
}

void task_end_with(struct task *task, void (*end)(struct task *task, void *made, void *result),
		   void *made, void *result)
{
	assert(task->nr_endings < ARRAY_SIZE(task->endings));
	task->endings[task->nr_endings++] = (struct ending){ end, made, result };
}

/* A command that is parked is answered at once, which suits neither a result nor a status. */
CUresult task_prepare(struct command *command)
{
	if (command->context && command->slot != PROTO_NO_SLOT) {
		command->runs_now = true;
		backlog_wait(command, job_in_order);
	}
	return needs_context(command);
}

/* A graph uses the handles, because its kernels may use code and memory that they have. */
static void account(struct command *command)
{
	const struct call_info *call = command->handler->call;
	bool has_memory = false;

	for_each_arg(arg, call)
		has_memory |= arg_role(arg, command->args) == ROLE_DEVICE;
	for_each_arg(arg, call) {
		if (has_memory && arg->role == ROLE_USE && arg->kind != KIND_STREAM)
			stream_account(command->queue, *arg_pointer(arg, command->args),
				       arg == call->args, 0);
	}
}

CUresult task_run(struct command *command, void (*begin)(struct task *task, CUstream stream))
{
	struct turns *turns = *(struct turns **)command->args;
	struct task task = { .command = command, .real = turns->handle.real };

	if (pthread_mutex_trylock(&turns->lock))
		BLOCKING(pthread_mutex_lock(&turns->lock));
	begin(&task, queue_stream(command->queue));
	if (command->handler->invoke)
		command->handler->invoke(command->args, &task);
	while (task.nr_endings--) {
		const struct ending *ending = &task.endings[task.nr_endings];

		ending->end(&task, ending->made, ending->result);
	}
	pthread_mutex_unlock(&turns->lock);
	if (!task_has_failed(&task))
		account(command);
	return library_status(command, task.status) ?: task.refusal;
}
