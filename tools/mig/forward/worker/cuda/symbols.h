/* SPDX-License-Identifier: MIT */
/* What a module's image declares. The driver has no call that lists a module's variables. */
#pragma once

#include "forward/worker/core/buffer.h"

struct symbols {
	/* Each ends with a NUL. Not all of them need be variables that the driver knows. */
	struct buffer names;
	/* What its code does that no restore can bring back, or NULL. */
	const char *obstacle;
};

/* @gpu is ten times the compute capability. A NUL follows the image. */
void symbols_read(struct symbols *symbols, const char *image, size_t size, unsigned int gpu);
