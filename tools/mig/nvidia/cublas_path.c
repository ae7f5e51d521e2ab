// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cublas_path.h"
#include "lib/util.h"
#include "library_path.h"

static bool has(const char *directory, const char *stem, int major)
{
	char *path = xasprintf("%s/%s.so.%d", directory, stem, major);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* Frees @directories, and returns whether any library has been found so far. */
static bool look_in(struct cublas_places *places, char **directories)
{
	for (char **each = directories; *each; each++) {
		for (int major = CUBLAS_OLDEST; major <= CUBLAS_NEWEST; major++) {
			if (!cublas_directory(places, major) && has(*each, "libcublas", major) &&
			    has(*each, "libcublasLt", major))
				places->directories[major - CUBLAS_OLDEST] = realpath(*each, NULL);
		}
	}
	directories_free(directories);
	return cublas_choose(places, INT_MAX);
}

struct cublas_places cublas_locate(const char *driver, const char *path, const char *shared_path)
{
	struct cublas_places places = {};

	if (path && *path)
		look_in(&places, directories_listed(path));
	/* A simulated driver can run only the simulated libraries that lie beside it. */
	else if (!look_in(&places, directories_listed(shared_path)) &&
		 !look_in(&places, directories_beside(driver)))
		look_in(&places, library_directories(driver, NULL));
	return places;
}

int cublas_choose(const struct cublas_places *places, int driver_version)
{
	for (int major = CUBLAS_NEWEST; major >= CUBLAS_OLDEST; major--) {
		if (cublas_directory(places, major) && driver_version / 1000 >= major)
			return major;
	}
	return 0;
}
