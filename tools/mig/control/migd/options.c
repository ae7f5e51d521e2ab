// SPDX-License-Identifier: MIT
/* The command line. Documentation/man/migd.rst describes it. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/host/pinned.h"
#include "kernel/kernel.h"
#include "lib/paths.h"
#include "nvidia/library_path.h"
#include "options.h"

static const char usage[] =
	"usage: migd [--gpu PCI|UUID]... [--enable-mig] [--no-move] [--rescan SECONDS]\n"
	"            [--channels N] [--channel-size MIB] [--pinned-memory SIZE]\n"
	"            [--type-ids dotted|plain] [--type-names profile|model]\n"
	"            [--lease-memory MIB] [--lease-tasks N] [--lease-cpu CPUS|none]\n"
	"            [--no-spares] [--cgroup DIR|none] [--seccomp enforce|log]\n"
	"            [--libraries all|none|NAME[,NAME...]] [--movable] [--state-dir DIR]\n"
	"            [--nvml PATH] [--cuda PATH] [--simulate MODEL[,MODEL...]] [--version]\n";

static const struct option options[] = {
	{ "gpu", required_argument, NULL, 'g' },
	{ "enable-mig", no_argument, NULL, 'e' },
	{ "no-move", no_argument, NULL, 'M' },
	{ "no-spares", no_argument, NULL, 'N' },
	{ "rescan", required_argument, NULL, 'r' },
	{ "channels", required_argument, NULL, 'c' },
	{ "channel-size", required_argument, NULL, 'z' },
	{ "pinned-memory", required_argument, NULL, 'P' },
	{ "type-ids", required_argument, NULL, 'i' },
	{ "type-names", required_argument, NULL, 'a' },
	{ "lease-memory", required_argument, NULL, 'm' },
	{ "lease-tasks", required_argument, NULL, 't' },
	{ "lease-cpu", required_argument, NULL, 'p' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "seccomp", required_argument, NULL, 's' },
	{ "libraries", required_argument, NULL, 'L' },
	{ "movable", no_argument, NULL, 'v' },
	{ "state-dir", required_argument, NULL, 'D' },
	{ "nvml", required_argument, NULL, 'n' },
	{ "cuda", required_argument, NULL, 'u' },
	{ "simulate", required_argument, NULL, 'S' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

struct config config = {
	.root = "",
	.moving = true,
	.spares = true,
	.idle_until_opened = true,
	.channels = 32,
	.channel_size = 8 << MIB_SHIFT,
	.seccomp = "enforce",
	.libraries = "all",
	.cgroup = DEFAULT_CGROUP,
	.lease_memory = 8192ULL << MIB_SHIFT,
	.lease_tasks = 1024,
	.lease_cpu_us = 2ULL * CPU_PERIOD_US,
	.rescan_ms = 10000,
};

static uint32_t power_of_two(const char *option, uint32_t max)
{
	uint32_t value = number_option(option, optarg, 1, max);

	if (value & (value - 1))
		errx(EXIT_USAGE, "%s takes a power of two, not %u", option, value);
	return value;
}

static uint64_t cpu_quota(void)
{
	char *end;
	double cpus = strtod(optarg, &end);

	if (*end || !(cpus >= 0.01 && cpus <= 4096))
		errx(EXIT_USAGE, "--lease-cpu takes none or a number from 0.01 to 4096, not \"%s\"",
		     optarg);
	return (uint64_t)(cpus * CPU_PERIOD_US + 0.5);
}

/* For an option that takes one of two words. */
static bool is_second(const char *option, const char *first, const char *second)
{
	if (strcmp(optarg, first) != 0 && strcmp(optarg, second) != 0)
		errx(EXIT_USAGE, "%s takes %s or %s, not \"%s\"", option, first, second, optarg);
	return !strcmp(optarg, second);
}

static void parse_option(int option)
{
	switch (option) {
	case 'g':
		config.gpus[config.nr_gpus++] = optarg;
		break;
	case 'e':
		config.enable_mig = true;
		break;
	case 'M':
		config.moving = false;
		break;
	case 'N':
		config.spares = false;
		break;
	case 'r':
		config.rescan_ms = 1000 * number_option("--rescan", optarg, 1, 86400);
		break;
	case 'c':
		config.channels = power_of_two("--channels", MIG_MDEV_MAX_CHANNELS);
		break;
	case 'z':
		config.channel_size = power_of_two("--channel-size", 1024) << MIB_SHIFT;
		break;
	case 'P':
		config.pinned_mib = pinned_option(optarg);
		break;
	case 'i':
		config.plain_ids = is_second("--type-ids", "dotted", "plain");
		break;
	case 'a':
		config.model_in_names = is_second("--type-names", "profile", "model");
		break;
	case 'm':
		config.lease_memory = number_option("--lease-memory", optarg, 1, UINT32_MAX)
				      << MIB_SHIFT;
		break;
	case 't':
		config.lease_tasks = number_option("--lease-tasks", optarg, 1, 1 << 22);
		break;
	case 'p':
		config.lease_cpu_us = strcmp(optarg, "none") != 0 ? cpu_quota() : 0;
		config.must_limit_cpu = config.lease_cpu_us;
		break;
	case 'G':
		config.cgroup = strcmp(optarg, "none") != 0 ? optarg : NULL;
		break;
	case 's':
		config.seccomp = is_second("--seccomp", "enforce", "log") ? "log" : "enforce";
		break;
	case 'L':
		/* A wrong list stops migd, and not each worker. */
		libraries_option(optarg);
		config.libraries = optarg;
		break;
	case 'v':
		config.movable = true;
		break;
	case 'D':
		config.state_dir = optarg;
		break;
	case 'n':
		config.nvml = optarg;
		break;
	case 'u':
		config.cuda = optarg;
		break;
	case 'S':
		config.models = optarg;
		break;
	case 'V':
		exit_with_version("migd");
	default:
		fputs(usage, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
}

void parse_options(int argc, char **argv)
{
	int option;

	config.gpus = xcalloc(argc, sizeof(*config.gpus));
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1)
		parse_option(option);
	if (optind < argc)
		parse_option('?');
	if (config.must_limit_cpu && !config.cgroup)
		errx(EXIT_USAGE, "--lease-cpu needs cgroups, which --cgroup none turns off");

	if (config.models) {
		config.nvml = config.nvml ?: private_path("sim/" NVML_LIBRARY);
		config.cuda = config.cuda ?: private_path("sim/" CUDA_LIBRARY);
		config.root = sim_dir();
	}
	config.nvml = config.nvml ?: NVML_LIBRARY;
	config.cuda = config.cuda ?: CUDA_LIBRARY;
	config.worker = private_path("mig-worker");
	if (access(config.worker, X_OK))
		err(EXIT_FAILURE, "%s", config.worker);
}

bool gpu_is_chosen(const char *pci, const char *uuid)
{
	for (unsigned int i = 0; i < config.nr_gpus; i++)
		if (mig_names_gpu(config.gpus[i], pci, uuid))
			return true;
	return !config.nr_gpus;
}
