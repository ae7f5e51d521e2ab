// SPDX-License-Identifier: MIT
/* Finding the GPUs. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "nvidia/nvml.h"
#include "control/host/view.h"
#include "options.h"
#include "probe.h"
#include "process.h"

/* For each --gpu, whether a GPU has that name. */
static bool *matched;

static bool choose(const char *pci, const char *uuid)
{
	for (unsigned int i = 0; i < config.nr_gpus; i++)
		matched[i] |= mig_names_gpu(config.gpus[i], pci, uuid);
	return gpu_is_chosen(pci, uuid);
}

/* Returns whether there is any. Those are known already. */
static bool hide_drained(void)
{
	struct mig_nl *nl = mig_open();
	struct mig_gpu *known = NULL;
	int count = checked(nl ? mig_list_gpus(nl, &known) : -1);
	const char *problem = view_without_drained(config.root, known, count);
	bool any = false;

	if (problem)
		errx(EXIT_FAILURE, "%s", problem);
	for (int i = 0; known && i < count; i++) {
		if (known[i].state != MIG_MDEV_GPU_STATE_DRAINED)
			continue;
		choose(known[i].pci, known[i].uuid);
		any = true;
	}
	free(known);
	return any;
}

static bool announce(unsigned int index, int fd)
{
	char pci[MIG_MDEV_NAME_SIZE] = "", uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
	nvmlDevice_t device;
	nvmlReturn_t ret;

	ret = nvml.nvmlDeviceGetHandleByIndex_v2(index, &device) ?:
	      nvml_pci_address(device, pci, sizeof(pci)) ?:
	      nvml.nvmlDeviceGetUUID(device, uuid, sizeof(uuid));
	if (ret)
		say("GPU %u does not answer: %s; send SIGHUP to try again", index,
		    nvml.nvmlErrorString(ret));
	return !ret && choose(pci, uuid) && write(fd, pci, sizeof(pci)) > 0;
}

void probe(int fd)
{
	unsigned int count = 0;
	const char *problem;
	bool found;

	matched = xcalloc(config.nr_gpus + 1, sizeof(*matched));
	found = hide_drained();
	if (config.models)
		setenv("MIG_SIM_GPUS", config.models, 1);
	problem = nvml_start(config.nvml);
	if (!problem && (nvml.nvmlDeviceGetCount_v2(&count) || !count))
		problem = "NVML finds no GPU";
	if (problem && !found)
		errx(EXIT_FAILURE, "%s", problem);

	for (unsigned int i = 0; i < count; i++)
		found |= announce(i, fd);
	for (unsigned int i = 0; i < config.nr_gpus; i++)
		if (!matched[i])
			say("--gpu %s names no GPU; give a PCI address or a UUID", config.gpus[i]);
	exit(found ? EXIT_SUCCESS : EXIT_FAILURE);
}
