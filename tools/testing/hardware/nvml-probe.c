// SPDX-License-Identifier: GPL-2.0
/* Starts NVML as migd does, and prints what migd would read. It changes nothing. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "nvidia/nvml.h"
#include "lib/paths.h"
#include "lib/util.h"

#define MAX_PROFILE_INDEX	256
#define MAX_PLACEMENTS		64

static void need(nvmlReturn_t ret, const char *what)
{
	if (ret)
		errx(EXIT_FAILURE, "cannot %s: %s", what, nvml.nvmlErrorString(ret));
}

static void show_profile(nvmlDevice_t device, const nvmlGpuInstanceProfileInfo_v2_t *info)
{
	nvmlGpuInstancePlacement_t places[MAX_PLACEMENTS];
	unsigned int count = ARRAY_SIZE(places);
	nvmlReturn_t ret;

	printf("  %s: id %u, at most %u, %u SMs, %llu MiB, places", info->name, info->id,
	       info->instanceCount, info->multiprocessorCount, info->memorySizeMB);
	ret = nvml.nvmlDeviceGetGpuInstancePossiblePlacements_v2(device, info->id, places, &count);
	for (unsigned int i = 0; !ret && i < count; i++)
		printf(" %u+%u", places[i].start, places[i].size);
	printf("%s%s\n", ret ? ": " : "", ret ? nvml.nvmlErrorString(ret) : "");
}

/* Without MIG mode or root, NVML may refuse these. That is a finding, and no failure. */
static void show_profiles(nvmlDevice_t device)
{
	for (unsigned int index = 0; index < MAX_PROFILE_INDEX; index++) {
		nvmlGpuInstanceProfileInfo_v2_t info = { .version = nvmlGpuInstanceProfileInfo_v2 };
		nvmlReturn_t ret = nvml.nvmlDeviceGetGpuInstanceProfileInfoV(device, index, &info);

		if (!ret) {
			show_profile(device, &info);
		} else if (ret != NVML_ERROR_NOT_SUPPORTED) {
			printf("  the profiles end at index %u: %s\n", index,
			       nvml.nvmlErrorString(ret));
			return;
		}
	}
}

static void show_gpu(unsigned int index)
{
	char pci[32], name[96], uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
	unsigned int minor, now, pending;
	nvmlDevice_t device;
	nvmlReturn_t ret;

	need(nvml.nvmlDeviceGetHandleByIndex_v2(index, &device), "open a GPU");
	need(nvml_pci_address(device, pci, sizeof(pci)), "read its address");
	need(nvml.nvmlDeviceGetHandleByPciBusId_v2(pci, &device), "find it by its address");
	need(nvml.nvmlDeviceGetName(device, name, sizeof(name)), "read its name");
	need(nvml.nvmlDeviceGetUUID(device, uuid, sizeof(uuid)), "read its UUID");
	need(nvml.nvmlDeviceGetMinorNumber(device, &minor), "read its minor number");
	ret = nvml.nvmlDeviceGetMigMode(device, &now, &pending);
	printf("%s: %s, minor %u, MIG mode: %s\n", pci, name, minor,
	       ret ? nvml.nvmlErrorString(ret) : now ? "on" : pending ? "pending" : "off");
	show_profiles(device);
}

int main(void)
{
	const char *problem = nvml_start(NVML_LIBRARY);
	unsigned int count = 0;

	if (problem)
		errx(EXIT_FAILURE, "%s", problem);
	/* A carver does this before each look at its GPU. */
	need(nvml.nvmlShutdown() ?: nvml.nvmlInitWithFlags(0), "restart NVML");
	need(nvml.nvmlDeviceGetCount_v2(&count), "count the GPUs");
	if (!count)
		errx(EXIT_FAILURE, "NVML finds no GPU");
	for (unsigned int index = 0; index < count; index++)
		show_gpu(index);
	return EXIT_SUCCESS;
}
