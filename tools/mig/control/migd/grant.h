/* SPDX-License-Identifier: MIT */
/*
 * What a worker on one instance is given. The carver writes it to a file before
 * it reports the slice ready, so starting a worker needs no NVML.
 */
#pragma once

#include "lib/util.h"

#define GRANT_NODES	5

struct grant_request {
	const char *instance;
	unsigned int gpu_minor, instance_id, compute_id, start;
	uint64_t window_bytes;
};

struct grant {
	/* No two instances that exist at once share it. Below GRANT_PLACES. */
	uint64_t place;
	uint64_t window_bytes;
	char *nodes[GRANT_NODES];
	char text[4096];
};

#define GRANT_PLACES	4096

/* Returns NULL, or the problem, which lasts until the next call. */
const char *grant_write(const struct grant_request *request);
bool grant_read(const char *instance, struct grant *grant);
/*
 * Reads it, and keeps the carver from destroying the instance until grant_release(). Returns a
 * descriptor for that, or -1 if the grant is gone.
 */
int grant_hold(const char *instance, struct grant *grant);
void grant_release(int hold);
/* Also waits for its release, though not for ever. */
void grant_erase(const char *instance);
