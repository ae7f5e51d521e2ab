// SPDX-License-Identifier: MIT
/* The numbers by which programs tell contexts, streams, captures and graphs apart. */
#include <string.h>

#include "forward/worker/core/history.h"
#include "hooks.h"

CUresult lasting_number(struct handle *handle, bool of_default_stream, void *number, size_t size)
{
	uint64_t own = handle && handle->history ? 2 * handle->history->serial : 0;

	if (own)
		memcpy(number, &(uint64_t){ own + of_default_stream }, size);
	return CUDA_SUCCESS;
}

CUresult stream_number(struct command *command, void *number)
{
	struct queue *queue = command->queue;

	return lasting_number(to_handle(queue), queue && queue_is_default(queue), number,
			      sizeof(uint64_t));
}
