/* SPDX-License-Identifier: MIT */
/* What a carver knows about its GPU. */
#pragma once

#include "bucket.h"
#include "kernel/kernel.h"
#include "nvidia/nvml.h"

#define LAST_WORDS_SIZE	512

enum carver_exit { CARVER_TROUBLE = 1, CARVER_DRAINED = 10, CARVER_RETIRED };

/* A GPU instance. @uuid and @compute_id are those of its compute instance, if it has one. */
struct instance {
	nvmlGpuInstance_t handle;
	uint32_t id, profile_id, start, size, compute_id;
	char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
	bool ours;
};

/* An instance of ours that NVML has refused to destroy. */
struct refusal {
	nvmlReturn_t error;
	uint64_t retry_at, backoff_ms;
};

struct carver {
	const char *pci;
	struct mig_nl *nl;
	/* Outlives the process, so that each trouble is logged once. */
	char *last_words;
	nvmlDevice_t device;
	unsigned int minor;
	/* The socket to its watcher. */
	int watcher;
	/* Where the intents are. */
	char *dir;

	/* The GPU as NVML describes it, and as the kernel has it. */
	struct mig_gpu catalogue, gpu;
	struct mig_slice *slices;
	unsigned int nr_slices;
	struct instance instances[MIG_MDEV_MAX_SLOTS];
	unsigned int nr_instances;

	/* By first slot. The last bucket is for errors of the whole GPU. */
	struct refusal refusals[MIG_MDEV_MAX_SLOTS];
	struct bucket errors[MIG_MDEV_MAX_SLOTS + 1];
};

#define for_each_slice(s, c) \
	for (struct mig_slice *s = (c)->slices; s < (c)->slices + (c)->nr_slices; s++)
#define for_each_instance(i, c) \
	for (struct instance *i = (c)->instances; i < (c)->instances + (c)->nr_instances; i++)
