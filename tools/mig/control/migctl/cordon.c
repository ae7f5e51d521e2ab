// SPDX-License-Identifier: MIT
/* migctl cordon, drain and uncordon */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "control/host/cordon.h"
#include "lib/paths.h"
#include "lookup.h"

struct request {
	const char *name, *reason;
	bool wait;
	uint64_t timeout;
	struct mig_gpu gpu;
};

/* Each command takes a tail of these. */
static const struct option options[] = {
	{ "wait", no_argument, NULL, 'w' },
	{ "timeout", required_argument, NULL, 't' },
	{ "reason", required_argument, NULL, 'r' },
	{}
};

enum { DRAIN_OPTIONS = 0, CORDON_OPTIONS = 2, NO_OPTIONS = 3 };

static void parse_options(int argc, char **argv, int first, struct request *request)
{
	int option;

	*request = (struct request){ .timeout = MAX_TIMEOUT };
	while ((option = next_option(argc, argv, options + first)) != -1) {
		if (option == 'r')
			request->reason = optarg;
		else
			request->wait = true;
		if (option == 't')
			request->timeout = number_option("--timeout", optarg, 0, MAX_TIMEOUT);
	}
	if (request->reason && strlen(request->reason) >= MIG_MDEV_TEXT_SIZE)
		usage_error("--reason takes up to %d bytes", MIG_MDEV_TEXT_SIZE - 1);
	request->name = only_argument(argc, argv, "a GPU");
}

/* migd does the same, but need not be running. */
static void store(const struct mig_gpu *gpu)
{
	int ret = cordon_store(gpu);

	if (ret)
		errx(EXIT_FAILURE, "the change will not outlast a reboot: %s: %s", CORDON_DIR,
		     strerror(-ret));
}

static void set_state(struct request *request, uint32_t state)
{
	struct mig_gpu *gpu = &request->gpu;

	find_gpu(request->name, gpu);
	if (state != MIG_MDEV_GPU_STATE_DRAINING || gpu->state != MIG_MDEV_GPU_STATE_DRAINED)
		gpu->state = state;
	if (request->reason)
		copy_string(gpu->reason, request->reason, sizeof(gpu->reason));
	checked(mig_gpu_set(kernel(), gpu, MIG_SET_STATE));
	store(gpu);
}

static int run_cordon(int argc, char **argv)
{
	struct request request;

	parse_options(argc, argv, CORDON_OPTIONS, &request);
	set_state(&request, MIG_MDEV_GPU_STATE_CORDONED);
	return EXIT_SUCCESS;
}

const struct subcommand cordon_command = {
	"cordon", "[--reason TEXT] PCI|UUID",
	"Make a GPU offer no new slices, also after a reboot.", run_cordon
};

static bool drain_is_over(void *arg)
{
	struct request *request = arg;

	find_gpu(request->name, &request->gpu);
	return request->gpu.state != MIG_MDEV_GPU_STATE_DRAINING;
}

static int run_drain(int argc, char **argv)
{
	struct request request;

	parse_options(argc, argv, DRAIN_OPTIONS, &request);
	set_state(&request, MIG_MDEV_GPU_STATE_DRAINING);
	if (!request.wait)
		return EXIT_SUCCESS;
	if (!wait_until(drain_is_over, &request, request.timeout))
		errx(EXIT_FAILURE,
		     "%s is still draining; it needs its leases ended and migd running",
		     request.name);
	if (request.gpu.state != MIG_MDEV_GPU_STATE_DRAINED)
		errx(EXIT_FAILURE, "someone has called off the drain of %s", request.name);
	return EXIT_SUCCESS;
}

const struct subcommand drain_command = {
	"drain", "[--reason TEXT] [--wait] [--timeout SECONDS] PCI|UUID",
	"Cordon a GPU, and let go of it as its leases end.\n"
	"Once it is drained, it has none of our instances and no NVIDIA handle is open.",
	run_drain
};

/* A GPU whose driver is out is not registered, but may have a cordon under its UUID. */
static bool is_stored(const char *uuid, struct mig_gpu *gpu)
{
	return !strchr(uuid, '/') && copy_string(gpu->uuid, uuid, sizeof(gpu->uuid)) &&
	       !cordon_load(gpu) && gpu->state != MIG_MDEV_GPU_STATE_ACTIVE;
}

static int run_uncordon(int argc, char **argv)
{
	struct request request;
	struct mig_gpu *gpu = &request.gpu;
	bool registered;

	parse_options(argc, argv, NO_OPTIONS, &request);
	registered = !mig_get_gpu(kernel(), request.name, gpu);
	if (!registered && !is_stored(request.name, gpu))
		errx(EXIT_FAILURE, "%s: %s", request.name, mig_error());
	gpu->state = MIG_MDEV_GPU_STATE_ACTIVE;
	if (gpu->health == MIG_MDEV_GPU_HEALTH_NEEDS_RESET)
		gpu->health = MIG_MDEV_GPU_HEALTH_OK;
	if (gpu->health == MIG_MDEV_GPU_HEALTH_OK)
		gpu->reason[0] = '\0';
	if (registered)
		checked(mig_gpu_set(kernel(), gpu, MIG_SET_STATE | MIG_SET_HEALTH));
	store(gpu);
	return EXIT_SUCCESS;
}

const struct subcommand uncordon_command = {
	"uncordon", "PCI|UUID", "Put a cordoned or drained GPU back to work.", run_uncordon
};
