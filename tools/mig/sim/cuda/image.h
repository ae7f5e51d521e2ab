/* SPDX-License-Identifier: MIT */
#pragma once

#include "sim/ptx/ptx.h"

struct jit_options {
	unsigned int count;
	CUjit_option *names;
	void **values;
};

/* @size is SIZE_MAX when the caller did not say. The text is to be freed. */
CUresult image_to_ptx(const void *image, size_t size, const struct jit_options *options,
		      char **text);
void *image_from_ptx(const char *text, size_t *size);
/* The image is to be freed, even after an error. */
CUresult image_read(const char *path, char **image, size_t *size);
CUresult jit_check(const struct jit_options *options);
/* Parses @text and fills in the options' logs. @module may be NULL. */
CUresult jit_compile(const char *text, bool partial, const struct jit_options *options,
		     struct ptx_module **module);
