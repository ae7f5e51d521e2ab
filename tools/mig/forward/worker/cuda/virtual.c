// SPDX-License-Identifier: MIT
/*
 * Virtual memory management: reserved addresses, physical memory, and the mappings of one into the
 * other. None of them belongs to a context. Only a mapping is a range that a command can name.
 */
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "contents.h"
#include "forward/worker/core/activity.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/history.h"
#include "hooks.h"
#include "memory.h"
#include "sharing.h"
#include "virtual.h"

#define FIRST_HINT	(HINTS_START + channel.zone * HINTS_STEP)
#define HINTS_SIZE	(HINTS_STEP * (channel.has_zone ? 1 : MAX_SLICES))
#define HINT_STEP	(32UL << 20)
#define GRAIN		(2UL << 20)

/* The worker has one of the driver's references, for as long as the guest or a mapping has any. */
struct physical {
	struct handle handle;
	/* 0 if it was imported, since its exporter counts it. */
	size_t size;
	uint64_t references;
};

/* The guest's. The driver and the other libraries have reservations too. */
static void *reservations;
static uint64_t hints_used;

static struct object *find_reservation(uint64_t address)
{
	struct object key = { .address = address, .size = 1 };
	struct object **found = tfind(&key, &reservations, object_compare_ranges);

	return found ? *found : NULL;
}

static bool is_reserved(uint64_t address, uint64_t size)
{
	struct object *last = size ? find_reservation(address) : NULL;

	while (last && size > last->address + last->size - address)
		last = find_reservation(last->address + last->size);
	return last;
}

/* Left to itself, the driver may cover addresses that the guest's process is using. */
static uint64_t next_hint(uint64_t size)
{
	uint64_t hint;

	if (size > HINTS_SIZE)
		return 0;
	if (hints_used + size > HINTS_SIZE)
		hints_used = 0;
	hint = FIRST_HINT + hints_used;
	hints_used += roundup(size, HINT_STEP);
	return hint;
}

void reservations_transfer(struct transfer *transfer)
{
	TRANSFER(transfer, hints_used);
}

/* The driver ignores the hint for a smaller one, which could then not be restored. */
static size_t size_to_reserve(size_t size)
{
	return channel.movable && !(size % GRAIN) && size < HINT_STEP ? roundup(size, HINT_STEP) :
									size;
}

CUresult reservation_create(struct command *command, CUdeviceptr *address, size_t size,
			    size_t alignment, CUdeviceptr hint, unsigned long long flags)
{
	struct handle *reservation;
	CUresult ret;

	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (history_expected())
		hint = current_record->out[0];
	else if (!hint && alignment <= HINT_STEP)
		hint = next_hint(size);
	ret = driver.cuMemAddressReserve(address, size_to_reserve(size), alignment, hint, flags);
	if (ret)
		return ret;
	reservation = handle_get(KIND_RESERVATION, NULL, object_local_id(), NULL, NULL);
	reservation->object.address = *address;
	reservation->object.size = size;
	must_have_memory(tsearch(reservation, &reservations, object_compare_ranges));
	return CUDA_SUCCESS;
}

CUresult reservation_free(struct command *command, CUdeviceptr address, size_t size)
{
	struct object *reservation = find_reservation(address);

	if (!reservation || reservation->hidden || reservation->address != address ||
	    reservation->size != size || object_find_overlap(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	command->destroys = true;
	object_hide(reservation);
	return CUDA_SUCCESS;
}

static CUresult destroy_reservation(struct handle *handle)
{
	struct object *reservation = &handle->object;

	tdelete(reservation, &reservations, object_compare_ranges);
	return driver.cuMemAddressFree(reservation->address, size_to_reserve(reservation->size));
}

const struct handle_ops reservation_ops = {
	.size = sizeof(struct handle), .destroy = destroy_reservation,
};

static CUresult destroy_physical(struct handle *physical)
{
	return BLOCKING(driver.cuMemRelease((uintptr_t)physical->real));
}

static void clear_physical(struct handle *physical)
{
	activity_add_memory(-(int64_t)((struct physical *)physical)->size);
}

const struct handle_ops physical_ops = {
	sizeof(struct physical), destroy_physical, clear_physical,
};

CUresult physical_create(struct command *command, CUmemGenericAllocationHandle *id, size_t size,
			 const CUmemAllocationProp *properties, unsigned long long flags)
{
	CUmemGenericAllocationHandle real;
	struct physical *physical;
	CUresult ret = handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY :
		       BLOCKING(driver.cuMemCreate(&real, size, properties, flags));

	if (ret)
		return ret;
	physical = handle_get(KIND_PHYSICAL, (void *)real, 0, NULL, NULL);
	physical->size = size;
	physical->references = 1;
	activity_add_memory((int64_t)size);
	*id = physical->handle.object.id;
	return CUDA_SUCCESS;
}

/* It may have no mapping, or none that can be read, so it is given one for the time being. */
void physical_transfer(struct transfer *transfer, struct handle *handle)
{
	struct physical *physical = (struct physical *)handle;

	TRANSFER(transfer, physical->references);
	if (transfer->restoring &&
	    transfer_expect(transfer, physical->references || handle->object.users))
		object_keep(&handle->object, physical->references);
	contents_of_physical(transfer, (uintptr_t)handle->real, physical->size);
}

static struct physical *find_physical(uint64_t id)
{
	struct physical *physical = handle_find(id, KIND_PHYSICAL);

	return physical && physical->references ? physical : NULL;
}

CUresult physical_release(struct command *command, CUmemGenericAllocationHandle id)
{
	struct physical *physical = find_physical(id);

	if (!physical)
		return CUDA_ERROR_INVALID_VALUE;
	object_keep(&physical->handle.object, --physical->references);
	command->destroys = true;
	return CUDA_SUCCESS;
}

CUresult physical_retain(struct command *command, CUmemGenericAllocationHandle *id, void *address)
{
	struct object *mapping = object_find_overlap((uintptr_t)address, 1);

	if (!mapping || mapping->kind != KIND_MAPPING)
		return CUDA_ERROR_INVALID_VALUE;
	((struct physical *)mapping->parent)->references++;
	object_keep(mapping->parent, true);
	*id = mapping->parent->id;
	return CUDA_SUCCESS;
}

CUresult physical_export(struct command *command, CUipcMemHandle *ticket,
			 CUmemGenericAllocationHandle id)
{
	struct physical *physical = find_physical(id);
	CUresult ret = sharing_status();
	int fd = -1;

	if (ret || !physical)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	command_hold(command, &physical->handle);
	return BLOCKING(driver.cuMemExportToShareableHandle(&fd, (uintptr_t)physical->handle.real,
							    BY_DESCRIPTOR, 0)) ?:
	       sharing_offer(&physical->handle, &(struct goods){}, fd, ticket);
}

CUresult physical_import(struct command *command, CUmemGenericAllocationHandle *id,
			 const CUipcMemHandle *ticket)
{
	CUmemGenericAllocationHandle real;
	struct physical *physical;
	struct goods goods;
	int fd;
	CUresult ret = handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY :
		       sharing_fetch(ticket, KIND_PHYSICAL, &goods, &fd);

	if (ret)
		return ret;
	ret = BLOCKING(driver.cuMemImportFromShareableHandle(&real, (void *)(intptr_t)fd,
							     BY_DESCRIPTOR));
	close(fd);
	if (ret)
		return ret;
	if (handle_of_real(KIND_PHYSICAL, (void *)real))
		driver.cuMemRelease(real);
	physical = handle_get(KIND_PHYSICAL, (void *)real, 0, NULL, NULL);
	object_keep(&physical->handle.object, ++physical->references);
	*id = physical->handle.object.id;
	return CUDA_SUCCESS;
}

static CUresult destroy_mapping(struct handle *mapping)
{
	return BLOCKING(driver.cuMemUnmap(mapping->object.address, mapping->object.size));
}

const struct handle_ops mapping_ops = { .size = sizeof(struct handle), .destroy = destroy_mapping };

CUresult mapping_add(struct command *command, uint64_t *reserved_at, uint64_t *reserved_size,
		     CUdeviceptr address, size_t size, size_t offset,
		     CUmemGenericAllocationHandle id, unsigned long long flags)
{
	struct object *reservation = find_reservation(address);
	struct physical *physical = find_physical(id);
	CUresult ret;

	if (!physical || !reservation || !is_reserved(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	ranges_evict(address, size);
	if (object_find_overlap(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	for (struct object *each = reservation; each && each->address < address + size;
	     each = find_reservation(each->address + each->size))
		command_hold(command, to_handle(each));
	ret = driver.cuMemMap(address, size, offset, (uintptr_t)physical->handle.real, flags);
	if (ret)
		return ret;
	must_have_memory(handle_add_range(KIND_MAPPING, address, size, NULL, &physical->handle));
	object_find_start(address, KIND_MAPPING)->reservation = ALL_MAPPINGS;
	*reserved_at = reservation->address;
	*reserved_size = reservation->size;
	return CUDA_SUCCESS;
}

CUresult mappings_remove(struct command *command, CUdeviceptr address, size_t size)
{
	/* Any parked launch may have these addresses among its parameters. */
	if (is_reserved(address, size))
		backlog_wait(command, any_job);
	if (!is_reserved(address, size) || !object_hide_within(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	command->destroys = true;
	return CUDA_SUCCESS;
}

CUresult mappings_set_access(struct command *command, CUdeviceptr address, size_t size,
			     const CUmemAccessDesc *access, size_t count)
{
	if (!is_reserved(address, size) || !command_hold_span(command, address, size))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < count; i++) {
		if (access[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
			backlog_wait(command, any_job);
	}
	return BLOCKING(driver.cuMemSetAccess(address, size, access, count));
}
