// SPDX-License-Identifier: MIT
/* migctl create */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "accounting/report/output.h"
#include "choose.h"
#include "control/host/pinned.h"
#include "failures.h"
#include "lib/paths.h"
#include "lib/profile.h"
#include "lookup.h"
#include "slices.h"

/* Another program may take the place or the UUID between our look and our create. */
#define RACE_MS		10000
#define RETRY_US	10000

struct request {
	struct wish wish;
	const char *tenant;
	char uuid[MIG_UUID_TEXT];
	/* Or MIG_GPU_DEFAULT. */
	uint32_t pinned_mib;
	bool movable, wait, json;
	uint64_t timeout;
};

static __noreturn void refuse_tenant(void)
{
	usage_error("--tenant takes up to 127 bytes of UTF-8 without control characters");
}

static bool has_attribute(const char *uuid, const char *attribute)
{
	char *path = xasprintf(SLICE_DIR "/%s/%s", uuid, attribute);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* An older module leaves the tenant to label(). */
static int create_on(const char *pci, const struct request *request)
{
	const struct mig_order order = {
		.uuid = request->uuid, .pci = pci, .profile = request->wish.profile,
		.tenant = request->tenant, .pinned_mib = request->pinned_mib,
		.start = request->wish.start, .movable = request->movable,
	};
	int ret = mig_slice_create(kernel(), &order);

	if (ret == -EINVAL || ret == -ERANGE)
		refuse_tenant();
	if (ret == -EOPNOTSUPP)
		fail_with(EXIT_FAILURE, FAILURE_NO_MODULE, "%s %s: %s",
			  "the mig_mdev module that is loaded is too old for",
			  request->movable ? "--movable" :
			  request->wish.start == MIG_NOWHERE ? "--pinned-memory" : "--start",
			  "load the new one, or leave the option out");
	if (ret == -EPERM)
		checked(ret);
	return ret;
}

/*
 * Returns 0 or -errno, and the GPU that it tried in @pci. Only the kernel can tell whether a GPU's
 * idle slices can make way at a given start, so with one it is asked of each GPU in turn.
 */
static int try_create(const struct request *request, char pci[MIG_MDEV_NAME_SIZE])
{
	const struct mig_gpu *gpu;
	struct mig_slice slice;
	struct host host;
	int ret = -EEXIST;

	host_read(&host);
	while ((gpu = choose_gpu(&host, &request->wish))) {
		copy_string(pci, gpu->pci, MIG_MDEV_NAME_SIZE);
		ret = create_on(pci, request);
		if (ret != -ENOSPC || request->wish.start == MIG_NOWHERE)
			break;
		pass_over(&host, gpu);
	}
	/* Otherwise it is our own twin that has taken the last place. */
	if (!gpu && !find_slice(request->uuid, &slice))
		refuse_wish(&host, &request->wish);
	host_free(&host);
	return ret;
}

/* What a create returns if another program, or a change of the GPU, came in between. */
static bool lost_a_race(int ret)
{
	return ret == -ENOSPC || ret == -EEXIST || ret == -EAGAIN || ret == -ENOENT ||
	       ret == -ENODEV;
}

/*
 * Returns false if the slice was there already. One that another program is creating is listed
 * before a hypervisor can open it. Its tenant file comes last, and goes early in a removal.
 */
static bool find_or_create(const struct request *request, struct mig_slice *slice)
{
	uint64_t deadline = monotonic_ms() + RACE_MS;
	char pci[MIG_MDEV_NAME_SIZE] = "";
	int ret = -EEXIST;

	for (;;) {
		if (find_slice(request->uuid, slice)) {
			/* It is read again, as it may have been replaced in between. */
			if (has_attribute(request->uuid, "tenant") &&
			    find_slice(request->uuid, slice))
				return !ret;
			if (!has_attribute(request->uuid, "remove"))
				fail_with(EXIT_FAILURE, FAILURE_GONE, "slice %s is being removed",
					  request->uuid);
		} else {
			ret = try_create(request, pci);
			if (!ret)
				continue;
		}
		if ((ret && !lost_a_race(ret)) || monotonic_ms() > deadline)
			break;
		usleep(RETRY_US);
	}
	fail_with(EXIT_FAILURE, ret == -EEXIST ? FAILURE_CONFLICT :
		  ret == -ENOSPC ? FAILURE_FULL : kernel_failure(ret),
		  "cannot create %s on %s: %s", request->uuid, pci, strerror(-ret));
}

static int write_attribute(const char *uuid, const char *attribute, const char *text)
{
	char *path = xasprintf(SLICE_DIR "/%s/%s", uuid, attribute);
	char *line = xasprintf("%s\n", text);
	int ret = write_text(path, line);

	free(line);
	free(path);
	return ret;
}

/* A retry must ask for the same as the first try did. That may have ended before the label. */
static void check_same(const struct request *request, const struct mig_slice *slice)
{
	const struct wish *wish = &request->wish;
	struct mig_gpu gpu;

	if (wish->model)
		find_gpu(slice->pci, &gpu);
	if (strcmp(slice->profile, wish->profile) != 0 ||
	    (wish->gpu && !mig_names_gpu(wish->gpu, slice->pci, slice->gpu)) ||
	    (wish->model && !model_matches(wish->model, gpu.model)))
		fail_with(EXIT_FAILURE, FAILURE_CONFLICT, "slice %s exists, as %s on %s",
			  slice->slice, slice->profile, slice->pci);
	if (request->pinned_mib != MIG_GPU_DEFAULT && request->pinned_mib != slice->pinned_mib)
		fail_with(EXIT_FAILURE, FAILURE_CONFLICT,
			  "slice %s exists, with %u MiB of pinned memory", slice->slice,
			  slice->pinned_mib);
	if (request->movable && !slice->movable)
		fail_with(EXIT_FAILURE, FAILURE_CONFLICT, "slice %s exists, and is not movable",
			  slice->slice);
	if (wish->start != MIG_NOWHERE && slice->fixed_start == MIG_NOWHERE)
		fail_with(EXIT_FAILURE, FAILURE_CONFLICT, "slice %s exists, with no fixed start",
			  slice->slice);
	if (wish->start != MIG_NOWHERE && wish->start != slice->fixed_start)
		fail_with(EXIT_FAILURE, FAILURE_CONFLICT, "slice %s exists, at slot %u",
			  slice->slice, slice->fixed_start);
	if (request->tenant && *slice->tenant && strcmp(slice->tenant, request->tenant) != 0)
		fail_with(EXIT_FAILURE, FAILURE_CONFLICT, "slice %s exists, with the tenant \"%s\"",
			  slice->slice, slice->tenant);
}

/* For a slice that was made without one, or by an older module. */
static void label(const struct request *request, struct mig_slice *slice, bool created)
{
	int ret = write_attribute(request->uuid, "tenant", request->tenant);

	if (ret && created)
		write_attribute(request->uuid, "remove", "1");
	if (ret == -EINVAL)
		refuse_tenant();
	if (ret)
		fail_with(EXIT_FAILURE, ret == -ENOENT || ret == -ENODEV ? FAILURE_GONE :
			  kernel_failure(ret), "cannot set the tenant: %s", strerror(-ret));
	copy_string(slice->tenant, request->tenant, sizeof(slice->tenant));
}

static bool is_settled(void *arg)
{
	struct mig_slice *slice = arg;
	struct host host;
	bool stranded;

	if (!find_slice(slice->slice, slice))
		fail_with(EXIT_FAILURE, FAILURE_GONE, "slice %s has been removed", slice->slice);
	host_read(&host);
	stranded = slice_trouble(&host, slice).stranded;
	host_free(&host);
	return stranded || slice->state != MIG_MDEV_SLICE_STATE_PENDING;
}

/* With --json the slice and its failure are one object. */
static void report(const struct request *request, const struct mig_slice *slice)
{
	struct trouble trouble;
	struct host host;

	host_read(&host);
	trouble = slice_trouble(&host, slice);
	if (request->wait && slice->state != MIG_MDEV_SLICE_STATE_READY) {
		failures_concern(slice_json(&host, slice));
		fail_with(EXIT_FAILURE, trouble.stranded ? FAILURE_STRANDED :
			  slice->state == MIG_MDEV_SLICE_STATE_FAILED ? FAILURE_SLICE_FAILED :
			  FAILURE_TIMEOUT, "slice %s is %s: %s", slice->slice,
			  mig_slice_state_name(slice->state), trouble.reason);
	}
	if (request->json)
		print_json(slice_json(&host, slice));
	host_free(&host);
}

static void parse_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "profile", required_argument, NULL, 'p' },
		{ "gpu", required_argument, NULL, 'g' },
		{ "model", required_argument, NULL, 'm' },
		{ "start", required_argument, NULL, 's' },
		{ "uuid", required_argument, NULL, 'u' },
		{ "tenant", required_argument, NULL, 'n' },
		{ "pinned-memory", required_argument, NULL, 'P' },
		{ "movable", no_argument, NULL, 'M' },
		{ "wait", no_argument, NULL, 'w' },
		{ "timeout", required_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'p')
			request->wish.profile = profile_of_id(optarg);
		else if (option == 'g')
			request->wish.gpu = optarg;
		else if (option == 'm')
			request->wish.model = optarg;
		else if (option == 's')
			request->wish.start = number_option("--start", optarg, 0,
							    MIG_MDEV_MAX_SLOTS - 1);
		else if (option == 'u')
			slice_argument(optarg, request->uuid);
		else if (option == 'n')
			request->tenant = optarg;
		else if (option == 'P')
			request->pinned_mib = pinned_option(optarg);
		else if (option == 't')
			request->timeout = number_option("--timeout", optarg, 0, MAX_TIMEOUT);
		request->wait |= option == 'w' || option == 't';
		request->movable |= option == 'M';
		request->json |= option == 'j';
	}
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
	if (!request->wish.profile)
		usage_error("--profile is missing");
}

static int run(int argc, char **argv)
{
	struct request request = {
		.wish.start = MIG_NOWHERE, .pinned_mib = MIG_GPU_DEFAULT, .timeout = 60,
	};
	struct mig_slice slice;
	struct mig_gpu gpu;
	uuid_t random;
	bool created;

	uuid_generate_random(random);
	uuid_unparse_lower(random, request.uuid);
	parse_options(argc, argv, &request);
	if (request.wish.gpu)
		find_gpu(request.wish.gpu, &gpu);
	created = find_or_create(&request, &slice);
	failures_concern(json_pack("{ss}", "slice", slice.slice));
	check_same(&request, &slice);
	if (request.tenant && strcmp(slice.tenant, request.tenant) != 0)
		label(&request, &slice, created);

	/* The slice stays whatever comes of the wait, so the caller needs its name. */
	if (!request.json)
		puts(slice.slice);
	fflush(stdout);
	if (request.wait)
		wait_until(is_settled, &slice, request.timeout);
	if (request.wait || request.json)
		report(&request, &slice);
	return EXIT_SUCCESS;
}

const struct subcommand create_command = {
	"create",
	"--profile P [--gpu PCI|UUID] [--model M] [--start N] [--uuid U] [--tenant T] "
	"[--pinned-memory SIZE] [--movable] [--wait] [--timeout SECONDS] [--json]",
	"Create a slice on the fullest GPU that has room, and print its UUID.\n"
	"--model takes words of the GPU's name, such as h100 or a100-80gb.\n"
	"--start gives its first slot, which it then never leaves.\n"
	"--pinned-memory, such as 4G, is what its guest can pin; by default migd decides.\n"
	"--movable lets a hypervisor save its VM while a CUDA program runs.\n"
	"With --uuid it is safe to repeat. --wait waits until it is ready, for 60 s by default.",
	run
};
