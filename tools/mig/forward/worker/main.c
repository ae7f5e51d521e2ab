// SPDX-License-Identifier: MIT
/* mig-worker: runs one guest process's CUDA calls on a MIG instance. migd starts it. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <linux/mig_mdev.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/activity.h"
#include "core/channel.h"
#include "core/driver.h"
#include "core/output.h"
#include "core/ring.h"
#include "core/steer.h"
#include "core/threads.h"
#include "cuda/context.h"
#include "cuda/sharing.h"
#include "cuda/slab.h"
#include "cuda/zone.h"
#include "library/host.h"
#include "move/envelope.h"
#include "move/link.h"
#include "move/orders.h"
#include "move/park.h"
#include "sandbox/sandbox.h"
#include "spare.h"

/* More than the randomised range at the top of the address space, where mmap() starts. */
#define GUEST_MAPPINGS	(24UL << 40)

static const char usage[] =
	"usage: mig-worker --instance MIG-UUID --cuda PATH [--libraries LIST] [--shm DIR]\n"
	"                  {--channel-fd N [--memory-fd N [--extents-fd N]]\n"
	"                   [--activity-fd N --index N] | --spare-fd N}\n"
	"                  [--movable] [--state-fd N] [--keeper SOCKET] [--park-ms N]\n"
	"                  [--uid N [--device PATH]... [--seccomp enforce|log]]\n"
	"       mig-worker --version\n";

static struct sandbox sandbox;
static const char *instance;
static unsigned int libraries = ALL_LIBRARIES;
static int memory_fd = -1;

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "channel-fd", required_argument, NULL, 'c' },
		{ "spare-fd", required_argument, NULL, 'p' },
		{ "memory-fd", required_argument, NULL, 'm' },
		{ "extents-fd", required_argument, NULL, 'e' },
		{ "activity-fd", required_argument, NULL, 'a' },
		{ "index", required_argument, NULL, 'n' },
		{ "instance", required_argument, NULL, 'i' },
		{ "cuda", required_argument, NULL, 'l' },
		{ "libraries", required_argument, NULL, 'b' },
		{ "shm", required_argument, NULL, 'S' },
		{ "movable", no_argument, NULL, 'M' },
		{ "state-fd", required_argument, NULL, 't' },
		{ "keeper", required_argument, NULL, 'k' },
		{ "park-ms", required_argument, NULL, 'P' },
		{ "uid", required_argument, NULL, 'u' },
		{ "device", required_argument, NULL, 'd' },
		{ "seccomp", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	const char **devices = xcalloc(argc, sizeof(*devices));
	int option, sources, activity_fd = -1, spare_fd = -1;
	unsigned int index = 0;

	sandbox.devices = devices;
	channel.doorbell.fd = -1;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'c':
			channel.doorbell.fd = number_option("--channel-fd", optarg, 0, INT_MAX);
			break;
		case 'p':
			spare_fd = (int)number_option("--spare-fd", optarg, 0, INT_MAX);
			break;
		case 'm':
			memory_fd = (int)number_option("--memory-fd", optarg, 0, INT_MAX);
			break;
		case 'e':
			extents_socket = (int)number_option("--extents-fd", optarg, 0, INT_MAX);
			break;
		case 'a':
			activity_fd = (int)number_option("--activity-fd", optarg, 0, INT_MAX);
			break;
		case 'n':
			index = number_option("--index", optarg, 0, MIG_MDEV_MAX_CHANNELS - 1);
			break;
		case 'i':
			instance = optarg;
			break;
		case 'l':
			sandbox.library = optarg;
			break;
		case 'b':
			libraries = libraries_option(optarg);
			break;
		case 'S':
			sandbox.shm = optarg;
			break;
		case 'M':
			channel.movable = true;
			break;
		case 't':
			link_fd = (int)number_option("--state-fd", optarg, 0, INT_MAX);
			break;
		case 'k':
			keeper_socket = optarg;
			sandbox.keeper = dirname(xasprintf("%s", optarg));
			break;
		case 'P':
			park_ms = number_option("--park-ms", optarg, 1, INT_MAX);
			break;
		case 'u':
			sandbox.uid = number_option("--uid", optarg, 1, UINT32_MAX - 1);
			break;
		case 'd':
			devices[sandbox.nr_devices++] = optarg;
			break;
		case 's':
			sandbox.log_only = !strcmp(optarg, "log");
			if (!sandbox.log_only && strcmp(optarg, "enforce") != 0)
				errx(EXIT_USAGE, "--seccomp %s: use enforce or log", optarg);
			break;
		case 'V':
			exit_with_version("mig-worker");
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	sources = (channel.doorbell.fd >= 0) + (spare_fd >= 0);
	if (optind != argc || sources != 1 || !instance || !sandbox.library) {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
	channel.doorbell.socket = memory_fd >= 0;
	if (spare_fd >= 0)
		spare_begin(spare_fd);
	if (activity_fd >= 0)
		activity_open(activity_fd, index);
}

/*
 * Device pointers are addresses in this process, and reach the guest unchanged. Take up the
 * range where a guest process has its own mappings, so that the driver picks others.
 */
static void avoid_guest_mappings(void)
{
	(void)!mmap(NULL, GUEST_MAPPINGS, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
		    -1, 0);
}

static void map_window(void)
{
	int fd = memory_fd < 0 ? channel.doorbell.fd : memory_fd;
	off_t size = lseek(fd, 0, SEEK_END);

	if (channel.window)
		return;
	if (size < PROTO_MIN_CHANNEL)
		die("the channel is too small: it needs %d bytes", PROTO_MIN_CHANNEL);
	channel.size = size;
	channel.window = mmap((void *)WINDOWS_START, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			      fd, 0);
	if (channel.window == MAP_FAILED && errno == EPIPE)
		activity_end();
	if (channel.window == MAP_FAILED)
		die("cannot map the channel: %m");
}

static bool has_rung(void)
{
	struct pollfd rung = { .fd = channel.doorbell.fd, .events = POLLIN };

	return poll(&rung, 1, 0);
}

static void settle_in(void)
{
	map_window();
	zone_enter();
	output_capture();
	threads_prepare();
}

/* A spare has no channel to ask yet, and is told by its options. */
static void find_out_if_movable(void)
{
	bool was = channel.movable;

	if (link_fd < 0 && spare_has_channel() && !channel.doorbell.socket)
		link_fd = ioctl(channel.doorbell.fd, MIG_CHANNEL_OPEN_STATE);
	channel.movable |= link_fd >= 0;
	if (channel.movable && !was)
		steer_start();
}

static void *serve(void *unused)
{
	int version = 0;
	CUresult result = driver_start(sandbox.library, &version);
	enum stage stage = UNGREETED;

	if (channel.movable)
		steer_start();
	find_out_if_movable();
	/* A guest that is waiting already may not want the primary context. */
	if (!result && !(spare_has_channel() && has_rung()))
		context_warm_up();
	spare_wait(!result);
	find_out_if_movable();

	if (link_fd >= 0)
		stage = orders_await_guest(&(struct startup){ result, map_window, settle_in });
	/* One that was restored has looked at the window, and need not be rung. */
	if (stage == UNGREETED && (!channel.window || has_rung()) &&
	    doorbell_wait(&channel.doorbell))
		activity_end();
	if (stage == UNGREETED) {
		settle_in();
		stage = ring_greet(result, version) ? SERVING : TURNED_AWAY;
	}
	if (link_fd >= 0)
		orders_follow(stage);
	if (stage == SERVING)
		threads_serve();
	return NULL;
}

int main(int argc, char **argv)
{
	struct pollfd hangup = {};
	pthread_t thread;

	parse_options(argc, argv);
	if (setenv("CUDA_VISIBLE_DEVICES", instance, 1))
		err(EXIT_FAILURE, "setenv");
	sandbox.files = host_libraries_find(sandbox.library, libraries);
	if (sandbox.uid && sandbox_enter(&sandbox))
		return EXIT_FAILURE;
	if (sandbox.shm)
		sharing_start(sandbox.uid ? SANDBOX_SHM : sandbox.shm);
	avoid_guest_mappings();
	errno = pthread_create(&thread, NULL, serve, NULL);
	if (errno)
		err(EXIT_FAILURE, "cannot start a thread");

	/* This thread never enters the driver, so nothing keeps it from seeing the end. */
	if (!spare_has_channel())
		spare_receive();
	hangup.fd = channel.doorbell.fd;
	TEMP_FAILURE_RETRY(poll(&hangup, 1, -1));
	activity_end();
}
