// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "command.h"

#define NR_INLINE ARRAY_SIZE(((struct command *)0)->held)

void command_hold(struct command *command, struct handle *handle)
{
	size_t index = command->nr_held - NR_INLINE;

	if (!handle)
		return;
	object_hold(&handle->object);
	if (command->nr_held < NR_INLINE) {
		command->held[command->nr_held++] = handle;
		return;
	}
	/* The array is full when it has a power of two. */
	if (!(index & (index - 1)))
		command->more_held = xreallocarray(command->more_held, 2 * index + 1,
						   sizeof(void *));
	command->more_held[index] = handle;
	command->nr_held++;
}

struct handle *command_held(const struct command *command, unsigned int index)
{
	return index < NR_INLINE ? command->held[index] : command->more_held[index - NR_INLINE];
}

bool command_hold_span(struct command *command, uint64_t address, uint64_t size)
{
	struct object *range = object_find_span(address, size);

	if (!range || range->kind == KIND_ARRAY_BYTES)
		return false;
	for (;; range = object_find_overlap(range->address + range->size, 1)) {
		command_hold(command, to_handle(range));
		if (size <= range->address + range->size - address)
			return true;
	}
}

CUresult command_release(struct command *command)
{
	while (command->nr_held)
		object_release(&command_held(command, --command->nr_held)->object);
	free(command->more_held);
	command->more_held = NULL;
	return handles_reap();
}

void command_give_copy(struct command *command, const void *bytes, size_t size)
{
	must_have_memory(buffer_append(&command->data, bytes, size));
}

void *command_give(struct command *command, size_t size)
{
	command_give_copy(command, NULL, size);
	return command->data.bytes + command->data.size - size;
}

CUresult command_execute(struct command *command)
{
	if (!(command->handler->call->mode & CALL_CONTEXTLESS))
		context_switch(command->context);
	return command->handler->run(command);
}

CUresult library_status(struct command *command, uint32_t status)
{
	const struct call_info *call = command->handler->call;

	/* A library has a Runtime of its own, which is free to change the thread's context. */
	driver_epoch++;
	command->reply.out[0] = status;
	command->refused = status;
	if (!status || command->slot != PROTO_NO_SLOT)
		return CUDA_SUCCESS;
	/* The wait that reports this can return only a CUresult. Standard error is the guest's. */
	fprintf(stderr, "%s (mig-mdev): an earlier %s failed with status %u\n", call->library,
		call->name, status);
	return CUDA_ERROR_UNKNOWN;
}
