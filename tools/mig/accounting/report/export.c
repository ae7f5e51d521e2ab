// SPDX-License-Identifier: MIT
#include <csv.h>
#include <ctype.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "export.h"
#include "lines.h"

#define CELL_SIZE	128
#define DELIMITERS	",;\t|"
#define NO_BREAK_SPACE	"\xc2\xa0"
#define MAX_TITLE_LINES	100

const char *const column_names[NR_COLUMNS] = { "slice", "profile", "start", "end" };

struct header {
	/* Counted from 1; 0 if the column was not found. */
	size_t position[NR_COLUMNS];
	size_t width, found;
	const char *repeated;
};

struct parse {
	const struct export_reader *reader;
	const char *names[NR_COLUMNS];
	struct lines lines;
	char *fault;

	struct header header;
	/* The row so far: its first line, the cells that matter, and how many it has. */
	size_t line, width, last_filled;
	bool says_total;
	char cells[NR_COLUMNS][CELL_SIZE];
};

static __printf(2, 3) void fail(struct parse *parse, const char *fmt, ...)
{
	char cause[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(cause, sizeof(cause), fmt, args);
	va_end(args);
	for (char *c = cause; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	if (!parse->fault)
		parse->fault = xasprintf("line %zu: %s", parse->line, cause);
}

static size_t padding(const char *text, size_t len, bool at_end)
{
	if (len && isspace((unsigned char)text[at_end ? len - 1 : 0]))
		return 1;
	return len >= 2 && !memcmp(text + (at_end ? len - 2 : 0), NO_BREAK_SPACE, 2) ? 2 : 0;
}

/* A cell that is too long for any column is cut, and ends in a way that none accepts. */
static void set_cell(char cell[CELL_SIZE], const char *text, size_t len)
{
	size_t pad;

	while ((pad = padding(text, len, false))) {
		text += pad;
		len -= pad;
	}
	while ((pad = padding(text, len, true)))
		len -= pad;
	if (len >= CELL_SIZE) {
		snprintf(cell, CELL_SIZE, "%.40s (and more)", text);
		return;
	}
	if (len)
		memcpy(cell, text, len);
	cell[len] = '\0';
}

static const char *after(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

bool parse_slice(const char *text, uuid_t uuid)
{
	size_t digits = 0;

	text = after(after(text, "/sys/bus/mdev/devices/"), "urn:uuid:");
	for (text = after(text, "{"); digits < 2 * sizeof(uuid_t); digits++, text++) {
		int c;

		text += digits && *text == '-';
		c = tolower((unsigned char)*text);
		if (!isxdigit(c))
			return false;
		c = isdigit(c) ? c - '0' : c - 'a' + 10;
		uuid[digits / 2] = digits % 2 ? uuid[digits / 2] | c : c << 4;
	}
	return !*text || !strcmp(text, "}") || !strcmp(text, "/");
}

static bool parse_profile(const char *text, char *profile, size_t size)
{
	if (!copy_string(profile, after(after(after(text, "nvidia-"), "mig "), "mig-"), size))
		return false;
	for (char *c = profile; *c; c++) {
		if (!isascii(*c) || (!isalnum(*c) && !strchr(".+_-", *c)))
			return false;
		*c = (char)tolower(*c);
	}
	return *profile;
}

static bool means_running(const char *text)
{
	/* The last three are what SQL's dumps, and Go, write for no time. */
	static const char *const words[] = {
		"", "-", "0", "null", "none", "nil", "n/a", "na", "nan", "nat", "running",
		"still running", "\\N", "infinity", "0001-01-01T00:00:00Z",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return true;
	return false;
}

static void refuse_cell(struct parse *parse, enum column column, const char *cause)
{
	if (*parse->cells[column])
		fail(parse, "%s \"%s\" %s", parse->names[column], parse->cells[column], cause);
	else
		fail(parse, "%s is empty", parse->names[column]);
}

static void take_time(struct parse *parse, enum column column, int64_t *ns)
{
	const char *fault = parse_instant(parse->cells[column], &parse->reader->rules, ns);

	if (fault)
		refuse_cell(parse, column, fault);
}

static void take_row(struct parse *parse)
{
	struct export_row row = { .line = parse->line, .end_ns = STILL_RUNNING };

	if (!parse_slice(parse->cells[COLUMN_SLICE], row.slice))
		refuse_cell(parse, COLUMN_SLICE, "is not the UUID of an mdev");
	if (!parse_profile(parse->cells[COLUMN_PROFILE], row.profile, sizeof(row.profile)))
		refuse_cell(parse, COLUMN_PROFILE, "is not a profile, such as 1g.10gb");
	take_time(parse, COLUMN_START, &row.start_ns);
	if (!means_running(parse->cells[COLUMN_END]))
		take_time(parse, COLUMN_END, &row.end_ns);
	if (row.end_ns < row.start_ns)
		refuse_cell(parse, COLUMN_END, "is before the start");
	if (!parse->fault)
		parse->reader->each(&row, parse->reader->arg);
}

static void take_heading(void *text, size_t len, void *arg)
{
	struct parse *parse = arg;
	struct header *header = &parse->header;
	char heading[CELL_SIZE];

	set_cell(heading, text, len);
	header->width++;
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (strcasecmp(heading, parse->names[column]) != 0)
			continue;
		if (header->position[column])
			header->repeated = parse->names[column];
		else
			header->found++;
		header->position[column] = header->width;
	}
}

/* Reads the current line as a header, and returns the delimiter that makes most of it. */
static char try_header(struct parse *parse)
{
	struct header best = {};
	char delimiter = ',';

	for (const char *c = DELIMITERS; *c; c++) {
		struct csv_parser csv;

		parse->header = (struct header){};
		csv_init(&csv, 0);
		csv_set_delim(&csv, *c);
		csv_parse(&csv, parse->lines.text, parse->lines.len, take_heading, NULL, parse);
		csv_free(&csv);
		if (parse->header.found > best.found) {
			best = parse->header;
			delimiter = *c;
		}
	}
	parse->header = best;
	return delimiter;
}

static void take_cell(void *text, size_t len, void *arg)
{
	struct parse *parse = arg;

	parse->width++;
	if (len >= 5 && !parse->last_filled)
		parse->says_total = !strncasecmp(text, "total", 5);
	if (len)
		parse->last_filled = parse->width;
	for (int column = 0; column < NR_COLUMNS; column++)
		if (parse->header.position[column] == parse->width)
			set_cell(parse->cells[column], text, len);
}

static void end_csv_row(int end, void *arg)
{
	struct parse *parse = arg;
	bool is_header = true, is_total;
	uuid_t slice;

	/* A spreadsheet's line of sums names no slice and no profile. */
	is_total = parse->says_total && !parse_slice(parse->cells[COLUMN_SLICE], slice) &&
		   !isdigit((unsigned char)*parse->cells[COLUMN_PROFILE]);
	for (int column = 0; column < NR_COLUMNS; column++)
		is_header &= !strcasecmp(parse->cells[column], parse->names[column]);
	if (parse->last_filled > parse->header.width)
		fail(parse,
		     "it has %zu cells and the header %zu; quote cells that hold a delimiter",
		     parse->last_filled, parse->header.width);
	else if (parse->last_filled && !is_header && !is_total)
		take_row(parse);

	for (int column = 0; column < NR_COLUMNS; column++)
		*parse->cells[column] = '\0';
	parse->width = 0;
	parse->last_filled = 0;
	parse->says_total = false;
	parse->line = parse->lines.number + 1;
}

static int is_padding(unsigned char c)
{
	return c == ' ';
}

static void read_csv(struct parse *parse, char delimiter)
{
	struct lines *lines = &parse->lines;
	struct csv_parser csv;

	if (parse->header.repeated)
		fail(parse, "two columns are named %s; rename one", parse->header.repeated);
	parse->line++;
	csv_init(&csv, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
	csv_set_delim(&csv, delimiter);
	csv_set_blk_size(&csv, 1 << 16);
	if (delimiter == '\t')
		csv_set_space_func(&csv, is_padding);
	while (!parse->fault && lines_next(lines)) {
		if (*lines->text == '#' && parse->line == lines->number)
			parse->line++;
		else if (csv_parse(&csv, lines->text, lines->len, take_cell, end_csv_row, parse) !=
			 lines->len)
			fail(parse, "a quote is out of place; inside a quoted cell write it twice");
	}
	if (!parse->fault && !lines->fault && csv_fini(&csv, NULL, NULL, NULL))
		fail(parse, "a quote is never closed");
	csv_free(&csv);
}

static void take_member(struct parse *parse, enum column column, const json_t *value)
{
	char *cell = parse->cells[column];

	if (json_is_string(value))
		set_cell(cell, json_string_value(value), json_string_length(value));
	else if (json_is_integer(value))
		snprintf(cell, CELL_SIZE, "%lld", json_integer_value(value));
	else if (json_is_real(value))
		snprintf(cell, CELL_SIZE, "%.*f", json_real_value(value) ? 6 : 0,
			 json_real_value(value));
	else if (!json_is_null(value))
		fail(parse, "%s is neither a string nor a number", parse->names[column]);
}

/* Returns the columns that the object has, as bits. */
static unsigned int take_object(struct parse *parse, json_t *object)
{
	unsigned int present = 0;
	const char *key;
	json_t *value;

	for (int column = 0; column < NR_COLUMNS; column++) {
		*parse->cells[column] = '\0';
		json_object_foreach(object, key, value) {
			if (strcasecmp(key, parse->names[column]) != 0)
				continue;
			if (present & BIT(column))
				fail(parse, "two members are named %s", parse->names[column]);
			present |= BIT(column);
			take_member(parse, column, value);
		}
		if (!(present & BIT(column)) && column != COLUMN_END)
			fail(parse, "no member is named %s; name yours with --map %s=NAME",
			     parse->names[column], column_names[column]);
	}
	take_row(parse);
	return present;
}

static char first_character(const struct lines *lines)
{
	return lines->text[strspn(lines->text, " \t\n")];
}

/* A running VM may have no end. But if none has one, another time is likely to be it. */
static void check_missing_end(struct parse *parse, json_t *object, char **suspicion)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (!*suspicion && (strcasestr(key, "stop") || !strncasecmp(key, "end", 3) ||
				    strcasestr(key, "finish") || strcasestr(key, "terminat")))
			*suspicion = xasprintf("line %zu: no member is named %s; %s", parse->line,
					       parse->names[COLUMN_END],
					       "name yours with --map end=NAME, or add it as null");
}

static void read_json(struct parse *parse)
{
	struct lines *lines = &parse->lines;
	char *suspicion = NULL;
	bool any_end = false;

	do {
		json_error_t error;
		json_t *object;

		if (!first_character(lines))
			continue;
		parse->line = lines->number;
		object = json_loadb(lines->text, lines->len, JSON_REJECT_DUPLICATES, &error);
		if (!json_is_object(object))
			fail(parse, "%s; write one JSON object a line",
			     object ? "an array" : error.text);
		else if (take_object(parse, object) & BIT(COLUMN_END))
			any_end = true;
		else if (!any_end)
			check_missing_end(parse, object, &suspicion);
		json_decref(object);
	} while (!parse->fault && lines_next(lines));

	if (parse->fault || any_end)
		free(suspicion);
	else
		parse->fault = suspicion;
}

static bool is_json(const struct lines *lines)
{
	const char *text = lines->text + strspn(lines->text, " \t[");

	if (*text == '{')
		text += 1 + strspn(text + 1, " \t");
	else if (first_character(lines) != '[')
		return false;
	return *text == '"' || *text == '\n';
}

/* Passes over titles and blank lines until the header, or the first JSON object. */
static void read_any(struct parse *parse)
{
	struct header closest = {};
	size_t closest_line = 1;
	int missing = 0;

	for (size_t titles = 0; titles < MAX_TITLE_LINES && lines_next(&parse->lines);) {
		char delimiter;

		parse->line = parse->lines.number;
		if (is_json(&parse->lines)) {
			if (first_character(&parse->lines) == '[')
				fail(parse,
				     "a JSON array; make JSON Lines of it with: jq -c '.[]'");
			read_json(parse);
			return;
		}
		delimiter = try_header(parse);
		if (parse->header.found == NR_COLUMNS) {
			read_csv(parse, delimiter);
			return;
		}
		if (parse->header.found > closest.found) {
			closest = parse->header;
			closest_line = parse->line;
		}
		titles += !!first_character(&parse->lines);
	}
	if (parse->lines.fault)
		return;

	while (missing < COLUMN_END && closest.position[missing])
		missing++;
	parse->line = closest_line;
	if (parse->lines.number == 1)
		fail(parse, "the file is empty; with no VMs it still needs its header");
	fail(parse, "no header has a column named %s; name yours with --map %s=NAME",
	     parse->names[missing], column_names[missing]);
}

char *export_read(FILE *file, const struct export_reader *reader)
{
	struct parse parse = { .reader = reader };

	for (int column = 0; column < NR_COLUMNS; column++)
		parse.names[column] = reader->names[column] ?: column_names[column];
	lines_open(&parse.lines, file);
	read_any(&parse);
	if (parse.lines.fault) {
		parse.line = parse.lines.number;
		fail(&parse, "%s", parse.lines.fault);
	}
	lines_close(&parse.lines);
	return parse.fault;
}
