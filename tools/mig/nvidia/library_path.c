// SPDX-License-Identifier: MIT
#include <err.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "library_path.h"

#define BLAS	"libcublas*.so.1?"
#define NVRTC	"libnvrtc*.so.1*"
#define LINKER	"libnvJitLink.so.1?"

const struct library_facts library_facts[] = {
	[HOST_CUBLAS] = { "cublas", "cuBLAS", { { 13, 13 }, { 12, 12 } }, { BLAS, NVRTC } },
	[HOST_CUDNN] = { "cudnn", "cuDNN", { { 9, 12 } }, { "libcudnn*.so.9*", BLAS, NVRTC } },
	[HOST_CUFFT] = { "cufft", "cuFFT", { { 12, 13 }, { 11, 12 } },
			 { "libcufft.so.1?", NVRTC, LINKER } },
	[HOST_CUSOLVER] = { "cusolver", "cuSOLVER", { { 12, 13 }, { 11, 12 } },
			    { "libcusolver.so.1?", "libcusparse.so.1?", BLAS, NVRTC, LINKER } },
	[HOST_CURAND] = { "curand", "cuRAND", { { 10, 12 } }, { "libcurand.so.10" } },
};

static unsigned int library_named(const char *name, size_t length)
{
	for (int i = 0; i < NR_HOSTED; i++) {
		if (strlen(library_facts[i].name) == length &&
		    !strncasecmp(name, library_facts[i].name, length))
			return BIT(i);
	}
	errx(EXIT_USAGE, "--libraries: \"%.*s\" is not a library: use all, none, or some of %s",
	     (int)length, name, "cublas,cudnn,cufft,cusolver,curand");
}

unsigned int libraries_option(const char *list)
{
	unsigned int chosen = 0;

	if (!strcmp(list, "all") || !strcmp(list, "none"))
		return *list == 'a' ? ALL_LIBRARIES : 0;
	do {
		size_t length = strcspn(list, ",");

		chosen |= library_named(list, length);
		list += length;
	} while (*list++);
	return chosen;
}

/* A relative name would mean something else in the sandbox. */
static void add(char ***directories, const char *start, size_t length)
{
	char *name = xasprintf("%.*s", (int)length, start);
	char *whole = *name == '/' ? xasprintf("%s", name) : realpath(name, NULL);
	size_t count = 0;

	free(name);
	while (whole && (*directories)[count] && strcmp((*directories)[count], whole) != 0)
		count++;
	if (!whole || (*directories)[count]) {
		free(whole);
		return;
	}
	*directories = xreallocarray(*directories, count + 2, sizeof(whole));
	(*directories)[count] = whole;
	(*directories)[count + 1] = NULL;
}

static void add_listed(char ***directories, const char *list)
{
	while (list && *list) {
		size_t length = strcspn(list, ":");

		add(directories, list, length);
		list += length + !!list[length];
	}
}

static void add_parent(char ***directories, const char *path)
{
	const char *slash = strrchr(path, '/');

	add(directories, path, slash ? slash - path : 0);
}

bool is_loaded_by(unsigned int libraries, const char *file)
{
	for (int i = 0; i < NR_HOSTED; i++) {
		const char *const *pattern = library_facts[i].files;

		for (; libraries & BIT(i) && *pattern; pattern++) {
			if (!fnmatch(*pattern, file, 0))
				return true;
		}
	}
	return false;
}

/* Every version of the cache ends in a table of whole paths. */
static void add_cached(char ***directories)
{
	FILE *cache = fopen("/etc/ld.so.cache", "re");
	char *string = NULL;
	size_t size;

	if (!cache)
		return;
	while (getdelim(&string, &size, '\0', cache) > 0) {
		if (string[0] == '/' && is_loaded_by(ALL_LIBRARIES, basename(string)))
			add_parent(directories, string);
	}
	free(string);
	fclose(cache);
}

char **directories_listed(const char *list)
{
	char **directories = xcalloc(1, sizeof(*directories));

	add_listed(&directories, list);
	return directories;
}

char **directories_beside(const char *driver)
{
	char **directories = directories_listed(NULL);

	add_parent(&directories, driver);
	return directories;
}

char **library_directories(const char *driver, const char *list)
{
	char **directories = directories_listed(list);
	glob_t found = {};

	add_parent(&directories, driver);
	add_listed(&directories, getenv("LD_LIBRARY_PATH"));
	add_cached(&directories);
	glob("/usr/local/cuda*/lib64", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add(&directories, found.gl_pathv[i], strlen(found.gl_pathv[i]));
	globfree(&found);
	return directories;
}

void directories_free(char **directories)
{
	for (char **each = directories; *each; each++)
		free(*each);
	free(directories);
}

char *library_locate(enum host_library library, char *const *directories, int driver_version)
{
	const struct library_facts *facts = &library_facts[library];

	for (; *directories; directories++) {
		for (size_t i = 0; i < ARRAY_SIZE(facts->releases); i++) {
			char *path = xasprintf("%s/lib%s.so.%d", *directories, facts->name,
					       facts->releases[i].major);

			if (driver_version / 1000 >= facts->releases[i].cuda && !access(path, F_OK))
				return path;
			free(path);
		}
	}
	return NULL;
}
