// SPDX-License-Identifier: GPL-2.0
/*
 * Module images. The driver is given no length, so it must find all that it reads within what
 * image_size() accepts. The simulator's reader stands in for it.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzzer.h"
#include "forward/wire/image.h"
#include "forward/worker/cuda/symbols.h"
#include "sim/cuda/image.h"
#include "sim/cuda/instance.h"

static void read_image(const void *image, size_t size)
{
	char *text = NULL;

	image_to_ptx(image, size, &(struct jit_options){}, &text);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t length = image_size(data, size);
	/* As in the worker, a NUL follows. */
	char *payload = memcpy(xcalloc(1, size + 1), data, size);
	struct symbols symbols = {};

	instance.major = 9;
	assert(length <= size);
	/* The guest sends only this much, and the worker must come to the same answer. */
	assert(!length || image_size(data, length) == length);
	if (image_fits(payload, size)) {
		read_image(payload, SIZE_MAX);
		/* A save searches it for variables. */
		symbols_read(&symbols, payload, size, 90);
		buffer_clear(&symbols.names);
	}
	read_image(data, size);
	free(payload);
	return 0;
}
