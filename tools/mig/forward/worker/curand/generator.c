// SPDX-License-Identifier: MIT
/* The host's cuRAND. A generator writes either to device memory or to a reply. */
#include "curand_worker.h"
#include "forward/worker/library/host.h"
#include "forward/worker/library/task.h"

struct curand curand;
const struct handle_ops generator_ops = { .size = sizeof(struct turns) };

void *curand_open(void)
{
	return host_library_open(HOST_CURAND);
}

/* A generator for the host would have the CPU write to whatever address it is given. */
static void begin(struct task *task, CUstream stream)
{
	const struct curand_routine_args *args = task->command->args;

	if (task_require(task, args->on_device == args->generator->object.flags) && args->on_device)
		TASK_STEP(task, curand.curandSetStream(task->real, stream));
}

CUresult generator_run(struct command *command)
{
	return task_run(command, begin);
}
