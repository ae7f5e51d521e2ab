// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "channel.h"
#include "exchange.h"
#include "lib/guard.h"
#include "log.h"
#include "nvidia/result.h"
#include "ring.h"
#include "session.h"
#include "thread.h"

static pthread_mutex_t init_lock = PTHREAD_MUTEX_INITIALIZER;
/* Each is held while its slice's channel is opened, and used or closed before it is in use. */
static pthread_mutex_t visit_locks[MAX_SLICES] = {
	[0 ... MAX_SLICES - 1] = PTHREAD_MUTEX_INITIALIZER,
};

static __thread bool visiting;
static atomic_bool ready;
/* This is the child of a process that had a channel, or was opening one. */
static bool forked;
/* cuDriverGetVersion has opened the channel, or is opening it, and cuInit has not come yet. */
static bool early;
/* CUDA_VISIBLE_DEVICES at that time. */
static char early_choice[64];
/* What cuDriverGetVersion says, which never changes once it is not 0. */
static atomic_int version_said;

/* The channel must end with the process that opened it, however long its children live. */
static void leave_channel_to_parent(void)
{
	/* A program may ask for the version, fork, and start CUDA in the child. */
	if (early) {
		channel.window = NULL;
		channel_disconnect();
		early = false;
	}
	forked |= several_slices || channel.doorbell.fd >= 0;
	for_each_device(device) {
		guard_device(device);

		channel_close_descriptors();
	}
	several_slices = false;
	ready = false;
	pthread_mutex_init(&init_lock, NULL);
}

__attribute__((constructor)) static void start(void)
{
	pthread_atfork(NULL, NULL, leave_channel_to_parent);
}

CUresult api_enter(void)
{
	static const char after_fork[] =
		"CUDA cannot be used after fork(): exec a new program first";

	if (ready)
		return in_callback ? CUDA_ERROR_NOT_PERMITTED : channel.failure;
	if (forked && is_first_time(after_fork))
		complain(after_fork);
	return CUDA_ERROR_NOT_INITIALIZED;
}

static const char *device_choice(void)
{
	return getenv("CUDA_VISIBLE_DEVICES") ?: "all";
}

/* A worker of the first release does not say. Its calls are learnt as it answers them. */
static void ask_for_features(void)
{
	struct request request = { CALL(features), .want_data = true };

	exchange_run(&request);
	for (size_t i = 0; i < request.reply.data_size / sizeof(uint16_t); i++)
		worker_learn(((uint16_t *)request.data)[i]);
	free(request.data);
}

static CUresult open_channel(void)
{
	CUresult ret;

	if (channel.window && (channel.in_use || !ring_has_ended()))
		return CUDA_SUCCESS;
	channel_disconnect();
	ring_reset();
	ret = channel_connect(false);
	if (!ret)
		ask_for_features();
	return ret;
}

static void close_if_idle(void)
{
	if (channel.in_use || pthread_mutex_trylock(&visit_locks[current_device]))
		return;
	if (!channel.in_use) {
		channel_disconnect();
		channel.failure = CUDA_SUCCESS;
	}
	pthread_mutex_unlock(&visit_locks[current_device]);
}

/*
 * A program often asks about every device, and then uses one. So a channel that has only answered
 * questions is kept until the program has chosen, and no longer.
 */
static void close_idle_channels(void)
{
	bool has_chosen = false;

	for_each_device(device)
		has_chosen |= channel_of[device].in_use;
	for_each_device(device) {
		guard_device(device);

		if (has_chosen || channel.failure)
			close_if_idle();
	}
}

CUresult session_visit(CUresult (*function)(void *data), void *data)
{
	CUresult ret;
	int cancel;

	if (visiting)
		return channel.failure ?: function(data);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&visit_locks[current_device]);
	visiting = true;
	ret = open_channel() ?: channel.failure ?: function(data);
	visiting = false;
	pthread_mutex_unlock(&visit_locks[current_device]);
	close_idle_channels();
	pthread_setcancelstate(cancel, NULL);
	return ret;
}

static CUresult keep_open(void *unused)
{
	if (current_device && !channel.has_zone) {
		complain("%s: the host's worker is too old to be device %d of a process: %s",
			 channel.slice.node, current_device,
			 "upgrade it, or name the slice first in CUDA_VISIBLE_DEVICES");
		return CUDA_ERROR_DEVICE_UNAVAILABLE;
	}
	channel.in_use = true;
	return CUDA_SUCCESS;
}

CUresult session_use(void)
{
	return channel.in_use ? CUDA_SUCCESS : session_visit(keep_open, NULL);
}

/* With several slices, none is opened before the program turns to it. */
CUresult session_start(unsigned int flags)
{
	guard_mutex(&init_lock);
	CUresult ret;

	if (flags || ready || forked)
		return flags ? CUDA_ERROR_INVALID_VALUE :
		       several_slices && !in_callback ? CUDA_SUCCESS : api_enter();
	/* A program may set the variables itself before it starts CUDA. */
	settings_read();
	/* The program may have chosen another slice since, or the channel have ended. */
	if (early &&
	    (strcmp(early_choice, device_choice()) != 0 || doorbell_ring(&channel.doorbell)))
		channel_disconnect();
	early = false;
	ret = channel.window ? CUDA_SUCCESS :
	      channels_choose(false) ?: nr_slices > 1 ? CUDA_SUCCESS : channel_connect(false);
	if (!ret && nr_slices == 1) {
		ask_for_features();
		channel.in_use = true;
	}
	several_slices = !ret && nr_slices > 1;
	ready = !ret;
	return ret ?: api_enter();
}

static int version_from_facts(void)
{
	struct slice_facts facts = {};

	for (int i = 0; i < nr_slices && !facts.cuda_version; i++)
		slice_read_facts(&channel_of[i].slice, &facts);
	return (int)facts.cuda_version;
}

/* The answer is the host's, so with one slice it takes the channel, which cuInit then uses. */
static int learn_version(void)
{
	guard_mutex(&init_lock);
	if (!version_said && !ready && !forked) {
		early = true;
		copy_string(early_choice, device_choice(), sizeof(early_choice));
		early = !channels_choose(true) && nr_slices == 1 && !channel_connect(true);
	}
	if (!version_said && nr_slices > 1)
		version_said = version_from_facts();
	version_said = version_said ?: MIN(channel.driver_version ?: CUDA_VERSION, CUDA_VERSION);
	return version_said;
}

CUresult session_version(int *version)
{
	return GIVE(version, version_said ?: learn_version());
}
