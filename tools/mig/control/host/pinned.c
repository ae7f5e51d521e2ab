// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <linux/mig_mdev.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/failure.h"
#include "lib/util.h"
#include "pinned.h"

#define EXTENT_MIB	2

static const struct {
	const char *suffix;
	unsigned int mib;
} units[] = { { "", 1 }, { "M", 1 }, { "MiB", 1 }, { "G", 1024 }, { "GiB", 1024 } };

static __noreturn void refuse(const char *text, const char *wanted)
{
	fail_with(EXIT_USAGE, FAILURE_USAGE, "--pinned-memory takes %s, not \"%s\"", wanted, text);
}

uint32_t pinned_option(const char *text)
{
	char *suffix;
	uint64_t count = strtoull(text, &suffix, 10);

	for (size_t i = 0; isdigit((unsigned char)*text) && i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(suffix, units[i].suffix) != 0)
			continue;
		if (count > MIG_MDEV_MAX_PINNED_MIB / units[i].mib)
			refuse(text, xasprintf("at most %dG%s", MIG_MDEV_MAX_PINNED_MIB / 1024,
					       *suffix ? "" : ", and a bare number is MiB"));
		if (count * units[i].mib % EXTENT_MIB)
			refuse(text, "a multiple of 2 MiB");
		return count * units[i].mib;
	}
	refuse(text, "a whole number of MiB or GiB, such as 512M or 4G");
}
