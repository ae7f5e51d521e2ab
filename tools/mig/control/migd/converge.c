// SPDX-License-Identifier: MIT
/*
 * Makes a GPU's instances match its slices. A call to NVML can take seconds, so
 * each step makes one, and the next starts from a fresh look at both sides.
 */
#include <stdio.h>
#include <string.h>

#include "converge.h"
#include "grant.h"
#include "health.h"
#include "instance.h"
#include "process.h"

#define FIRST_RETRY_MS	50
#define LAST_RETRY_MS	1000

static bool serves(const struct instance *instance, const struct mig_slice *slice)
{
	return instance->ours && instance->start == slice->start &&
	       instance->profile_id == slice->profile_id;
}

static struct instance *instance_of(struct carver *c, const struct mig_slice *slice)
{
	for_each_instance(instance, c)
		if (serves(instance, slice))
			return instance;
	return NULL;
}

static bool wants_instance(struct carver *c, const struct mig_slice *slice)
{
	if (slice->state != MIG_MDEV_SLICE_STATE_PENDING)
		return slice->state == MIG_MDEV_SLICE_STATE_READY;
	return slice->lease || c->gpu.state != MIG_MDEV_GPU_STATE_DRAINING;
}

static bool is_wanted(struct carver *c, const struct instance *instance)
{
	for_each_slice(slice, c)
		if (serves(instance, slice) && wants_instance(c, slice))
			return true;
	return false;
}

static void fail(struct carver *c, const struct mig_slice *slice, const char *action,
		 const char *cause)
{
	char reason[MIG_MDEV_TEXT_SIZE];

	snprintf(reason, sizeof(reason), "%s: %s", action, cause);
	if (!mig_slice_set(c->nl, slice, MIG_MDEV_SLICE_STATE_FAILED, reason))
		say("%s: slice %s failed: %s", c->pci, slice->slice, reason);
}

/* Returns whether any slice has changed. */
static bool check_ready_slices(struct carver *c)
{
	bool changed = false;

	for_each_slice(slice, c) {
		const struct instance *instance = instance_of(c, slice);
		bool lost = !instance || strcmp(instance->uuid, slice->instance) != 0;

		if (slice->state != MIG_MDEV_SLICE_STATE_READY)
			continue;
		if (lost)
			fail(c, slice, "its instance is gone",
			     "the GPU was reset, or it was destroyed");
		/* The kernel refuses this if a lease has begun meanwhile. */
		if (!slice->lease && (lost || c->gpu.state == MIG_MDEV_GPU_STATE_DRAINING))
			changed |= !mig_slice_set(c->nl, slice, MIG_MDEV_SLICE_STATE_PENDING, NULL);
		changed |= lost;
	}
	return changed;
}

void list_blockers(struct carver *c, struct mig_gpu *gpu)
{
	gpu->nr_blockers = 0;
	for_each_instance(instance, c)
		if (!instance->ours)
			gpu->blockers[gpu->nr_blockers++] = (struct mig_blocker){
				instance->start, instance->size, instance->profile_id
			};
}

/* Returns whether they have changed. The kernel keeps them in the order given. */
static bool report_blockers(struct carver *c)
{
	struct mig_gpu gpu = c->gpu;
	bool same;

	list_blockers(c, &gpu);
	same = gpu.nr_blockers == c->gpu.nr_blockers;
	for (unsigned int i = 0; same && i < gpu.nr_blockers; i++)
		same = gpu.blockers[i].start == c->gpu.blockers[i].start &&
		       gpu.blockers[i].size == c->gpu.blockers[i].size &&
		       (gpu.blockers[i].profile_id == c->gpu.blockers[i].profile_id ||
			c->gpu.blockers[i].profile_id == MIG_NOWHERE);
	if (!same && mig_gpu_set(c->nl, &gpu, MIG_SET_BLOCKED))
		give_up(c, CARVER_TROUBLE, "cannot block others' instances: %s", mig_error());
	return !same;
}

static void report_ready(struct carver *c, const struct mig_slice *slice,
			 const struct instance *instance)
{
	const struct grant_request request = {
		.instance = instance->uuid,
		.gpu_minor = c->minor,
		.instance_id = instance->id,
		.compute_id = instance->compute_id,
		.start = instance->start,
		.window_bytes = (uint64_t)c->gpu.channels * c->gpu.channel_size,
	};
	const char *problem = grant_write(&request);

	if (problem)
		fail(c, slice, "cannot give a worker its device nodes", problem);
	else
		mig_slice_set(c->nl, slice, MIG_MDEV_SLICE_STATE_READY, instance->uuid);
}

static void exit_if_lost(struct carver *c, nvmlReturn_t ret)
{
	if (ret == NVML_ERROR_GPU_IS_LOST || ret == NVML_ERROR_RESET_REQUIRED)
		require(c, ret, "carve");
}

static void destroy(struct carver *c, const struct instance *instance)
{
	struct refusal *refusal = &c->refusals[instance->start];
	nvmlReturn_t ret = instance_destroy(c, instance);

	exit_if_lost(c, ret);
	if (ret && ret != NVML_ERROR_IN_USE && ret != refusal->error)
		say("%s: cannot destroy the instance at slot %u: %s", c->pci, instance->start,
		    nvml.nvmlErrorString(ret));
	refusal->error = ret;
	refusal->backoff_ms = ret ? earlier(2 * refusal->backoff_ms ?: FIRST_RETRY_MS,
					    LAST_RETRY_MS) : 0;
	refusal->retry_at = monotonic_ms() + refusal->backoff_ms;
}

/* A dying instance in @slice's slots, or anywhere if that is NULL. */
static struct refusal *obstacle(struct carver *c, const struct mig_slice *slice)
{
	for_each_instance(instance, c)
		if (instance->ours && !is_wanted(c, instance) &&
		    (!slice || (instance->start < slice->start + slice->size &&
				slice->start < instance->start + instance->size)))
			return &c->refusals[instance->start];
	return NULL;
}

/* Returns whether anything has changed. */
static bool create(struct carver *c, const struct mig_slice *slice)
{
	const struct refusal *refusal = obstacle(c, slice);
	nvmlReturn_t ret;

	if (refusal && refusal->error != NVML_ERROR_IN_USE)
		fail(c, slice, "cannot destroy the instance in its place",
		     nvml.nvmlErrorString(refusal->error));
	if (refusal)
		return false;

	ret = instance_create(c, slice);
	exit_if_lost(c, ret);
	if (ret == NVML_ERROR_INSUFFICIENT_RESOURCES) {
		/* Someone else got there first, or a dying instance has engines that it needs. */
		instances_scan(c);
		if (report_blockers(c))
			return true;
		if (obstacle(c, NULL))
			return false;
	}
	if (ret)
		fail(c, slice, "cannot create the GPU instance", nvml.nvmlErrorString(ret));
	return true;
}

static void finish(struct carver *c, const struct mig_slice *slice, struct instance *instance)
{
	nvmlReturn_t ret = instance_finish(instance);

	exit_if_lost(c, ret);
	if (!ret)
		return;
	destroy(c, instance);
	fail(c, slice, "cannot create the compute instance", nvml.nvmlErrorString(ret));
}

static bool is_waiting(struct carver *c, const struct mig_slice *slice)
{
	return slice->state == MIG_MDEV_SLICE_STATE_PENDING && wants_instance(c, slice);
}

/* Takes one step for a waiting slice, with or without a lease. Returns whether it did. */
static bool build(struct carver *c, bool leased)
{
	for_each_slice(slice, c) {
		struct instance *instance = instance_of(c, slice);

		if (!is_waiting(c, slice) || !!slice->lease != leased)
			continue;
		if (instance && !*instance->uuid) {
			finish(c, slice, instance);
			return true;
		}
		if (!instance && create(c, slice))
			return true;
	}
	return false;
}

uint64_t converge(struct carver *c)
{
	uint64_t due = NEVER;

	if (check_ready_slices(c) || report_blockers(c))
		return 0;
	for_each_slice(slice, c) {
		const struct instance *instance = instance_of(c, slice);

		if (is_waiting(c, slice) && instance && *instance->uuid)
			report_ready(c, slice, instance);
	}
	for_each_instance(instance, c) {
		const struct refusal *refusal = &c->refusals[instance->start];

		if (!instance->ours || is_wanted(c, instance))
			continue;
		if (!refusal->error || refusal->retry_at <= monotonic_ms()) {
			destroy(c, instance);
			if (!refusal->error)
				return 0;
		}
		due = earlier(due, refusal->retry_at);
	}
	/* A guest is waiting for those that are leased. */
	return build(c, true) || build(c, false) ? 0 : due;
}
