// SPDX-License-Identifier: MIT
/* What NVML says that a GPU is, and can be carved into. */
#include <string.h>

#include "catalogue.h"
#include "control/host/view.h"
#include "health.h"
#include "options.h"

/* Far beyond the last index, in case NVML never says that it is past the end. */
#define MAX_PROFILE_INDEX	256
#define NAME_PREFIX		"MIG "

void catalogue_identify(struct carver *c)
{
	char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
	nvmlReturn_t ret = nvml.nvmlDeviceGetHandleByPciBusId_v2(c->pci, &c->device);

	if (ret == NVML_ERROR_NOT_FOUND)
		give_up_lost(c, "NVML does not know this device");
	require(c, ret ?: nvml.nvmlDeviceGetUUID(c->device, uuid, sizeof(uuid)) ?:
		nvml.nvmlDeviceGetMinorNumber(c->device, &c->minor), "identify it");
	if (*c->catalogue.uuid && strcmp(c->catalogue.uuid, uuid) != 0)
		give_up(c, CARVER_TROUBLE, "it has become %s", uuid);
	copy_string(c->catalogue.uuid, uuid, sizeof(c->catalogue.uuid));
	copy_string(c->catalogue.pci, c->pci, sizeof(c->catalogue.pci));
}

/* The watcher keeps the GPU open meanwhile, so the driver does not shut it down. */
void restart_nvml(struct carver *c)
{
	const char *problem = view_only(config.root, c->pci);

	if (problem)
		give_up(c, CARVER_TROUBLE, "%s", problem);
	require(c, nvml.nvmlShutdown() ?: nvml.nvmlInitWithFlags(0), "restart NVML");
	catalogue_identify(c);
}

void require_mig_mode(struct carver *c)
{
	unsigned int now = 0, pending = 0;
	nvmlReturn_t ret = nvml.nvmlDeviceGetMigMode(c->device, &now, &pending), status;

	if (ret == NVML_ERROR_NOT_SUPPORTED)
		give_up(c, CARVER_RETIRED, "this GPU has no MIG, and is left alone");
	if (!ret && !now && !pending && config.enable_mig &&
	    gpu_is_chosen(c->pci, c->catalogue.uuid)) {
		require(c, nvml.nvmlDeviceSetMigMode(c->device, NVML_DEVICE_MIG_ENABLE, &status),
			"turn MIG mode on");
		/* The change can reset the GPU, and our handle with it. */
		give_up(c, CARVER_TROUBLE, "turning MIG mode on");
	}
	require(c, ret, "read its MIG mode");
	if (!now)
		give_up_lost(c, pending ? "MIG mode is pending; reset the GPU or reboot" :
					  "MIG mode is off; turn it on, or use migd --enable-mig");
}

static void raise_to(uint32_t *most, uint32_t value)
{
	if (value > *most)
		*most = value;
}

static void read_placements(struct carver *c, struct mig_profile *profile)
{
	nvmlGpuInstancePlacement_t places[MIG_MDEV_MAX_SLOTS] = {};
	unsigned int count = 0;
	nvmlReturn_t ret = nvml.nvmlDeviceGetGpuInstancePossiblePlacements_v2(c->device,
									      profile->id, NULL,
									      &count);

	if (!ret && count <= ARRAY_SIZE(places))
		ret = nvml.nvmlDeviceGetGpuInstancePossiblePlacements_v2(c->device, profile->id,
									 places, &count);
	require(c, ret, "list placements");
	for (unsigned int i = 0; i < count; i++) {
		if (count > ARRAY_SIZE(places) ||
		    places[i].start + places[i].size > MIG_MDEV_MAX_SLOTS)
			give_up(c, CARVER_RETIRED,
				"it has more than the %d slots that are supported",
				MIG_MDEV_MAX_SLOTS);
		profile->starts |= BIT(places[i].start);
		profile->size = places[i].size;
		raise_to(&c->catalogue.slots, places[i].start + places[i].size);
	}
}

static void add_profile(struct carver *c, const nvmlGpuInstanceProfileInfo_v2_t *info)
{
	struct mig_gpu *gpu = &c->catalogue;
	struct mig_profile profile = {
		.id = info->id,
		.max_instances = info->instanceCount,
		.memory_mib = info->memorySizeMB,
		.sms = info->multiprocessorCount,
		.engines = { info->decoderCount, info->encoderCount, info->jpegCount,
			     info->ofaCount },
	};
	const char *name = info->name;

	if (!strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)))
		name += strlen(NAME_PREFIX);
	copy_string(profile.name, name, sizeof(profile.name));
	read_placements(c, &profile);
	if (!profile.starts || !profile.max_instances)
		return;
	if (gpu->nr_profiles == MIG_MDEV_MAX_PROFILES)
		give_up(c, CARVER_RETIRED, "it has more than the %d profiles that are supported",
			MIG_MDEV_MAX_PROFILES);
	gpu->profiles[gpu->nr_profiles++] = profile;

	/* NVML gives no totals, but some profile takes all of each. */
	raise_to(&gpu->engines.decoders, profile.engines.decoders);
	raise_to(&gpu->engines.encoders, profile.engines.encoders);
	raise_to(&gpu->engines.jpeg, profile.engines.jpeg);
	raise_to(&gpu->engines.ofa, profile.engines.ofa);
}

/* Guests can compute without these, so one that NVML does not give is only left out. */
static void read_versions(struct carver *c, struct mig_versions *versions)
{
	char driver[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
	int major, minor, cuda;

	*versions = (struct mig_versions){};
	if (!nvml.nvmlDeviceGetCudaComputeCapability(c->device, &major, &minor)) {
		versions->compute_major = major;
		versions->compute_minor = minor;
	}
	if (!nvml.nvmlSystemGetCudaDriverVersion(&cuda))
		versions->cuda = cuda;
	if (!nvml.nvmlSystemGetDriverVersion(driver, sizeof(driver)))
		copy_string(versions->driver, driver, sizeof(versions->driver));
}

void catalogue_read(struct carver *c)
{
	struct mig_gpu *gpu = &c->catalogue;

	gpu->channels = config.channels;
	gpu->channel_size = config.channel_size;
	gpu->pinned_mib = config.pinned_mib;
	gpu->movable = config.movable;
	gpu->plain_ids = config.plain_ids;
	gpu->model_in_names = config.model_in_names;
	require(c, nvml.nvmlDeviceGetName(c->device, gpu->model, sizeof(gpu->model)),
		"read its name");
	read_versions(c, &gpu->versions);
	for (unsigned int index = 0; index < MAX_PROFILE_INDEX; index++) {
		nvmlGpuInstanceProfileInfo_v2_t info = { .version = nvmlGpuInstanceProfileInfo_v2 };
		nvmlReturn_t ret = nvml.nvmlDeviceGetGpuInstanceProfileInfoV(c->device, index,
									     &info);

		if (ret == NVML_ERROR_INVALID_ARGUMENT)
			break;
		if (ret == NVML_ERROR_NOT_SUPPORTED)
			continue;
		require(c, ret, "list its profiles");
		add_profile(c, &info);
	}
}
