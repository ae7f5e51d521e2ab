// SPDX-License-Identifier: MIT
#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "paths.h"
#include "util.h"

char *private_path(const char *name)
{
	char program[PATH_MAX] = "";

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		err(EXIT_FAILURE, "/proc/self/exe");
	return xasprintf("%s/lib/mig-mdev/%s", dirname(dirname(program)), name);
}

const char *sim_dir(void)
{
	return getenv("MIG_SIM_DIR") ?: "/run/mig-mdev/sim";
}
