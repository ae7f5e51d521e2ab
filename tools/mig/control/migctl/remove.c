// SPDX-License-Identifier: MIT
/* migctl remove */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/paths.h"
#include "lookup.h"

/* If the slice has a lease, says whose, then @advice. */
static bool name_holder(const char *uuid, const char *advice)
{
	struct mig_event *leases;
	int count = checked(mig_list_leases(kernel(), &leases));
	bool held = false;

	for (const struct mig_event *lease = leases; lease < leases + count; lease++) {
		if (strcmp(lease->slice, uuid) != 0)
			continue;
		warnx("slice %s is held by %s, process %u (lease %" PRIu64 "); %s", uuid,
		      lease->comm, lease->pid, lease->lease, advice);
		held = true;
	}
	free(leases);
	return held;
}

/*
 * The write waits for the hypervisor to let go and cannot be called off, so a
 * child makes it. Returns 0, -errno, or -ETIMEDOUT while the child waits on.
 */
static int write_remove(const char *uuid, uint64_t seconds)
{
	char *path = xasprintf(SLICE_DIR "/%s/remove", uuid);
	struct pollfd answer = { .events = POLLIN };
	int ends[2], ret;
	pid_t pid = pipe(ends) ? -1 : fork();

	if (pid < 0)
		err(EXIT_FAILURE, "fork");
	if (!pid) {
		setsid();
		close_range(0, ends[1] - 1, 0);
		close_range(ends[1] + 1, ~0U, 0);
		ret = write_text(path, "1");
		_exit(write(ends[1], &ret, sizeof(ret)) < 0);
	}
	close(ends[1]);
	answer.fd = ends[0];
	if (poll(&answer, 1, (int)seconds * 1000) <= 0 || read(ends[0], &ret, sizeof(ret)) <= 0)
		ret = -ETIMEDOUT;
	close(ends[0]);
	free(path);
	return ret;
}

static bool remove_slice(const char *uuid, bool unplug, uint64_t seconds)
{
	struct mig_slice slice;
	int ret;

	if (!find_slice(uuid, &slice)) {
		warnx("there is no slice %s; migctl slices lists them", uuid);
		return false;
	}
	if (!unplug && name_holder(uuid, "stop its VM, or use --unplug"))
		return false;
	ret = write_remove(uuid, seconds);
	/* Its remove file goes as soon as anyone has begun to remove it. */
	if (ret && ((ret != -ETIMEDOUT && ret != -ENOENT) ||
		    !name_holder(uuid, "it goes when that process lets go")))
		warnx("cannot remove %s: %s", uuid, strerror(-ret));
	return !ret;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "unplug", no_argument, NULL, 'u' },
		{ "timeout", required_argument, NULL, 't' },
		{}
	};
	int option, status = EXIT_SUCCESS;
	char uuid[MIG_UUID_TEXT];
	uint64_t timeout = 10;
	bool unplug = false;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'u')
			unplug = true;
		else
			timeout = number_option("--timeout", optarg, 1, MAX_TIMEOUT);
	}
	if (optind == argc)
		usage_error("name a slice");
	for (int i = optind; i < argc; i++)
		slice_argument(argv[i], uuid);
	for (int i = optind; i < argc; i++) {
		slice_argument(argv[i], uuid);
		if (!remove_slice(uuid, unplug, timeout))
			status = EXIT_FAILURE;
	}
	return status;
}

const struct subcommand remove_command = {
	"remove", "[--unplug] [--timeout SECONDS] SLICE...",
	"Remove slices that are not in use.\n"
	"--unplug asks the hypervisor to give one up, and waits for 10 s by default.",
	run
};
