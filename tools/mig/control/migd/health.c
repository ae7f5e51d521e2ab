// SPDX-License-Identifier: MIT
/* What goes wrong with a GPU: failed calls, Xids and ECC errors. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "health.h"

#define XID_FELL_OFF_THE_BUS	79

/* A guest can raise some Xids at will, and must not flush the journal with them. */
static const struct rate error_rate = { .burst = 10, .interval_ms = 10000 };

void give_up(struct carver *c, enum carver_exit status, const char *fmt, ...)
{
	char line[LAST_WORDS_SIZE];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	if (strcmp(line, c->last_words) != 0)
		say("%s: %s", c->pci, line);
	copy_string(c->last_words, line, LAST_WORDS_SIZE);
	exit(status);
}

void give_up_lost(struct carver *c, const char *reason)
{
	struct mig_gpu gpu = {};

	if (*c->gpu.pci)
		health_report(c);
	if (!mig_get_gpu(c->nl, c->pci, &gpu) && gpu.health != MIG_MDEV_GPU_HEALTH_LOST) {
		gpu.health = MIG_MDEV_GPU_HEALTH_LOST;
		copy_string(gpu.reason, reason, sizeof(gpu.reason));
		mig_gpu_set(c->nl, &gpu, MIG_SET_HEALTH);
	}
	/* It may be for a reset that the operator wants our handles closed. */
	give_up(c, gpu.state == MIG_MDEV_GPU_STATE_DRAINING ? CARVER_DRAINED : CARVER_TROUBLE,
		"%s", reason);
}

void require(struct carver *c, nvmlReturn_t ret, const char *action)
{
	if (ret == NVML_ERROR_GPU_IS_LOST || ret == NVML_ERROR_RESET_REQUIRED)
		give_up_lost(c, nvml.nvmlErrorString(ret));
	if (ret)
		give_up(c, CARVER_TROUBLE, "cannot %s: %s", action, nvml.nvmlErrorString(ret));
}

/* Uncorrectable memory errors, a halted microcontroller, NVLink and GSP failures. */
static bool xid_needs_reset(uint32_t xid)
{
	static const uint32_t xids[] = { 48, 62, 64, 74, XID_FELL_OFF_THE_BUS, 95, 119, 120, 140 };

	for (size_t i = 0; i < ARRAY_SIZE(xids); i++)
		if (xids[i] == xid)
			return true;
	return false;
}

static struct mig_slice *slice_on(struct carver *c, uint32_t instance_id)
{
	for_each_instance(instance, c) {
		if (instance->id != instance_id || !instance->ours)
			continue;
		for_each_slice(slice, c)
			if (slice->start == instance->start)
				return slice;
	}
	return NULL;
}

static void cordon(struct carver *c, const char *reason)
{
	if (c->gpu.state == MIG_MDEV_GPU_STATE_ACTIVE)
		c->gpu.state = MIG_MDEV_GPU_STATE_CORDONED;
	c->gpu.health = MIG_MDEV_GPU_HEALTH_NEEDS_RESET;
	copy_string(c->gpu.reason, reason, sizeof(c->gpu.reason));
	mig_gpu_set(c->nl, &c->gpu, MIG_SET_STATE | MIG_SET_HEALTH);
	say("%s: cordoned after %s; drain, reset and uncordon it", c->pci, reason);
}

static void report(struct carver *c, const nvmlEventData_t *event)
{
	uint32_t xid = event->eventType == nvmlEventTypeXidCriticalError ? event->eventData : 0;
	bool fatal = (!xid || xid_needs_reset(xid)) && c->gpu.health == MIG_MDEV_GPU_HEALTH_OK;
	struct mig_slice *slice = slice_on(c, event->gpuInstanceId);
	char reason[MIG_MDEV_TEXT_SIZE] = "an uncorrectable ECC error";

	if (xid)
		snprintf(reason, sizeof(reason), "Xid %u", xid);
	/* A fault inside someone else's instance is not our slices' business. */
	if (!slice && event->gpuInstanceId != UINT32_MAX && !fatal)
		return;
	if (fatal ||
	    bucket_take(&c->errors[slice ? slice->start : MIG_MDEV_MAX_SLOTS], &error_rate))
		mig_gpu_error(c->nl, c->pci, slice ? slice->slice : NULL, xid, reason);
	if (fatal)
		cordon(c, reason);
}

bool health_report(struct carver *c)
{
	nvmlEventData_t event;
	ssize_t size;

	while ((size = recv(c->watcher, &event, sizeof(event), MSG_DONTWAIT)) == sizeof(event))
		if (event.eventType)
			report(c, &event);
	return size;
}
