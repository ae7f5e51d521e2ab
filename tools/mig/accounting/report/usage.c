// SPDX-License-Identifier: MIT
/* migctl usage: sums a ledger by group. */
#include <csv.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/subcommand.h"
#include "output.h"
#include "period.h"

/* The first four are also the first columns of every query. */
enum key { HOST, GPU, PROFILE, TENANT, DAY, NR_KEYS };
static const char *const key_names[NR_KEYS] = { "host", "gpu", "profile", "tenant", "day" };
static const char *const key_headings[NR_KEYS] = { "HOST", "GPU", "PROFILE", "TENANT", "DAY" };

enum sum { LEASES, PEAK, DURATION, READY, ESTIMATED, LAUNCHES, COPIED, MEMORY, NR_SUMS };
static const struct {
	const char *json, *csv, *heading;
	bool time;
} sums[NR_SUMS] = {
	{ "leases", "leases", ">LEASES", false },
	{ "peak_leases", "peak_leases", ">PEAK", false },
	{ "duration_ns", "seconds", ">SECONDS", true },
	{ "ready_ns", "ready_seconds", ">READY", true },
	{ "estimated_ns", "estimated_seconds", ">ESTIMATED", true },
	{ "launches", "launches", ">LAUNCHES", false },
	{ "copied_bytes", "copied_bytes", ">COPIED", false },
	{ "peak_memory_bytes", "peak_memory_bytes", ">PEAK-MEMORY", false },
};

struct group {
	const char *keys[NR_KEYS];
	wide_t sums[NR_SUMS];
	/* A heap of when the leases that are open at this point of the sweep will end. */
	int64_t *ends;
	size_t nr_ends, room;
};

/* One row of a query, before it is split between days. */
struct use {
	int64_t start_ns, end_ns;
	uint64_t leases, duration_ns, ready_ns;
	bool estimated, gap;
};

static struct {
	struct period period;
	enum key by[NR_KEYS];
	size_t nr_by;
	bool by_day;
	enum { TABLE, CSV, JSON } format;
	void *groups;
	struct table *table;
	/* The day that was last looked up. */
	int64_t day_start_ns, day_end_ns;
	char day[16];
} report;

static int compare_groups(const void *a, const void *b)
{
	const struct group *left = a, *right = b;
	int order = 0;

	for (size_t i = 0; i < report.nr_by && !order; i++)
		order = strcmp(left->keys[i], right->keys[i]);
	return order;
}

static struct group *find_group(struct db *db)
{
	struct group wanted = {}, *group, **found;

	for (size_t i = 0; i < report.nr_by; i++)
		wanted.keys[i] = report.by[i] == DAY ? report.day : db_text(db, report.by[i]);
	found = tfind(&wanted, &report.groups, compare_groups);
	if (found)
		return *found;

	group = xcalloc(1, sizeof(*group));
	for (size_t i = 0; i < report.nr_by; i++)
		group->keys[i] = xasprintf("%s", wanted.keys[i]);
	if (!tsearch(group, &report.groups, compare_groups))
		db_fail(db, "out of memory");
	return group;
}

static void free_group(void *node)
{
	struct group *group = node;

	for (size_t i = 0; i < report.nr_by; i++)
		free((char *)group->keys[i]);
	free(group->ends);
	free(group);
}

static void name_day(time_t seconds, char name[sizeof(report.day)])
{
	struct tm tm;

	strftime(name, sizeof(report.day), "%F", localtime_r(&seconds, &tm));
}

/* Sets report.day and returns its end, which is searched for since midnight can be skipped. */
static int64_t enter_day(int64_t ns)
{
	time_t inside = (time_t)(ns / NSEC_PER_SEC), beyond = inside + 2L * 86400;
	char name[sizeof(report.day)];

	if (!report.by_day)
		return report.period.to_ns;
	if (ns >= report.day_start_ns && ns < report.day_end_ns)
		return report.day_end_ns;

	name_day(inside, report.day);
	while (beyond - inside > 1) {
		time_t middle = inside + (beyond - inside) / 2;

		name_day(middle, name);
		*(strcmp(name, report.day) ? &beyond : &inside) = middle;
	}
	report.day_start_ns = ns;
	report.day_end_ns = min64(beyond * (int64_t)NSEC_PER_SEC, report.period.to_ns);
	return report.day_end_ns;
}

static void drop_first_end(struct group *group)
{
	int64_t *ends = group->ends, last = ends[--group->nr_ends];
	size_t at = 0, child;

	while ((child = 2 * at + 1) < group->nr_ends) {
		child += child + 1 < group->nr_ends && ends[child + 1] < ends[child];
		if (last <= ends[child])
			break;
		ends[at] = ends[child];
		at = child;
	}
	ends[at] = last;
}

/* Leases come in the order of their starts. */
static void count_overlap(struct group *group, int64_t start_ns, int64_t end_ns)
{
	size_t at;

	while (group->nr_ends && group->ends[0] <= start_ns)
		drop_first_end(group);
	if (group->nr_ends == group->room) {
		group->room = 2 * group->room + 2;
		group->ends = xreallocarray(group->ends, group->room, sizeof(*group->ends));
	}
	for (at = group->nr_ends++; at && group->ends[(at - 1) / 2] > end_ns; at = (at - 1) / 2)
		group->ends[at] = group->ends[(at - 1) / 2];
	group->ends[at] = end_ns;
	if (group->nr_ends > group->sums[PEAK])
		group->sums[PEAK] = group->nr_ends;
}

static void add_use(struct db *db, const struct use *use)
{
	int64_t from = max64(use->start_ns, report.period.from_ns), to;

	do {
		struct group *group;
		uint64_t duration;

		to = enter_day(from);
		group = find_group(db);
		duration = share_of(use->duration_ns, use->start_ns, use->end_ns, from, to);
		group->sums[DURATION] += duration;
		group->sums[ESTIMATED] += use->estimated ? duration : 0;
		group->sums[READY] += share_of(use->ready_ns, use->start_ns, use->end_ns, from, to);
		if (use->gap) {
			group->sums[LEASES] += share_of(use->leases, use->start_ns, use->end_ns,
							from, to);
		} else {
			group->sums[LEASES]++;
			count_overlap(group, from, max64(use->end_ns, from + 1));
		}
		from = to;
	} while (from < min64(use->end_ns, report.period.to_ns));
}

/* Both queries end with: start, end, leases, duration, ready, estimated. */
static void add_rows(struct db *db, bool gaps)
{
	while (db_next(db))
		add_use(db, &(struct use){
			.start_ns = db_int(db, 4), .end_ns = db_int(db, 5), .leases = db_int(db, 6),
			.duration_ns = db_int(db, 7), .ready_ns = db_int(db, 8),
			.estimated = db_int(db, 9), .gap = gaps,
		});
}

static void add_ledger(struct db *db)
{
	const struct period *period = &report.period;

	db_query(db, "SELECT host, gpu, profile, tenant, start_ns, start_ns + duration_ns, 1, "
		 "duration_ns, ready_ns, CASE state WHEN 'estimated' THEN 1 ELSE 0 END FROM leases"
		 OF_HOST " AND (start_ns >= $2 OR start_ns + duration_ns > $2) AND start_ns < $3 "
		 "ORDER BY start_ns", PERIOD_ARGS(period, 0));
	add_rows(db, false);
	db_query(db, "SELECT host, gpu, profile, '', start_ns, end_ns, leases, duration_ns, "
		 "ready_ns, 1 FROM gaps" OF_HOST " AND (start_ns >= $2 OR end_ns > $2) "
		 "AND start_ns < $3", PERIOD_ARGS(period, 0));
	add_rows(db, true);

	db_query(db, "SELECT host, gpu, profile, tenant, time_ns, launches, copied_bytes, "
		 "peak_memory_bytes FROM events" OF_HOST " AND type = 'activity' "
		 "AND time_ns >= $2 AND time_ns < $3 ORDER BY time_ns", PERIOD_ARGS(period, 0));
	while (db_next(db)) {
		struct group *group;

		enter_day(db_int(db, 4));
		group = find_group(db);
		group->sums[LAUNCHES] += db_int(db, 5);
		group->sums[COPIED] += db_int(db, 6);
		group->sums[MEMORY] = max64((int64_t)group->sums[MEMORY], db_int(db, 7));
	}
}

/* A spreadsheet would run a label that starts like a formula; an apostrophe keeps it text. */
static void print_csv_text(const char *text)
{
	char first = text[strspn(text, " ")];
	char *safe = xasprintf("%s%s", first && strchr("=+-@'", first) ? "'" : "", text);

	csv_fwrite(stdout, safe, strlen(safe));
	putchar(',');
	free(safe);
}

static void print_key(size_t i, const char *value)
{
	json_t *string;

	if (report.format == TABLE) {
		table_cell(report.table, "%s", value);
	} else if (report.format == CSV) {
		print_csv_text(value);
	} else {
		string = text_or_null(value) ?: json_null();
		printf("%s\"%s\": ", i ? ", " : "{", key_names[report.by[i]]);
		json_dumpf(string, stdout, JSON_ENCODE_ANY);
		json_decref(string);
	}
}

/* JSON is written by hand because the sums can outgrow jansson's integers. */
static void print_sum(enum sum sum, wide_t value)
{
	bool last = sum == NR_SUMS - 1;
	char text[WIDE_TEXT];

	if (sums[sum].time && report.format != JSON)
		format_seconds(value, report.format == CSV ? 9 : 3, text);
	else
		format_wide(value, text);

	if (report.format == TABLE)
		table_cell(report.table, "%s", text);
	else if (report.format == CSV)
		printf("%s%c", text, last ? '\n' : ',');
	else
		printf(", \"%s\": %s%s", sums[sum].json, text, last ? "}\n" : "");
}

static void print_group(const void *node, VISIT visit, int depth)
{
	const struct group *group = *(const struct group *const *)node;

	if (visit != postorder && visit != leaf)
		return;
	for (size_t i = 0; i < report.nr_by; i++)
		print_key(i, group->keys[i]);
	for (int sum = 0; sum < NR_SUMS; sum++)
		print_sum(sum, group->sums[sum]);
}

static void print_report(void)
{
	const char *headings[NR_KEYS + NR_SUMS + 1] = {};
	size_t count = 0;

	for (size_t i = 0; i < report.nr_by; i++)
		headings[count++] = (report.format == CSV ? key_names : key_headings)[report.by[i]];
	for (int sum = 0; sum < NR_SUMS; sum++)
		headings[count++] = report.format == CSV ? sums[sum].csv : sums[sum].heading;
	for (size_t i = 0; i < count && report.format == CSV; i++)
		printf("%s%c", headings[i], i + 1 < count ? ',' : '\n');

	if (report.format == TABLE)
		report.table = table_new(headings);
	twalk(report.groups, print_group);
	if (report.format == TABLE)
		table_print(report.table);
	tdestroy(report.groups, free_group);
}

static void add_keys(char *list)
{
	const char *name;

	while ((name = strsep(&list, ","))) {
		enum key key = 0;

		while (key < NR_KEYS && strcmp(name, key_names[key]) != 0)
			key++;
		if (key == NR_KEYS)
			usage_error("--by takes host, gpu, profile, tenant or day, not \"%s\"",
				    name);
		for (size_t i = 0; i < report.nr_by; i++)
			if (report.by[i] == key)
				usage_error("--by names %s twice", name);
		report.by[report.nr_by++] = key;
		report.by_day |= key == DAY;
	}
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		PERIOD_OPTIONS,
		{ "by", required_argument, NULL, 'b' },
		{ "csv", no_argument, NULL, CSV },
		{ "json", no_argument, NULL, JSON },
		{}
	};
	struct db *db;
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		period_option(&report.period, option);
		if (option == 'b')
			add_keys(optarg);
		if ((option == CSV || option == JSON) && report.format)
			usage_error("give one of --csv and --json");
		if (option == CSV || option == JSON)
			report.format = option;
	}
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
	if (!report.nr_by)
		report.by[report.nr_by++] = PROFILE;

	db = period_open(&report.period);
	add_ledger(db);
	period_close(db);
	print_report();
	return EXIT_SUCCESS;
}

const struct subcommand usage_command = {
	.name = "usage",
	.arguments = "[--by KEY,...] [--csv|--json]\n       " PERIOD_ARGUMENTS,
	.summary = "Sum slice-seconds, peak leases and activity from a ledger.\n"
		   "A KEY is host, gpu, profile (the default), tenant or day. A TIME is a date,\n"
		   "an RFC 3339 time or seconds since 1970; --to is not part of the period.",
	.run = run,
};
