// SPDX-License-Identifier: MIT
/* The host's cuSOLVER, and the workspace in the worker's own memory that some routines want. */
#include <stdlib.h>

#include "forward/worker/cuda/capture.h"
#include "forward/worker/library/host.h"
#include "hooks.h"

struct cusolver cusolver;
const struct handle_ops solver_ops = { .size = sizeof(struct turns) };

void *cusolver_open(void)
{
	return host_library_open(HOST_CUSOLVER);
}

/* The library may have left copies to or from it in the stream. */
static void free_workspace(struct task *task, void *workspace, void *stream)
{
	BLOCKING(driver.cuStreamSynchronize(stream));
	free(workspace);
}

void *host_workspace(struct task *task)
{
	struct queue *queue = task->command->queue;
	void *workspace;

	if (task_has_failed(task) || !task->host_bytes)
		return NULL;
	/* A graph would use it after it has been freed. */
	if (capture_of(queue)) {
		task->refusal = CUDA_ERROR_NOT_SUPPORTED;
		return NULL;
	}
	workspace = calloc(1, task->host_bytes);
	if (workspace)
		task_end_with(task, free_workspace, workspace, queue_stream(queue));
	else
		task->refusal = CUDA_ERROR_OUT_OF_MEMORY;
	return workspace;
}

static void begin(struct task *task, CUstream stream)
{
	TASK_STEP(task, cusolver.cusolverDnSetStream(task->real, stream));
}

CUresult solver_run(struct command *command)
{
	return task_run(command, begin);
}
