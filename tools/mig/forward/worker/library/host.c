// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "forward/worker/core/driver.h"
#include "host.h"

struct cublas_places cublas_places;

static unsigned int turned_off;
static char **directories, **files;
static size_t nr_files;

static void add_file(char *path)
{
	files = xreallocarray(files, nr_files + 2, sizeof(*files));
	files[nr_files++] = path;
	files[nr_files] = NULL;
}

static void add_files(const char *directory, unsigned int libraries)
{
	DIR *stream = directory && libraries ? opendir(directory) : NULL;
	struct dirent *each;

	while (stream && (each = readdir(stream))) {
		if (is_loaded_by(libraries, each->d_name))
			add_file(xasprintf("%s/%s", directory, each->d_name));
	}
	if (stream)
		closedir(stream);
}

/* The simulations keep links to the libraries that they compute with beside the driver. */
static void add_linked(const char *driver_path)
{
	char **beside = directories_beside(driver_path);
	char *pattern = *beside ? xasprintf("%s/linked/lib*.so.*", *beside) : NULL;
	glob_t found = {};

	if (pattern)
		glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_file(xasprintf("%s", found.gl_pathv[i]));
	globfree(&found);
	free(pattern);
	directories_free(beside);
}

char **host_libraries_find(const char *driver_path, unsigned int allowed)
{
	const char *list = getenv(LIBRARY_PATH_VARIABLE);
	unsigned int present = 0;

	turned_off = ~allowed;
	cublas_places = cublas_locate(driver_path, getenv(CUBLAS_PATH_VARIABLE), list);
	for (size_t i = 0; i < ARRAY_SIZE(cublas_places.directories); i++)
		add_files(cublas_places.directories[i], allowed & BIT(HOST_CUBLAS));
	directories = library_directories(driver_path, list);
	for (int i = HOST_CUBLAS + 1; i < NR_HOSTED; i++) {
		char *path = library_locate(i, directories, INT_MAX);

		present |= path ? BIT(i) : 0;
		free(path);
	}
	/* What a library loads may lie in any of them, as it does with the wheels of CUDA 12. */
	for (char **each = directories; *each; each++)
		add_files(*each, allowed & present);
	add_linked(driver_path);
	return files;
}

/* The standard error stream is the guest's, and the host's paths are for its own log. */
static void *refuse(enum host_library library, const char *before, const char *after)
{
	fprintf(stderr, "lib%s (mig-mdev): %s %s%s\n", library_facts[library].name, before,
		library_facts[library].title, after);
	return NULL;
}

bool host_library_is_allowed(enum host_library library)
{
	if (turned_off & BIT(library))
		refuse(library, "the host has turned",
		       " off: ask its operator about migd --libraries");
	return !(turned_off & BIT(library));
}

void *host_library_open(enum host_library library)
{
	int version = 0;
	void *opened;
	char *path;

	if (!host_library_is_allowed(library))
		return NULL;
	driver.cuDriverGetVersion(&version);
	path = library_locate(library, directories, version);
	if (!path)
		return refuse(library, "the host has no",
			      " that suits its driver: ask its operator to run migctl doctor");
	opened = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	free(path);
	if (opened)
		return opened;
	say("cannot load %s: %s", library_facts[library].title, dlerror());
	return refuse(library, "the host's",
		      " does not load: ask its operator to see the host's log");
}
