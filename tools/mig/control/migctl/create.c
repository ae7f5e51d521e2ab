// SPDX-License-Identifier: MIT
/* migctl create */
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uuid/uuid.h>

#include "lib/paths.h"
#include "lookup.h"
#include "slices.h"

/* Another program may take the place between our look and our create. */
#define ATTEMPTS	64

struct request {
	const char *profile, *gpu, *tenant;
	char uuid[MIG_UUID_TEXT];
	bool wait, json;
	uint64_t timeout;
};

static const struct mig_profile *profile_on(const struct mig_gpu *gpu, const char *name)
{
	for (unsigned int i = 0; i < gpu->nr_profiles; i++)
		if (!strcmp(gpu->profiles[i].name, name))
			return &gpu->profiles[i];
	return NULL;
}

/* Best fit: the GPU that has least room for the profile, so that the others stay whole. */
static void choose_gpu(const struct request *request, char pci[MIG_MDEV_NAME_SIZE])
{
	struct mig_slice *slices;
	struct mig_gpu *gpus;
	int nr_gpus = checked(mig_list_gpus(kernel(), &gpus));
	int nr_slices = checked(mig_list_slices(kernel(), &slices));
	uint32_t least = UINT32_MAX;
	bool known = false;

	for (const struct mig_gpu *gpu = gpus; gpu < gpus + nr_gpus; gpu++) {
		const struct mig_profile *profile = profile_on(gpu, request->profile);
		uint32_t room = gpu->slots;

		if (!profile || (request->gpu && !mig_names_gpu(request->gpu, gpu->pci, gpu->uuid)))
			continue;
		known = true;
		for (unsigned int i = 0; i < gpu->nr_blockers; i++)
			room -= gpu->blockers[i].size;
		for (int i = 0; i < nr_slices; i++)
			if (slices[i].start != MIG_NOWHERE && !strcmp(slices[i].pci, gpu->pci))
				room -= slices[i].size;
		if (profile->available &&
		    (room < least || (room == least && strcmp(gpu->pci, pci) < 0))) {
			least = room;
			copy_string(pci, gpu->pci, MIG_MDEV_NAME_SIZE);
		}
	}
	if (least == UINT32_MAX)
		errx(EXIT_FAILURE, "%s %s %s; migctl gpus shows what is available",
		     request->gpu ? "that GPU has no" : "no GPU has", known ? "room for" :
		     request->gpu ? "profile" : "the profile", request->profile);
	free(slices);
	free(gpus);
}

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

		if (read_text(file, name, sizeof(name)) || strcmp(name, request->profile) != 0)
			continue;
		create = xasprintf("%.*screate", (int)(basename(file) - file), file);
		ret = write_text(create, request->uuid);
		free(create);
	}
	globfree(&found);
	free(pattern);
	return ret;
}

/* Returns false if the slice was there already. */
static bool find_or_create(const struct request *request, struct mig_slice *slice)
{
	char pci[MIG_MDEV_NAME_SIZE] = "";
	int ret = -EEXIST;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (find_slice(request->uuid, slice))
			return !ret;
		choose_gpu(request, pci);
		ret = write_create(pci, request);
		if (ret && ret != -ENOSPC && ret != -EEXIST && ret != -EAGAIN)
			break;
	}
	errx(EXIT_FAILURE, "cannot create %s on %s: %s", request->uuid, pci, strerror(-ret));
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
	if (strcmp(slice->profile, request->profile) != 0 ||
	    (request->gpu && !mig_names_gpu(request->gpu, slice->pci, slice->gpu)))
		errx(EXIT_FAILURE, "slice %s exists, as %s on %s", slice->slice, slice->profile,
		     slice->pci);
	if (request->tenant && *slice->tenant && strcmp(slice->tenant, request->tenant) != 0)
		errx(EXIT_FAILURE, "slice %s exists, with the tenant \"%s\"", slice->slice,
		     slice->tenant);
}

static void label(const struct request *request, struct mig_slice *slice, bool created)
{
	int ret = write_attribute(request->uuid, "tenant", request->tenant);

	if (ret && created)
		write_attribute(request->uuid, "remove", "1");
	if (ret == -EINVAL)
		usage_error("--tenant takes up to 127 bytes of UTF-8 without control characters");
	if (ret)
		errx(EXIT_FAILURE, "cannot set the tenant: %s", strerror(-ret));
	copy_string(slice->tenant, request->tenant, sizeof(slice->tenant));
}

static bool is_settled(void *arg)
{
	struct mig_slice *slice = arg;

	if (!find_slice(slice->slice, slice))
		errx(EXIT_FAILURE, "slice %s has been removed", slice->slice);
	return slice->state != MIG_MDEV_SLICE_STATE_PENDING;
}

static void parse_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "profile", required_argument, NULL, 'p' },
		{ "gpu", required_argument, NULL, 'g' },
		{ "uuid", required_argument, NULL, 'u' },
		{ "tenant", required_argument, NULL, 'n' },
		{ "wait", no_argument, NULL, 'w' },
		{ "timeout", required_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'p')
			request->profile = optarg;
		else if (option == 'g')
			request->gpu = optarg;
		else if (option == 'u')
			slice_argument(optarg, request->uuid);
		else if (option == 'n')
			request->tenant = optarg;
		else if (option == 't')
			request->timeout = number_option("--timeout", optarg, 0, MAX_TIMEOUT);
		request->wait |= option == 'w' || option == 't';
		request->json |= option == 'j';
	}
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
	if (!request->profile)
		usage_error("--profile is missing");
}

static int run(int argc, char **argv)
{
	struct request request = { .timeout = 60 };
	struct mig_slice slice;
	struct mig_gpu gpu;
	uuid_t random;
	bool created;

	uuid_generate_random(random);
	uuid_unparse_lower(random, request.uuid);
	parse_options(argc, argv, &request);
	if (request.gpu)
		find_gpu(request.gpu, &gpu);
	created = find_or_create(&request, &slice);
	check_same(&request, &slice);
	if (request.tenant)
		label(&request, &slice, created);

	/* The slice stays whatever comes of the wait, so the caller needs its name. */
	if (!request.json)
		puts(slice.slice);
	fflush(stdout);
	if (request.wait)
		wait_until(is_settled, &slice, request.timeout);
	if (request.json)
		print_slice_json(&slice);
	if (request.wait && slice.state != MIG_MDEV_SLICE_STATE_READY)
		errx(EXIT_FAILURE, "slice %s is %s: %s", slice.slice,
		     mig_slice_state_name(slice.state),
		     *slice.reason ? slice.reason : "is migd running?");
	return EXIT_SUCCESS;
}

const struct subcommand create_command = {
	"create",
	"--profile P [--gpu PCI|UUID] [--uuid U] [--tenant T] [--wait] [--timeout SECONDS] [--json]",
	"Create a slice on the fullest GPU that has room, and print its UUID.\n"
	"With --uuid it is safe to repeat. --wait waits until it is ready, for 60 s by default.",
	run
};
