/* SPDX-License-Identifier: MIT */
/* The lines of a text file, whatever its byte order mark and its line ends. */
#pragma once

#include <stdio.h>

#include "lib/util.h"

struct lines {
	/* The line in UTF-8, with "\n" for its end, and its number. */
	char *text;
	size_t len, number;
	/* Why lines_next() returned false, unless the file had ended. */
	const char *fault;

	FILE *file;
	enum { BYTES, UTF16_LE, UTF16_BE } encoding;
	unsigned char head[3];
	size_t head_len, head_used;
	bool after_cr;
};

void lines_open(struct lines *lines, FILE *file);
bool lines_next(struct lines *lines);
void lines_close(struct lines *lines);
