// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "files.h"
#include "machine.h"

#include <ctrl/ctrl2080/ctrl2080gpu.h>

#define FLAG(memory, compute) \
	(DRF_DEF(2080, _CTRL_GPU_PARTITION_FLAG, _MEMORY_SIZE, _##memory) | \
	 DRF_DEF(2080, _CTRL_GPU_PARTITION_FLAG, _COMPUTE_SIZE, _##compute))
#define MEDIA	DRF_DEF(2080, _CTRL_GPU_PARTITION_FLAG, _REQ_DEC_JPG_OFA, _ENABLE)

struct machine *machine;

/* An A100 with 40 GB, as NVIDIA's MIG user guide lists it. */
const struct profile profiles[] = {
	{ FLAG(FULL, FULL), 7, 8, 40320, 5, 1 },
	{ FLAG(HALF, HALF), 4, 4, 19968, 2, 0 },
	{ FLAG(HALF, MINI_HALF), 3, 4, 19968, 2, 0 },
	{ FLAG(QUARTER, QUARTER), 2, 2, 9856, 1, 0 },
	{ FLAG(QUARTER, MINI_QUARTER), 1, 2, 9856, 1, 0 },
	{ FLAG(EIGHTH, EIGHTH), 1, 1, 4864, 0, 0 },
	{ FLAG(EIGHTH, EIGHTH) | MEDIA, 1, 1, 4864, 1, 1 },
	{}
};

void machine_open(const char *version, unsigned int nr_gpus)
{
	char *path = xasprintf("%s/machine", files_dir());
	int fd = open(path, O_RDWR | O_CLOEXEC | (version ? O_CREAT : 0), 0666);
	pthread_mutexattr_t attributes;

	if (fd < 0 || (version && ftruncate(fd, sizeof(*machine))))
		err(EXIT_FAILURE, "%s", path);
	machine = mmap(NULL, sizeof(*machine), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (machine == MAP_FAILED)
		err(EXIT_FAILURE, "%s", path);
	close(fd);
	free(path);
	if (!version)
		return;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&machine->lock, &attributes);
	copy_string(machine->version, version, sizeof(machine->version));
	machine->nr_gpus = nr_gpus;
	files_create();
}

void machine_lock(void)
{
	if (pthread_mutex_lock(&machine->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&machine->lock);
}

void machine_unlock(void)
{
	pthread_mutex_unlock(&machine->lock);
}

const struct profile *profile_find(uint32_t flag)
{
	flag &= ~DRF_DEF(2080, _CTRL_GPU_PARTITION_FLAG, _PLACE_AT_SPAN, _ENABLE);
	for (const struct profile *profile = profiles; profile->gpcs; profile++)
		if (profile->flag == flag)
			return profile;
	return NULL;
}

unsigned int instance_start(unsigned int id)
{
	unsigned int level = 31 - __builtin_clz(id + 1);

	return (id + 1 - (1U << level)) * (8 >> level);
}

unsigned int instance_cap(unsigned int gpu, unsigned int id)
{
	return 3 + (gpu * NR_INSTANCE_IDS + id) * 9;
}

/* As in the open driver, a compute instance's depends on its id and its graphics engine. */
const char *machine_uuid(unsigned int gpu, int id, bool compute, uint8_t bytes[16])
{
	static __thread char text[37];
	char *end = text;

	for (int i = 0; i < 16; i++)
		bytes[i] = 0x5a + 0x1d * i;
	bytes[0] = 0xa0 + gpu;
	bytes[1] = id + 1;
	bytes[2] = compute ? __builtin_ffs((int)machine->instances[gpu][id].engines) : 0;
	for (int i = 0; i < 16; i++)
		end += sprintf(end, "%s%02x", i >= 4 && i <= 10 && !(i % 2) ? "-" : "", bytes[i]);
	return text;
}

static uint32_t engines_in_use(unsigned int gpu)
{
	uint32_t mask = 0;

	for (unsigned int id = 0; id < NR_INSTANCE_IDS; id++)
		mask |= machine->instances[gpu][id].engines;
	return mask;
}

bool instance_fits(unsigned int gpu, const struct profile *profile, unsigned int start)
{
	if (start % profile->slots || start + profile->gpcs > NR_GPCS)
		return false;
	for (unsigned int id = 0; gpu < MAX_GPUS && id < NR_INSTANCE_IDS; id++) {
		const struct instance *instance = &machine->instances[gpu][id];
		const struct profile *other = profile_find(instance->flag);

		if (!instance->exists)
			continue;
		if ((other->jpeg && profile->jpeg) ||
		    (instance_start(id) < start + profile->slots &&
		     start < instance_start(id) + other->slots))
			return false;
	}
	return true;
}

NV_STATUS instance_create(unsigned int gpu, const struct profile *profile, unsigned int start,
			  uint32_t *id)
{
	struct instance made = { .exists = true, .flag = profile->flag };

	if (!instance_fits(gpu, profile, start))
		return NV_ERR_INSUFFICIENT_RESOURCES;
	for (uint32_t i = 0; i < profile->gpcs; i++)
		made.engines |= 1U << __builtin_ctz(~(engines_in_use(gpu) | made.engines));
	*id = (8 + start) / profile->slots - 1;
	machine->instances[gpu][*id] = made;
	files_set_access(gpu, *id, false, true);
	return NV_OK;
}

NV_STATUS instance_destroy(unsigned int gpu, unsigned int id)
{
	if (id >= NR_INSTANCE_IDS || !machine->instances[gpu][id].exists)
		return NV_ERR_INVALID_ARGUMENT;
	if (machine->instances[gpu][id].compute_gpcs)
		return NV_ERR_STATE_IN_USE;
	machine->instances[gpu][id] = (struct instance){};
	files_set_access(gpu, id, false, false);
	return NV_OK;
}

NV_STATUS compute_create(unsigned int gpu, unsigned int id, uint32_t gpcs, uint32_t size)
{
	struct instance *instance = &machine->instances[gpu][id];

	if (instance->compute_gpcs || gpcs > profile_find(instance->flag)->gpcs)
		return NV_ERR_INSUFFICIENT_RESOURCES;
	instance->compute_gpcs = gpcs;
	instance->compute_size = size;
	files_set_access(gpu, id, true, true);
	return NV_OK;
}

/* A process that has died, reaped or not, has no executable. */
static bool is_alive(pid_t pid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return pid && (readlink(path, &first, 1) > 0 || errno != ENOENT);
}

NV_STATUS compute_destroy(unsigned int gpu, unsigned int id)
{
	struct instance *instance = &machine->instances[gpu][id];

	if (!instance->compute_gpcs)
		return NV_ERR_INVALID_ARGUMENT;
	for (unsigned int i = 0; i < MAX_USERS; i++)
		if (is_alive(instance->users[i]))
			return NV_ERR_STATE_IN_USE;
	memset(instance->users, 0, sizeof(instance->users));
	instance->compute_gpcs = 0;
	files_set_access(gpu, id, true, false);
	return NV_OK;
}

/* A confined process cannot see who has died, so when the list is full its oldest entry goes. */
void compute_use(unsigned int gpu, unsigned int id, bool begin)
{
	pid_t *users = machine->instances[gpu][id].users;
	unsigned int i = 0;

	while (i < MAX_USERS - 1 && users[i] != (begin ? 0 : getpid()))
		i++;
	memmove(users + 1, users, i * sizeof(*users));
	users[0] = begin ? getpid() : 0;
}
