/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct buffer {
	char *bytes;
	size_t size;
	size_t capacity;
};

/* Always leaves a NUL after the contents. NULL @bytes appends zeros. */
bool buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_clear(struct buffer *buffer);
