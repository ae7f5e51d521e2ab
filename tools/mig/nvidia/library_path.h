/* SPDX-License-Identifier: MIT */
/* Which libraries are forwarded, and where a host's are. The worker, migd and migctl agree. */
#pragma once

#include "lib/util.h"

/* An operator's list of directories, separated by colons, which are searched first. */
#define LIBRARY_PATH_VARIABLE "MIG_LIBRARY_PATH"

enum host_library { HOST_CUBLAS, HOST_CUDNN, HOST_CUFFT, HOST_CUSOLVER, HOST_CURAND, NR_HOSTED };
#define ALL_LIBRARIES (BIT(NR_HOSTED) - 1)

struct library_facts {
	/* As in --libraries, and as NVIDIA writes it. */
	const char *name, *title;
	/* Its major versions, the newest first, and the major of CUDA that each needs. */
	struct {
		int major, cuda;
	} releases[2];
	/* Patterns for the files that it loads, up to a NULL. */
	const char *files[6];
};

extern const struct library_facts library_facts[NR_HOSTED];

/* A bit for each library in the argument of --libraries. Exits with a message if it is wrong. */
unsigned int libraries_option(const char *list);

/* Each of these three returns an array that a NULL ends. @list may be NULL. */
char **directories_listed(const char *list);
/* @driver is what dlopen() gets for libcuda. */
char **directories_beside(const char *driver);
/* All that are searched, in order. */
char **library_directories(const char *driver, const char *list);
void directories_free(char **directories);
/* The path of the first that a driver for CUDA @driver_version can run, or NULL. Free it. */
char *library_locate(enum host_library library, char *const *directories, int driver_version);
/* Whether a file of that name may be loaded by any of @libraries, which has a bit for each. */
bool is_loaded_by(unsigned int libraries, const char *file);
