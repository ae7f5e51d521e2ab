// SPDX-License-Identifier: MIT
/* Finding the GPUs. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/nvml.h"
#include "probe.h"

struct finder {
	pthread_t thread;
	unsigned int index;
	int fd;
	char pci[MIG_MDEV_NAME_SIZE];
	char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
	bool chosen;
};

static void *identify(void *arg)
{
	struct finder *finder = arg;
	nvmlDevice_t device;
	nvmlReturn_t ret;

	ret = nvml.nvmlDeviceGetHandleByIndex_v2(finder->index, &device) ?:
	      nvml_pci_address(device, finder->pci, sizeof(finder->pci)) ?:
	      nvml.nvmlDeviceGetUUID(device, finder->uuid, sizeof(finder->uuid));
	if (ret) {
		say("GPU %u does not answer: %s; send SIGHUP to try again", finder->index,
		    nvml.nvmlErrorString(ret));
		return NULL;
	}
	finder->chosen = gpu_is_chosen(finder->pci, finder->uuid) &&
			 write(finder->fd, finder->pci, sizeof(finder->pci)) > 0;
	return NULL;
}

static bool is_found(const char *name, const struct finder *finders, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		if (finders[i].chosen && mig_names_gpu(name, finders[i].pci, finders[i].uuid))
			return true;
	return false;
}

void probe(int fd)
{
	unsigned int count = 0, chosen = 0;
	struct finder *finders;
	const char *problem;

	if (config.models)
		setenv("MIG_SIM_GPUS", config.models, 1);
	problem = nvml_start(config.nvml);
	if (problem)
		errx(EXIT_FAILURE, "%s", problem);
	if (nvml.nvmlDeviceGetCount_v2(&count) || !count)
		errx(EXIT_FAILURE, "NVML finds no GPU");

	/* Attaching a GPU can take seconds. */
	finders = xcalloc(count, sizeof(*finders));
	for (unsigned int i = 0; i < count; i++) {
		finders[i] = (struct finder){ .index = i, .fd = fd };
		if (pthread_create(&finders[i].thread, NULL, identify, &finders[i]))
			errx(EXIT_FAILURE, "cannot start a thread");
	}
	for (unsigned int i = 0; i < count; i++) {
		pthread_join(finders[i].thread, NULL);
		chosen += finders[i].chosen;
	}
	for (unsigned int i = 0; i < config.nr_gpus; i++)
		if (!is_found(config.gpus[i], finders, count))
			say("--gpu %s names no GPU; give a PCI address or a UUID", config.gpus[i]);
	exit(chosen ? EXIT_SUCCESS : EXIT_FAILURE);
}
