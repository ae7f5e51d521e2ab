// SPDX-License-Identifier: MIT
/* Allocations and events that other processes of the lease open, and those that this one has. */
#include <string.h>
#include <unistd.h>

#include "context.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/progress.h"
#include "heap.h"
#include "hooks.h"
#include "memory.h"
#include "sharing.h"

/* A movable worker's memory is not the driver's to share by handle. This is in the goods. */
struct in_heap {
	struct heap_share share;
	pid_t exporter;
};

static CUresult export_from_heap(struct object *range, struct goods *goods, void *ticket)
{
	struct in_heap where = { .exporter = getpid() };
	int fd = -1;
	CUresult ret = heap_export(range->address, &where.share, &fd);

	memcpy(goods->bytes, &where, sizeof(where));
	return ret ?: sharing_offer(to_handle(range), goods, fd, ticket);
}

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
	if (channel.movable)
		return export_from_heap(range, &goods, ticket);
	return BLOCKING(driver.cuIpcGetMemHandle((CUipcMemHandle *)goods.bytes, range->address)) ?:
	       sharing_offer(to_handle(range), &goods, -1, ticket);
}

static CUresult close_memory(uint64_t address)
{
	if (!channel.movable)
		return BLOCKING(driver.cuIpcCloseMemHandle(address));
	heap_close(address);
	return CUDA_SUCCESS;
}

static CUresult destroy_imported(struct handle *imported)
{
	return channel.movable ? CUDA_SUCCESS : close_memory(imported->object.address);
}

/* The heap's mappings do not end with a context. */
static void clear_imported(struct handle *imported)
{
	if (!channel.movable)
		return;
	context_await(context_of(imported));
	close_memory(imported->object.address);
}

/* Its flags count the guest's opens. The worker keeps only the first of the driver's. */
const struct handle_ops imported_ops = {
	sizeof(struct handle), destroy_imported, clear_imported,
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

/* Takes @fd. */
static CUresult open_in_heap(struct command *command, CUdeviceptr *address,
			     const CUipcMemHandle *ticket, const struct goods *goods, int fd,
			     unsigned int flags)
{
	struct heap_name name = { .context = object_id((struct object *)command->context) };
	struct in_heap where;
	CUresult ret;

	memcpy(&where, goods->bytes, sizeof(where));
	memcpy(name.ticket, ticket, sizeof(name.ticket));
	if (flags > CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
		ret = CUDA_ERROR_INVALID_VALUE;
	else if (!command->context || where.exporter == getpid())
		ret = CUDA_ERROR_INVALID_CONTEXT;
	else
		ret = heap_open(address, &name, &where.share, goods->size, fd);
	close(fd);
	return ret;
}

CUresult memory_import(struct command *command, CUdeviceptr *address, size_t *size,
		       const CUipcMemHandle *ticket, unsigned int flags)
{
	CUipcMemHandle real;
	struct goods goods;
	bool added = false;
	int fd = -1;
	CUresult ret = sharing_fetch(ticket, KIND_ALLOCATION, &goods, channel.movable ? &fd : NULL);

	if (ret)
		return ret;
	memcpy(&real, goods.bytes, sizeof(real));
	*size = goods.size;
	context_switch(command->context);
	ret = channel.movable ? open_in_heap(command, address, ticket, &goods, fd, flags) :
	      BLOCKING(driver.cuIpcOpenMemHandle_v2(address, real, flags));
	if (ret)
		return ret;
	ret = sharing_confirm(ticket, KIND_ALLOCATION) ?:
	      add_imported(command, *address, *size, &added);
	context_switch(command->context);
	if (!added)
		close_memory(*address);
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
