// SPDX-License-Identifier: MIT
/* Loads the host's cuBLAS and cuBLASLt. Either major version serves a guest of either. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "forward/worker/library/host.h"
#include "hooks.h"

struct cublas cublas;
struct cublaslt cublaslt;

static void *open_in(int major, const char *stem)
{
	char *path = xasprintf("%s/%s.so.%d", cublas_directory(&cublas_places, major), stem, major);
	void *opened = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	free(path);
	return opened;
}

/* The standard error stream is the guest's, and the host's paths are for its own log. */
static void *open_host(const char *stem)
{
	int version = 0, major;
	void *opened;

	if (!host_library_is_allowed(HOST_CUBLAS))
		return NULL;
	driver.cuDriverGetVersion(&version);
	major = cublas_choose(&cublas_places, version);
	if (!major) {
		fprintf(stderr, "%s (mig-mdev): the host has no cuBLAS%s: %s\n", stem,
			cublas_directory(&cublas_places, CUBLAS_NEWEST) ? " that suits its driver" :
									  "",
			"ask its operator to run migctl doctor");
		return NULL;
	}
	/* libcublas then finds the other one loaded, whatever its search path. */
	opened = open_in(major, "libcublasLt") ? open_in(major, stem) : NULL;
	if (!opened) {
		say("cannot load cuBLAS: %s", dlerror());
		fprintf(stderr, "%s (mig-mdev): the host's cuBLAS %d does not load: %s\n", stem,
			major, "ask its operator to see the host's log");
	}
	return opened;
}

void *cublas_open(void)
{
	return open_host("libcublas");
}

void *cublaslt_open(void)
{
	return open_host("libcublasLt");
}
