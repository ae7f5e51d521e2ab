/* SPDX-License-Identifier: MIT */
/*
 * What a function does first in a process with several slices: see gen/routes.py, and "routes" in
 * the specification. It goes to a slice, and makes its arguments that slice's, whose device is 0.
 */
#pragma once

#include <alloca.h>
#include <string.h>

#include "forward/guest/channel/device.h"
#include "forward/guest/channel/mirror.h"

/* The route has done all that the call does, with success. */
#define ROUTE_ANSWERED		((CUresult)-1)
#define ANSWER(result)		((result) ?: ROUTE_ANSWERED)
#define KEEP_CONTEXT(route)	(visit.keeps_context = true, (route))

#define ROUTE_HANDLE(handle)	(device_follow(id_of(handle)), CUDA_SUCCESS)
#define ROUTE_CODE(handle)	route_code(id_of(handle))

/* Gives the function its own copy of @count elements, which it can change. */
#define OWN_COPY(pointer, count) \
	((pointer) = memcpy(alloca((count) * sizeof(*(pointer))), pointer, \
			    (count) * sizeof(*(pointer))))
/* For a pointer to a location, or to a struct that has one. */
#define ROUTE_LOCATION(pointer, location) \
	(!(pointer) ? CUDA_SUCCESS : \
	 (OWN_COPY(pointer, 1), route_location((CUmemLocation *)(location))))
/* These two only rename devices for the slice that has been chosen. */
#define MAX_ACCESSES 64
#define RENAME_ACCESSES(pointer, count) \
	(!(pointer) || (count) > MAX_ACCESSES ? CUDA_SUCCESS : \
	 route_rename_accesses((CUmemAccessDesc *)OWN_COPY(pointer, count), count))
#define RENAME_LOCATION(pointer) \
	(!(pointer) ? CUDA_SUCCESS : route_rename((CUmemLocation *)OWN_COPY(pointer, 1)))

CUresult route_device(CUdevice *device);
/* These two also find a context there, and make one if there is none. */
CUresult route_into(CUdevice *device);
CUresult route_location(CUmemLocation *location);
CUresult route_address(uint64_t address);
/* For calls that free memory, which other slices' streams may still be copying. */
CUresult route_await_copies(void);
CUresult route_release(uint64_t address);
/* Another slice's memory is freed once the stream has got that far. */
CUresult route_free_in(CUstream stream, uint64_t address);
/* Refuses pinned memory that is another slice's. */
CUresult route_for_kernels(const void *pointer);
/* Refuses addresses that another slice has reserved. */
CUresult route_check_reservation(uint64_t address);
CUresult route_rename(CUmemLocation *location);
CUresult route_rename_accesses(CUmemAccessDesc *accesses, size_t count);

/* The slice has called its device 0. */
static inline CUresult route_name_device(CUdevice *device)
{
	if (device)
		*device += current_device;
	return CUDA_SUCCESS;
}

/* Each slice's driver counts from 1. */
static inline CUresult route_name_serial(uint64_t *serial)
{
	if (several_slices && serial && *serial)
		*serial = id_in_zone(*serial, current_device);
	return CUDA_SUCCESS;
}

/* device.c */
CUresult device_find_by_bus_id(CUdevice *device, const char *text);
CUresult device_can_access(int *can_access, CUdevice device, CUdevice peer);

/* context.c. The first gives the current device a context, for good, if the thread has none. */
CUresult context_borrow(void);
CUresult primary_state_if_unused(unsigned int *flags, int *active);

/* crossing.c */
CUresult crossing_wait_event(CUstream stream, CUevent event, unsigned int flags);
/* For a whole context's wait: the thread itself waits for another slice's event. */
CUresult crossing_await_event(CUevent event);

/* twin.c. The first stays on the thread's device for a library or a kernel. */
CUresult route_code(uint64_t id);
/* Replaces a library or a kernel with the current device's twin of it. */
CUresult route_twin(void **handle);
CUresult twin_get_kernel(CUkernel *kernel, CUlibrary library, const char *name);
CUresult twin_list_kernels(CUkernel *kernels, unsigned int count, CUlibrary library);
CUresult twin_library_of(CUlibrary *library, CUkernel kernel);
CUresult twin_unload(CUlibrary library);
/* Keeps what it takes to load a new library on the other slices. */
CUresult twin_keep_image(CUlibrary library, const struct proto_jit *options, const void *image,
			 size_t size);
