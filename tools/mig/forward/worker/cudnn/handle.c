// SPDX-License-Identifier: MIT
/* The host's cuDNN, its handles, and its last complaint. */
#include "forward/worker/library/host.h"
#include "hooks.h"

struct cudnn cudnn;
const struct handle_ops dnn_ops = { .size = sizeof(struct turns) };

/* The library keeps this for each thread, and commands move between threads. */
static char last_error[4096];

void *cudnn_open(void)
{
	return host_library_open(HOST_CUDNN);
}

CUresult dnn_versions(struct command *command, uint64_t *versions)
{
	versions[0] = cudnn.cudnnGetVersion();
	versions[1] = cudnn.cudnnGetCudartVersion();
	versions[2] = cudnn.cudnnGetMaxDeviceVersion();
	return library_status(command, CUDNN_STATUS_SUCCESS);
}

CUresult dnn_last_error(struct command *command, char *text, size_t size)
{
	if (size)
		copy_string(text, last_error, size);
	*last_error = '\0';
	return CUDA_SUCCESS;
}

static void keep_error(struct task *task, void *made, void *result)
{
	if (task->status)
		cudnn.cudnnGetLastErrorString(last_error, sizeof(last_error));
}

CUresult dnn_status(struct command *command, cudnnStatus_t status)
{
	keep_error(&(struct task){ .status = status }, NULL, NULL);
	return library_status(command, status);
}

void dnn_begin(struct task *task, CUstream stream)
{
	task_end_with(task, keep_error, NULL, NULL);
	TASK_STEP(task, cudnn.cudnnSetStream(task->real, stream));
}

CUresult dnn_run(struct command *command)
{
	return task_run(command, dnn_begin);
}
