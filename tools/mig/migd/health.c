// SPDX-License-Identifier: MIT
/* What goes wrong with a GPU: failed calls, Xids and ECC errors. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "carver.h"

#define EVENT_WAIT_MS		3600000
#define XID_FELL_OFF_THE_BUS	79

/* A guest can raise some Xids at will, and must not flush the journal with them. */
static const struct rate error_rate = { .burst = 10, .interval_ms = 10000 };

static nvmlEventSet_t event_set;
static int event_pipe[2];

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

	if (!mig_get_gpu(c->nl, c->pci, &gpu) && gpu.health != MIG_MDEV_GPU_HEALTH_LOST) {
		gpu.health = MIG_MDEV_GPU_HEALTH_LOST;
		copy_string(gpu.reason, reason, sizeof(gpu.reason));
		mig_gpu_set(c->nl, &gpu, MIG_SET_HEALTH);
	}
	/* It may be for a reset that the operator wants our handles closed. */
	give_up(c, gpu.state == MIG_MDEV_GPU_STATE_DRAINING ? CARVER_DRAINED : CARVER_TROUBLE,
		"%s", reason);
}

void need(struct carver *c, nvmlReturn_t ret, const char *action)
{
	if (ret == NVML_ERROR_GPU_IS_LOST || ret == NVML_ERROR_RESET_REQUIRED) {
		if (event_set)
			health_report(c, event_pipe[0]);
		give_up_lost(c, nvml.nvmlErrorString(ret));
	}
	if (ret)
		give_up(c, CARVER_TROUBLE, "cannot %s: %s", action, nvml.nvmlErrorString(ret));
}

static void *wait_for_events(void *unused)
{
	for (;;) {
		nvmlEventData_t event = {};
		nvmlReturn_t ret = nvml.nvmlEventSetWait_v2(event_set, &event, EVENT_WAIT_MS);

		/* An empty event still makes the carver look at the GPU. */
		if (ret != NVML_ERROR_TIMEOUT)
			(void)!write(event_pipe[1], &event, sizeof(event));
		if (ret && ret != NVML_ERROR_TIMEOUT)
			sleep(1);
	}
	return NULL;
}

int health_watch(struct carver *c)
{
	nvmlEventSet_t set;
	pthread_t thread;

	if (pipe2(event_pipe, O_CLOEXEC | O_NONBLOCK))
		give_up(c, CARVER_TROUBLE, "pipe: %s", strerror(errno));
	need(c, nvml.nvmlEventSetCreate(&set), "watch for errors");
	event_set = set;
	if (nvml.nvmlDeviceRegisterEvents(c->device, nvmlEventTypeXidCriticalError, set))
		say("%s: NVML will not report its Xid errors", c->pci);
	/* This fails if ECC is off. */
	nvml.nvmlDeviceRegisterEvents(c->device, nvmlEventTypeDoubleBitEccError, set);
	if (pthread_create(&thread, NULL, wait_for_events, NULL))
		give_up(c, CARVER_TROUBLE, "cannot start a thread");
	return event_pipe[0];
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

void health_report(struct carver *c, int fd)
{
	nvmlEventData_t event;

	while (read(fd, &event, sizeof(event)) == sizeof(event))
		if (event.eventType)
			report(c, &event);
}
