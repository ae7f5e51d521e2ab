/* SPDX-License-Identifier: MIT */
/* What a routine is given for its workspaces, once its query has said how large they must be. */
#pragma once

#include "cusolver_worker.h"
#include "forward/worker/library/task.h"

#define WORKSPACE(task, pointer) \
	task_own(task, pointer, (uint32_t)(task)->elements * sizeof(*(pointer)))

void *host_workspace(struct task *task);
