/* SPDX-License-Identifier: MIT */
/* The GPUs and their instances, which all processes share through a mapped file. */
#pragma once

#include "standin.h"

#define MAX_GPUS	2
/* NVIDIA's driver numbers the places as a binary tree: 0 is all memory, 7 to 14 its eighths. */
#define NR_INSTANCE_IDS	15
#define NR_GPCS		7
#define SMS_PER_GPC	14
#define GPU_MEMORY	(40ULL << 30)
#define MAX_USERS	128

#define CAPS_MAJOR	236
#define CONFIG_CAP	1
#define MONITOR_CAP	2

struct profile {
	/* The partition flag, by which the driver's controls name it. */
	uint32_t flag;
	uint32_t gpcs, slots, mib, decoders, jpeg;
};

/* A GPU instance, with at most one compute instance. */
struct instance {
	bool exists;
	uint32_t flag;
	/* A mask of the graphics engines that it was given. */
	uint32_t engines;
	uint32_t compute_gpcs, compute_size;
	/* The processes that have subscribed to the compute instance, once for each time. */
	pid_t users[MAX_USERS];
};

struct machine {
	pthread_mutex_t lock;
	char version[16];
	unsigned int nr_gpus;
	struct instance instances[MAX_GPUS][NR_INSTANCE_IDS];
};

extern struct machine *machine;
/* The last has no GPCs. */
extern const struct profile profiles[];

/* Maps the file that MIG_STANDIN names. With a @version, makes it and the driver's files. */
void machine_open(const char *version, unsigned int nr_gpus);
void machine_lock(void);
void machine_unlock(void);

const struct profile *profile_find(uint32_t flag);
unsigned int instance_start(unsigned int id);
/* The minor of an instance's capability node. Its compute instance has the next. */
unsigned int instance_cap(unsigned int gpu, unsigned int id);
/* With an @id of -1, the GPU's own. Returns the text that follows "GPU-" or "MIG-". */
const char *machine_uuid(unsigned int gpu, int id, bool compute, uint8_t bytes[16]);

/* These need the machine's lock. */
bool instance_fits(unsigned int gpu, const struct profile *profile, unsigned int start);
NV_STATUS instance_create(unsigned int gpu, const struct profile *profile, unsigned int start,
			  uint32_t *id);
NV_STATUS instance_destroy(unsigned int gpu, unsigned int id);
NV_STATUS compute_create(unsigned int gpu, unsigned int id, uint32_t gpcs, uint32_t size);
NV_STATUS compute_destroy(unsigned int gpu, unsigned int id);
/* Records that this process has begun or ceased to use a compute instance. */
void compute_use(unsigned int gpu, unsigned int id, bool begin);

/* The test host's first two pci-testdevs are at these slots of bus 0. */
static inline unsigned int gpu_slot(unsigned int gpu)
{
	return 0x10 + gpu;
}

static inline uint32_t gpu_id(unsigned int gpu)
{
	return 0x100 * (gpu + 1);
}

static inline unsigned int gpu_of_id(uint32_t id)
{
	return id / 0x100 - 1;
}
