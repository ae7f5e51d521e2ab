// SPDX-License-Identifier: MIT
/* migctl create */
#include <errno.h>
#include <glob.h>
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
	bool wait, json;
	uint64_t timeout;
};

/* A type's directory begins with the name of the GPU's driver. */
static int write_create(const char *pci, const struct request *request)
{
	char *pattern = xasprintf("/sys/class/mdev_bus/%s/mdev_supported_types/*/name", pci);
	char name[MIG_MDEV_NAME_SIZE + 1];
	glob_t found = {};
	int ret = -ENOSPC;

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *file = found.gl_pathv[i];
		char *create;

		if (read_text(file, name, sizeof(name)) || strcmp(name, request->wish.profile) != 0)
			continue;
		create = xasprintf("%.*screate", (int)(basename(file) - file), file);
		ret = write_text(create, request->uuid);
		free(create);
	}
	globfree(&found);
	free(pattern);
	return ret;
}

static __noreturn void refuse_tenant(void)
{
	usage_error("--tenant takes up to 127 bytes of UTF-8 without control characters");
}

/* Has the kernel label the slice as it makes it. An older module leaves that to label(). */
static void prepare(const struct request *request)
{
	int ret = !request->tenant ? 0 :
		  mig_slice_prepare(kernel(), request->uuid, request->tenant, MIG_GPU_DEFAULT);

	if (ret == -EINVAL || ret == -ERANGE)
		refuse_tenant();
	if (ret != -EOPNOTSUPP)
		checked(ret);
}

/* The size of a slice's BAR cannot be set later. Under an older module it is always 0. */
static void prepare_pinned(const struct request *request)
{
	int ret = request->pinned_mib == MIG_GPU_DEFAULT ? 0 :
		  mig_slice_prepare(kernel(), request->uuid, request->tenant ?: "",
				    request->pinned_mib);

	if (ret != -EOPNOTSUPP && ret != -EINVAL)
		checked(ret);
	else if (request->pinned_mib)
		fail_with(EXIT_FAILURE, FAILURE_NO_MODULE, "%s: %s",
			  "the mig_mdev module that is loaded is too old for --pinned-memory",
			  "load the new one, or leave the option out");
}

static bool has_attribute(const char *uuid, const char *attribute)
{
	char *path = xasprintf(SLICE_DIR "/%s/%s", uuid, attribute);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* Returns 0 or -errno, and the GPU that it tried in @pci. */
static int try_create(const struct request *request, char pci[MIG_MDEV_NAME_SIZE])
{
	const struct mig_gpu *gpu;
	struct mig_slice slice;
	struct host host;
	int ret = -EEXIST;

	host_read(&host);
	gpu = choose_gpu(&host, &request->wish);
	if (gpu) {
		copy_string(pci, gpu->pci, MIG_MDEV_NAME_SIZE);
		prepare(request);
		prepare_pinned(request);
		ret = write_create(pci, request);
	} else if (!find_slice(request->uuid, &slice)) {
		/* Otherwise it is our own twin that has taken the last place. */
		refuse_wish(&host, &request->wish);
	}
	host_free(&host);
	return ret;
}

/* What write_create() returns if another program, or a change of the GPU, came in between. */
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
		{ "uuid", required_argument, NULL, 'u' },
		{ "tenant", required_argument, NULL, 'n' },
		{ "pinned-memory", required_argument, NULL, 'P' },
		{ "wait", no_argument, NULL, 'w' },
		{ "timeout", required_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'p')
			request->wish.profile = optarg;
		else if (option == 'g')
			request->wish.gpu = optarg;
		else if (option == 'm')
			request->wish.model = optarg;
		else if (option == 'u')
			slice_argument(optarg, request->uuid);
		else if (option == 'n')
			request->tenant = optarg;
		else if (option == 'P')
			request->pinned_mib = pinned_option(optarg);
		else if (option == 't')
			request->timeout = number_option("--timeout", optarg, 0, MAX_TIMEOUT);
		request->wait |= option == 'w' || option == 't';
		request->json |= option == 'j';
	}
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
	if (!request->wish.profile)
		usage_error("--profile is missing");
}

static int run(int argc, char **argv)
{
	struct request request = { .pinned_mib = MIG_GPU_DEFAULT, .timeout = 60 };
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
	"--profile P [--gpu PCI|UUID] [--model M] [--uuid U] [--tenant T] "
	"[--pinned-memory SIZE] [--wait] [--timeout SECONDS] [--json]",
	"Create a slice on the fullest GPU that has room, and print its UUID.\n"
	"--model takes words of the GPU's name, such as h100 or a100-80gb.\n"
	"--pinned-memory, such as 4G, is what its guest can pin; by default migd decides.\n"
	"With --uuid it is safe to repeat. --wait waits until it is ready, for 60 s by default.",
	run
};
