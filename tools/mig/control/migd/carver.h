/* SPDX-License-Identifier: MIT */
/* The process that looks after one GPU. On any trouble it exits, and is started again. */
#ifndef MIGD_CARVER_H
#define MIGD_CARVER_H

#include "bucket.h"
#include "migd.h"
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

/* carver.c. @kick is an eventfd that says when to look again. */
__noreturn void carve(const char *pci, int kick, char *last_words);

/* health.c */
__noreturn __printf(3, 4) void give_up(struct carver *c, enum carver_exit status,
				       const char *fmt, ...);
/* The same, after failing the GPU's slices. */
__noreturn void give_up_lost(struct carver *c, const char *reason);
/* Gives up unless @ret is success. @action completes "cannot ...". */
void need(struct carver *c, nvmlReturn_t ret, const char *action);
/* Passes on the errors that the watcher has seen. Returns false if it has died. */
bool health_report(struct carver *c);

/* catalogue.c: fills in @device, @minor and the catalogue's UUID; then the rest of it. */
void catalogue_identify(struct carver *c);
void catalogue_read(struct carver *c);
void require_mig_mode(struct carver *c);
/* Makes NVML forget what it knows. Every handle but @device becomes void. */
void restart_nvml(struct carver *c);

/* instance.c */
void instances_scan(struct carver *c);
/* Makes the GPU instance, which the next scan finds. */
nvmlReturn_t instance_create(struct carver *c, const struct mig_slice *slice);
/* Gives it a compute instance. */
nvmlReturn_t instance_finish(struct instance *instance);
nvmlReturn_t instance_destroy(struct carver *c, const struct instance *instance);

/* converge.c: puts the instances that are not ours into @gpu. */
void list_blockers(struct carver *c, struct mig_gpu *gpu);
/* Takes one step. Returns when to take the next: 0, a time, or NEVER. */
uint64_t converge(struct carver *c);

#endif
