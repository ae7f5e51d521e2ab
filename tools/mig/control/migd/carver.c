// SPDX-License-Identifier: MIT
/* A carver's life: it registers its GPU, keeps the settings, and lets go when told to. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

#include "blockers.h"
#include "carver.h"
#include "catalogue.h"
#include "control/host/cordon.h"
#include "control/host/fault.h"
#include "control/host/view.h"
#include "converge.h"
#include "fence.h"
#include "health.h"
#include "instance.h"
#include "options.h"
#include "process.h"
#include "readings.h"
#include "watcher.h"

/* The carver of an earlier migd may still be inside a call to NVML. */
static void lock_gpu(struct carver *c)
{
	int fd;

	c->dir = xasprintf(RUN_DIR "/gpus/%s", c->catalogue.uuid);
	errno = -make_dirs(c->dir);
	fd = errno ? -1 : open(c->dir, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX))
		give_up(c, CARVER_TROUBLE, "%s: %s", c->dir, strerror(errno));
}

/* Returns whether the GPU is registered. */
static bool read_kernel(struct carver *c)
{
	struct mig_slice *all;
	int count;

	if (mig_get_gpu(c->nl, c->pci, &c->gpu))
		return false;
	count = mig_list_slices(c->nl, &all);
	if (count < 0)
		return false;
	free(c->slices);
	c->slices = all;
	c->nr_slices = 0;
	for (int i = 0; i < count; i++)
		if (!strcmp(all[i].pci, c->pci))
			all[c->nr_slices++] = all[i];
	return true;
}

/* Returns false if the kernel has another catalogue. */
static bool register_gpu(struct carver *c)
{
	struct mig_gpu *gpu = &c->catalogue;
	int ret = cordon_load(gpu);

	if (ret)
		say("%s: cannot read its cordon, so it stays cordoned: %s", c->pci, strerror(-ret));
	gpu->moving = config.moving;
	/* mdevctl starts its slices on the uevent, so the blockers go in with the rest. */
	list_blockers(c, gpu);
	ret = mig_gpu_new(c->nl, gpu);
	if (ret && ret != -EEXIST)
		give_up(c, CARVER_TROUBLE, "cannot register it: %s", mig_error());
	if (!ret) {
		c->notes->last_words[0] = '\0';
		say("%s: %s, %s, with %u profiles", c->pci, gpu->model, gpu->uuid,
		    gpu->nr_profiles);
	}
	return !ret;
}

static void keep_settings(struct carver *c)
{
	static int last_error;
	struct mig_gpu gpu = c->gpu;
	int ret = cordon_store(&c->gpu);

	if (ret && ret != last_error)
		say("%s: its cordon will not outlast a reboot: %s", c->pci, strerror(-ret));
	last_error = ret;

	gpu.moving = config.moving;
	if (c->gpu.moving != config.moving)
		mig_gpu_set(c->nl, &gpu, MIG_SET_MOVING);
	if (memcmp(&gpu.versions, &c->catalogue.versions, sizeof(gpu.versions)) != 0)
		mig_gpu_set_versions(c->nl, c->pci, &c->catalogue.versions);
}

static bool is_bare(struct carver *c)
{
	for_each_instance(instance, c)
		if (instance->ours)
			return false;
	return true;
}

static void begin(struct carver *c)
{
	const char *problem = view_only(config.root, c->pci);

	if (problem)
		give_up(c, CARVER_TROUBLE, "%s", problem);
	c->watcher = watcher_fork(c->pci);
	if (c->watcher < 0)
		give_up(c, CARVER_TROUBLE, "cannot start a process: %s", strerror(errno));
	problem = nvml_start(config.nvml);
	c->nl = mig_open();
	if (problem || !c->nl)
		give_up(c, CARVER_TROUBLE, "%s", problem ?: mig_error());
	catalogue_identify(c);
	lock_gpu(c);
	require_mig_mode(c);
	catalogue_read(c);
	require(c, watcher_start(c->watcher), "watch for errors");
	instances_scan(c);
	c->scanned = false;
}

static void require_registered(struct carver *c)
{
	if (!read_kernel(c) || c->gpu.health == MIG_MDEV_GPU_HEALTH_GONE)
		give_up(c, CARVER_TROUBLE, "it has been unregistered");
}

/* Brings both sides up to date. A drained GPU gets one look, and only if migctl has asked. */
static void look(struct carver *c)
{
	bool asked = fault_is_asked(c->pci);

	require_registered(c);
	if (c->gpu.state == MIG_MDEV_GPU_STATE_DRAINED && !asked)
		exit(CARVER_DRAINED);
	if (!c->scanned || asked)
		instances_scan(c);
	c->scanned = false;
	if (!health_report(c))
		give_up(c, CARVER_TROUBLE, "the process that watches for errors has died");
	if (fence_review(c))
		require_registered(c);
	/* The main process answers then, once our handles are closed. */
	if (c->gpu.state == MIG_MDEV_GPU_STATE_DRAINED)
		exit(CARVER_DRAINED);
	if (asked)
		fault_answer(c->pci);
}

/* A broken GPU may never give up its instances. The reset that it is drained for ends them. */
static bool only_a_reset_helps(struct carver *c)
{
	for_each_instance(instance, c)
		if (instance->ours && !is_leftover(c, instance))
			return false;
	return c->gpu.health == MIG_MDEV_GPU_HEALTH_NEEDS_RESET ||
	       c->gpu.health == MIG_MDEV_GPU_HEALTH_FAILING;
}

/* With nothing left to carve, does what had to wait for the slices to go. */
static void settle(struct carver *c, uint64_t due, bool *current)
{
	if (due && c->gpu.state == MIG_MDEV_GPU_STATE_DRAINING && only_a_reset_helps(c))
		exit(CARVER_DRAINED);
	if (!due || !is_bare(c))
		return;
	if (!c->nr_slices && !gpu_is_chosen(c->pci, c->catalogue.uuid) &&
	    !mig_gpu_del(c->nl, c->pci))
		give_up(c, CARVER_RETIRED, "unregistered, since --gpu does not name it");
	if (!c->nr_slices && !*current && !mig_gpu_del(c->nl, c->pci))
		*current = register_gpu(c);
	if (c->gpu.state == MIG_MDEV_GPU_STATE_DRAINING)
		exit(CARVER_DRAINED);
}

void carve(const char *pci, int kick, struct carver_notes *notes)
{
	struct pollfd sources[] = { { .fd = kick, .events = POLLIN }, { .events = POLLIN } };
	struct carver *c = xcalloc(1, sizeof(*c));
	bool current;

	c->pci = pci;
	c->notes = notes;
	begin(c);
	sources[1].fd = c->watcher;
	current = register_gpu(c);
	if (!read_kernel(c))
		give_up(c, CARVER_TROUBLE, "cannot register it: another device has its UUID");
	if (strcmp(c->gpu.uuid, c->catalogue.uuid) != 0 && mig_gpu_del(c->nl, pci))
		give_up_lost(c, "another GPU is in its place; remove its slices");
	if (!current && c->nr_slices)
		say("%s: its profiles, types or channels change once its slices are removed", pci);
	if (c->gpu.pinned_mib != config.pinned_mib &&
	    mig_gpu_set_pinned(c->nl, pci, config.pinned_mib))
		give_up(c, CARVER_TROUBLE, "cannot set its pinned memory: %s", mig_error());
	if (c->gpu.movable != config.movable && mig_gpu_set_movable(c->nl, pci, config.movable))
		give_up(c, CARVER_TROUBLE, "cannot make its slices movable: %s", mig_error());
	/* Whoever waits for migd's start must not find types that are about to change. */
	notes->registered = current || c->nr_slices;

	for (;;) {
		eventfd_t kicks;
		uint64_t due;

		notes->busy_since = monotonic_ms();
		eventfd_read(kick, &kicks);
		look(c);
		keep_settings(c);
		due = converge(c);
		settle(c, due, &current);
		if (!due)
			continue;
		notes->registered = true;
		notes->troubles = 0;
		notes->busy_since = 0;
		c->scanned = false;
		readings_poll(c, sources, ARRAY_SIZE(sources), due);
	}
}
