// SPDX-License-Identifier: MIT
/* Allocations and events that other processes of the lease open, and those that this one has. */
#include <string.h>

#include "forward/worker/core/progress.h"
#include "hooks.h"
#include "memory.h"
#include "sharing.h"

CUresult memory_export(struct command *command, CUipcMemHandle *ticket, CUdeviceptr address)
{
	struct object *range = object_find_overlap(address, 1);
	CUresult ret = sharing_status();
	struct goods goods = {};

	if (ret || !range || range->kind != KIND_ALLOCATION || range->flags == FREED_IN_STREAM)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	command_hold(command, to_handle(range));
	goods.size = range->size;
	context_switch(context_of(range));
	return BLOCKING(driver.cuIpcGetMemHandle((CUipcMemHandle *)goods.bytes, range->address)) ?:
	       sharing_offer(to_handle(range), &goods, -1, ticket);
}

static CUresult destroy_imported(struct handle *imported)
{
	return BLOCKING(driver.cuIpcCloseMemHandle(imported->object.address));
}

/* Its flags count the guest's opens. The worker keeps only the first of the driver's. */
const struct handle_ops imported_ops = {
	.size = sizeof(struct handle), .destroy = destroy_imported,
};

static CUresult add_imported(struct command *command, uint64_t address, uint64_t size, bool *added)
{
	struct object *known = object_find_start(address, KIND_IMPORTED);

	if (!known) {
		ranges_evict(address, size);
		*added = !handles_exhausted() &&
			 handle_add_range(KIND_IMPORTED, address, size, command->context, NULL);
		known = *added ? object_find_start(address, KIND_IMPORTED) : NULL;
	}
	if (!known)
		return CUDA_ERROR_OUT_OF_MEMORY;
	known->flags++;
	return CUDA_SUCCESS;
}

CUresult memory_import(struct command *command, CUdeviceptr *address, size_t *size,
		       const CUipcMemHandle *ticket, unsigned int flags)
{
	CUipcMemHandle real;
	struct goods goods;
	bool added = false;
	CUresult ret = sharing_fetch(ticket, KIND_ALLOCATION, &goods, NULL);

	if (ret)
		return ret;
	memcpy(&real, goods.bytes, sizeof(real));
	*size = goods.size;
	context_switch(command->context);
	ret = BLOCKING(driver.cuIpcOpenMemHandle_v2(address, real, flags));
	if (ret)
		return ret;
	ret = sharing_confirm(ticket, KIND_ALLOCATION) ?:
	      add_imported(command, *address, *size, &added);
	context_switch(command->context);
	if (!added)
		BLOCKING(driver.cuIpcCloseMemHandle(*address));
	return ret;
}

CUresult memory_close(struct command *command, CUdeviceptr address)
{
	struct object *imported = object_find_start(address, KIND_IMPORTED);

	/* Any parked launch may have the address among its parameters. */
	if (imported && imported->flags == 1)
		backlog_wait(command, any_job);
	imported = object_find_start(address, KIND_IMPORTED);
	if (!imported)
		return CUDA_ERROR_INVALID_VALUE;
	if (!--imported->flags) {
		command->destroys = true;
		object_hide(imported);
	}
	return CUDA_SUCCESS;
}

/* Like an event in a node, it is recorded by no command of ours, and must stay the same event. */
static void note_shared(struct handle *event)
{
	((struct ordered *)event)->has_node = true;
	progress_note_shared((struct ordered *)event);
}

CUresult event_export(struct command *command, CUipcEventHandle *ticket, struct handle *event)
{
	CUresult ret = sharing_status();
	struct goods goods = {};

	if (ret)
		return ret;
	context_switch(context_of(event));
	ret = driver.cuIpcGetEventHandle((CUipcEventHandle *)goods.bytes, event->real) ?:
	      sharing_offer(event, &goods, -1, ticket);
	if (ret)
		return ret;
	note_shared(event);
	backlog_wait(command, job_changes_object);
	return CUDA_SUCCESS;
}

CUresult event_import(struct command *command, CUevent *event, const CUipcEventHandle *ticket)
{
	CUipcEventHandle real;
	struct goods goods;
	CUresult ret = sharing_fetch(ticket, KIND_EVENT, &goods, NULL);

	if (ret)
		return ret;
	memcpy(&real, goods.bytes, sizeof(real));
	context_switch(command->context);
	ret = BLOCKING(driver.cuIpcOpenEventHandle(event, real));
	if (ret)
		return ret;
	ret = sharing_confirm(ticket, KIND_EVENT);
	context_switch(command->context);
	if (ret) {
		driver.cuEventDestroy_v2(*event);
		return ret;
	}
	command->created = handle_get(KIND_EVENT, *event, 0, command->context, NULL);
	note_shared(command->created);
	return CUDA_SUCCESS;
}
