// SPDX-License-Identifier: MIT
/* Initialisation, and the devices: the slices that the guest had at that time. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "forward/guest/channel/visible.h"
#include "forward/guest/served/served.h"
#include "hooks.h"
#include "lib/guard.h"

/* More than a VM has PCI slots for. */
#define MAX_DEVICES	256
#define UUID_DIGITS	32

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The lock guards changes. The devices change only while there is no user. */
static atomic_uint users, nr_devices;
static struct nvmlDevice_st devices[MAX_DEVICES];

static void unlock_in_child(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void start(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

static nvmlReturn_t find_devices(void)
{
	struct slice *slices;
	int count = slices_list(&slices);

	nr_devices = 0;
	for (int i = 0; i < count && i < MAX_DEVICES; i++)
		devices[nr_devices++] = (struct nvmlDevice_st){ slices[i], i };
	free(slices);
	if (count == -ENOMEM)
		return NVML_ERROR_MEMORY;
	return count > 0 ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

nvmlReturn_t library_start(unsigned int flags)
{
	guard_mutex(&lock);
	nvmlReturn_t ret = users ? NVML_SUCCESS : find_devices();

	if (ret == NVML_ERROR_DRIVER_NOT_LOADED && flags & NVML_INIT_FLAG_NO_GPUS)
		ret = NVML_SUCCESS;
	users += !ret;
	return ret;
}

/*
 * nvml.h and pynvml have long named other functions, so this one is called by programs that
 * work out from CUDA_VISIBLE_DEVICES how many devices CUDA will have. PyTorch does, and cannot
 * start CUDA if it is wrong. Where it would be, a refusal makes it ask CUDA instead.
 */
nvmlReturn_t library_start_for_counting(void)
{
	static atomic_bool said;
	struct slice *slices;
	int count = slices_list(&slices);
	struct visible visible = visible_slices(slices, count > 0 ? count : 0);

	free(slices);
	if (visible.count == visible.usable && !visible.own_form)
		return library_start(0);
	if (!atomic_exchange(&said, true))
		served_say(SERVED_NAME, "nvmlInit declines, so that %s: %s",
			   "CUDA is asked how many devices a process has",
			   "set CUDA_VISIBLE_DEVICES to one index or UUID, as mig-smi shows it");
	return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t library_stop(void)
{
	guard_mutex(&lock);

	/* As in NVIDIA's, one too many is no error. */
	users -= !!users;
	return NVML_SUCCESS;
}

nvmlReturn_t library_check(void)
{
	return users ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t device_check(nvmlDevice_t device)
{
	uintptr_t offset = (uintptr_t)device - (uintptr_t)devices;
	bool known = offset < nr_devices * sizeof(*device) && !(offset % sizeof(*device));

	return library_check() ?: known ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t device_count(unsigned int *count)
{
	return GIVE(count, nr_devices);
}

nvmlReturn_t device_by_index(unsigned int index, nvmlDevice_t *device)
{
	return index < nr_devices ? GIVE(device, &devices[index]) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t device_by_bus_id(const char *text, nvmlDevice_t *device)
{
	struct bus_id id;

	if (!text || !device || !bus_id_parse(text, &id))
		return NVML_ERROR_INVALID_ARGUMENT;
	for (unsigned int i = 0; i < nr_devices; i++) {
		if (devices[i].slice.has_address && bus_id_equal(id, devices[i].slice.address))
			return GIVE(device, &devices[i]);
	}
	return NVML_ERROR_NOT_FOUND;
}

/* As in CUDA_VISIBLE_DEVICES, its start will do if only one slice has that. */
nvmlReturn_t device_by_uuid(const char *text, nvmlDevice_t *device)
{
	unsigned int nr_found = 0, found = 0;

	if (!text || !device)
		return NVML_ERROR_INVALID_ARGUMENT;
	for (unsigned int i = 0; i < nr_devices; i++) {
		if (slice_uuid_starts(&devices[i].slice, text, strlen(text))) {
			found = i;
			nr_found++;
		}
	}
	return nr_found == 1 ? GIVE(device, &devices[found]) : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t device_by_any_uuid(const nvmlUUID_t *uuid, nvmlDevice_t *device)
{
	char text[sizeof(uuid->value.str) + 1] = "";

	if (!uuid || (uuid->type != NVML_UUID_TYPE_ASCII && uuid->type != NVML_UUID_TYPE_BINARY))
		return NVML_ERROR_INVALID_ARGUMENT;
	if (uuid->version != nvmlUUID_v1)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	if (uuid->type == NVML_UUID_TYPE_ASCII)
		memcpy(text, uuid->value.str, sizeof(uuid->value.str));
	for (size_t i = 0; uuid->type == NVML_UUID_TYPE_BINARY && i < UUID_DIGITS; i += 2)
		snprintf(text + i, sizeof(text) - i, "%02x", uuid->value.bytes[i / 2]);
	return device_by_uuid(text, device);
}
