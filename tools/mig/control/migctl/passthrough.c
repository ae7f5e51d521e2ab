// SPDX-License-Identifier: MIT
/* Finds the real devices that a hypervisor has been given. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/util.h"
#include "passthrough.h"

/* The last part of the path that @link leads to, to be freed, or NULL. */
static char *target_name(const char *link)
{
	char path[PATH_MAX];

	return realpath(link, path) ? xasprintf("%s", strrchr(path, '/') + 1) : NULL;
}

/* Of the sysfs devices that match @pattern, which this frees. */
static char *first_real(char *pattern)
{
	glob_t found = {};
	char *name = NULL;

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; !name && i < found.gl_pathc; i++) {
		char *type = xasprintf("%s/mdev_type", found.gl_pathv[i]);

		if (access(type, F_OK))
			name = target_name(found.gl_pathv[i]);
		free(type);
	}
	globfree(&found);
	free(pattern);
	return name;
}

/* A hypervisor's /dev may be its own, so a node is known by its number. */
static char *real_behind(const char *descriptor)
{
	char path[PATH_MAX] = "", *node, *group, *name = NULL;
	struct stat st;

	/* Other files are not even looked at: one may be on a server that has stopped. */
	if (readlink(descriptor, path, sizeof(path) - 1) < 0 || !strstr(path, "/vfio/") ||
	    stat(descriptor, &st) || !S_ISCHR(st.st_mode))
		return NULL;
	node = xasprintf("/sys/dev/char/%u:%u", major(st.st_rdev), minor(st.st_rdev));
	group = target_name(node);
	if (group)
		name = first_real(xasprintf("/sys/kernel/iommu_groups/%s/devices/*", group)) ?:
		       first_real(xasprintf("%s/device", node));
	free(group);
	free(node);
	return name;
}

char *passed_through_device(uint32_t pid)
{
	char *pattern = xasprintf("/proc/%u/fd/*", pid), *name = NULL;
	glob_t found = {};

	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; !name && i < found.gl_pathc; i++)
		name = real_behind(found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
	return name;
}
