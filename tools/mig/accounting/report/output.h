/* SPDX-License-Identifier: MIT */
/* Aligned tables for people, and JSON Lines for programs. */
#pragma once

#include <jansson.h>

#include "lib/util.h"

struct table;

/* @headings ends with NULL. One that starts with '>' is aligned right. */
struct table *table_new(const char *const *headings);
/* Fills the next cell; rows wrap by themselves. An empty cell shows "-". */
__printf(2, 3) void table_cell(struct table *table, const char *fmt, ...);
/* Prints the table and frees it. */
void table_print(struct table *table);

/* Prints @object on one line and frees it. */
void print_json(json_t *object);
/* A JSON string, or null if @text is empty. */
json_t *text_or_null(const char *text);

/* A JSON integer, or null unless @present. */
json_t *number_or_null(uint64_t number, bool present);
/* For %.3f. */
double seconds_of(uint64_t ns);

#define TIME_TEXT	32
/* RFC 3339, in UTC, with milliseconds. */
const char *format_time(uint64_t ns, char text[TIME_TEXT]);
