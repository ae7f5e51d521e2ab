// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lines.h"

#define MAX_LINE	(1 << 20)
#define UTF8_BOM	"\xef\xbb\xbf"

void lines_open(struct lines *lines, FILE *file)
{
	const unsigned char *head = lines->head;

	*lines = (struct lines){ .file = file, .text = xreallocarray(NULL, MAX_LINE + 8, 1) };
	lines->head_len = fread(lines->head, 1, 2, file);
	if (lines->head_len < 2)
		return;
	/* Without a mark, the zero beside an ASCII character gives UTF-16 away. */
	if ((head[0] == 0xff && head[1] == 0xfe) || (head[0] && !head[1]))
		lines->encoding = UTF16_LE;
	else if ((head[0] == 0xfe && head[1] == 0xff) || (!head[0] && head[1]))
		lines->encoding = UTF16_BE;
}

void lines_close(struct lines *lines)
{
	free(lines->text);
}

static int next_byte(struct lines *lines)
{
	if (lines->head_used < lines->head_len)
		return lines->head[lines->head_used++];
	return getc_unlocked(lines->file);
}

static int next_unit(struct lines *lines)
{
	int first = next_byte(lines), second;

	if (lines->encoding == BYTES || first == EOF)
		return first;
	second = next_byte(lines);
	if (second == EOF)
		return EOF;
	return lines->encoding == UTF16_LE ? second << 8 | first : first << 8 | second;
}

/* No column that is read can hold a character beyond 16 bits, so those become U+FFFD. */
static void append(struct lines *lines, int unit)
{
	unsigned char *end = (unsigned char *)lines->text + lines->len;

	if (unit >= 0xd800 && unit <= 0xdfff)
		unit = 0xfffd;
	if (lines->encoding == BYTES || unit < 0x80) {
		*end++ = unit;
	} else {
		if (unit >= 0x800)
			*end++ = 0xe0 | unit >> 12;
		*end++ = unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6;
		*end++ = 0x80 | (unit & 0x3f);
	}
	lines->len = end - (unsigned char *)lines->text;
}

bool lines_next(struct lines *lines)
{
	int unit = next_unit(lines);

	if (unit == '\n' && lines->after_cr)
		unit = next_unit(lines);
	lines->len = 0;
	lines->number++;
	for (; unit > 0 && unit != '\n' && unit != '\r' && lines->len < MAX_LINE;
	     unit = next_unit(lines))
		append(lines, unit);
	lines->after_cr = unit == '\r';

	if (ferror_unlocked(lines->file))
		lines->fault = strerror(errno);
	else if (!unit)
		lines->fault = "this is not text; export it as CSV or JSON Lines, uncompressed";
	else if (lines->len >= MAX_LINE)
		lines->fault = "the line is over 1 MiB; export CSV, or one JSON object a line";
	if (lines->fault || (unit == EOF && !lines->len))
		return false;

	/* Files that were joined have a mark at the start of each part. */
	while (lines->len >= 3 && !memcmp(lines->text, UTF8_BOM, 3)) {
		lines->len -= 3;
		memmove(lines->text, lines->text + 3, lines->len);
	}
	lines->text[lines->len++] = '\n';
	lines->text[lines->len] = '\0';
	return true;
}
