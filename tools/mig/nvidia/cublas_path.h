/* SPDX-License-Identifier: MIT */
/* Where a host's cuBLAS is. The worker and migctl doctor look in the same way. */
#pragma once

/* An operator's list of directories, separated by colons. */
#define CUBLAS_PATH_VARIABLE	"MIG_CUBLAS_PATH"
#define CUBLAS_OLDEST		12
#define CUBLAS_NEWEST		13

struct cublas_places {
	/* For each major version, the directory that has both libraries, or NULL. */
	char *directories[CUBLAS_NEWEST - CUBLAS_OLDEST + 1];
};

static inline const char *cublas_directory(const struct cublas_places *places, int major)
{
	return places->directories[major - CUBLAS_OLDEST];
}

/*
 * @driver is what dlopen() gets for libcuda. @path is that variable's value, and @shared_path that
 * of LIBRARY_PATH_VARIABLE. Either may be NULL.
 */
struct cublas_places cublas_locate(const char *driver, const char *path, const char *shared_path);
/* The newest major version there that a driver for CUDA @driver_version can run, or 0. */
int cublas_choose(const struct cublas_places *places, int driver_version);
