/* SPDX-License-Identifier: MIT */
/* The host's libraries, other than the driver. */
#pragma once

#include "nvidia/cublas_path.h"
#include "nvidia/library_path.h"

extern struct cublas_places cublas_places;

/*
 * Is called before the worker confines itself. @allowed has a bit for each library. Returns the
 * files that those may load, up to a NULL.
 */
char **host_libraries_find(const char *driver_path, unsigned int allowed);
/* These two tell the guest why not. */
bool host_library_is_allowed(enum host_library library);
void *host_library_open(enum host_library library);
