// SPDX-License-Identifier: MIT
#include <err.h>
#include <libsmartcols/libsmartcols.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "output.h"

struct table {
	struct libscols_table *table;
	struct libscols_line *line;
	size_t cells;
};

static void must_format(bool ok)
{
	if (!ok)
		errx(EXIT_FAILURE, "cannot format the output");
}

struct table *table_new(const char *const *headings)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->table = scols_new_table();
	must_format(table->table);
	scols_table_set_column_separator(table->table, "  ");
	scols_table_set_termforce(table->table, SCOLS_TERMFORCE_NEVER);
	for (; *headings; headings++) {
		bool right = **headings == '>';

		must_format(scols_table_new_column(table->table, *headings + right, 0,
						   right ? SCOLS_FL_RIGHT : 0));
	}
	return table;
}

void table_cell(struct table *table, const char *fmt, ...)
{
	size_t column = table->cells++ % scols_table_get_ncols(table->table);
	va_list args;
	char *text;

	if (!column)
		table->line = scols_table_new_line(table->table, NULL);
	va_start(args, fmt);
	must_format(table->line && vasprintf(&text, fmt, args) >= 0);
	va_end(args);
	must_format(!scols_line_set_data(table->line, column, *text ? text : "-"));
	free(text);
}

void table_print(struct table *table)
{
	must_format(!scols_print_table(table->table));
	scols_unref_table(table->table);
	free(table);
}

void print_json(json_t *object)
{
	must_format(object && !json_dumpf(object, stdout, 0));
	putchar('\n');
	json_decref(object);
}

json_t *text_or_null(const char *text)
{
	return *text ? json_string(text) : json_null();
}

json_t *number_or_null(uint64_t number, bool present)
{
	return present ? json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number) :
			 json_null();
}

double seconds_of(uint64_t ns)
{
	return (double)ns / NSEC_PER_SEC;
}

const char *format_time(uint64_t ns, char text[TIME_TEXT])
{
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	struct tm tm;
	size_t len = strftime(text, TIME_TEXT, "%FT%T", gmtime_r(&seconds, &tm));

	snprintf(text + len, TIME_TEXT - len, ".%03uZ", (unsigned int)(ns / 1000000 % 1000));
	return text;
}
