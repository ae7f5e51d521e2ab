// SPDX-License-Identifier: MIT
/* migctl reconcile: compares a ledger with the control plane's export. */
#include <err.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "export.h"
#include "findings.h"
#include "accounting/ledger/options.h"
#include "accounting/ledger/schema.h"
#include "lib/subcommand.h"
#include "moves.h"
#include "output.h"

#define EXIT_DISAGREE	1
#define MAX_PROFILES	4096
#define MINUTE_NS	(60 * (int64_t)NSEC_PER_SEC)

struct profile {
	char name[MIG_MDEV_NAME_SIZE];
	uint16_t index;
	uint64_t rows, leases;
	wide_t export_ns, ledger_ns;
};

struct tenant {
	const char *name;
	uint32_t index;
};

static struct {
	struct period period;
	struct export_reader reader;
	struct match match;
	struct moves moves;
	const char *path;
	bool json;
	/* By index, and in a tree by name. */
	struct profile *profiles[MAX_PROFILES];
	size_t nr_profiles;
	void *by_name;
	/* The same for tenants. The first is the empty one. */
	struct tenant **tenants;
	size_t nr_tenants;
	void *tenants_by_name;
	bool ledger_has_tenants;
	/* The export's rows, and those whose times are all whole minutes. */
	uint64_t rows, rows_in_minutes;
	/* The findings, and those that are small enough for lost seconds to explain. */
	uint64_t findings, small_findings;
	struct table *table;
} job = { .match.tolerance_ns = 5 * NSEC_PER_SEC };

static int compare_names(const void *a, const void *b)
{
	return strcasecmp(a, b);
}

static struct profile *find_profile(const char *name)
{
	struct profile **found = tfind(name, &job.by_name, compare_names), *profile;

	if (found)
		return *found;
	if (job.nr_profiles == MAX_PROFILES)
		fail_with(EXIT_USAGE, FAILURE_BAD_INPUT,
			  "%s: over %d profiles; is that the right column?", job.path,
			  MAX_PROFILES);
	profile = xcalloc(1, sizeof(*profile));
	copy_string(profile->name, name, sizeof(profile->name));
	profile->index = job.nr_profiles;
	job.profiles[job.nr_profiles++] = profile;
	if (!tsearch(profile, &job.by_name, compare_names))
		errx(EXIT_USAGE, "out of memory");
	return profile;
}

static int compare_tenants(const void *a, const void *b)
{
	return strcmp(((const struct tenant *)a)->name, ((const struct tenant *)b)->name);
}

static uint32_t find_tenant(const char *name)
{
	struct tenant **found, *tenant;
	size_t size = strlen(name) + 1;

	found = tfind(&(struct tenant){ .name = name }, &job.tenants_by_name, compare_tenants);
	if (found)
		return (*found)->index;
	tenant = xcalloc(1, sizeof(*tenant) + size);
	*tenant = (struct tenant){ memcpy(tenant + 1, name, size), job.nr_tenants };
	/* It doubles at each power of two. */
	if (!(job.nr_tenants & (job.nr_tenants - 1)))
		job.tenants = xreallocarray(job.tenants, 2 * job.nr_tenants, sizeof(void *));
	job.tenants[job.nr_tenants++] = tenant;
	if (!tsearch(tenant, &job.tenants_by_name, compare_tenants))
		errx(EXIT_USAGE, "out of memory");
	return tenant->index;
}

static void take_row(const struct export_row *row, void *unused)
{
	struct span span = {
		.start_ns = row->start_ns, .end_ns = row->end_ns, .line = row->line,
		.profile = find_profile(row->profile)->index, .tenant = find_tenant(row->tenant),
		.running = row->end_ns == STILL_RUNNING,
	};

	job.rows++;
	job.rows_in_minutes += !(row->start_ns % MINUTE_NS) &&
			       (span.running || !(row->end_ns % MINUTE_NS));
	uuid_copy(span.slice, row->slice);
	if (row->end_ns >= job.period.from_ns - job.match.tolerance_ns &&
	    row->start_ns < job.period.to_ns + job.match.tolerance_ns)
		spans_add(&job.match.rows, &span);
}

static void report_notes(const struct sheet *sheet)
{
	char list[SHEET_NOTES_LISTED * 24];
	int len = 0;

	if (!sheet->nr_notes)
		return;
	for (size_t i = 0; i < sheet->nr_notes && i < SHEET_NOTES_LISTED; i++)
		len += sprintf(list + len, "%s%zu", i ? ", " : "", sheet->notes[i]);
	warnx("%s: passed over %zu line%s of titles, comments or totals: line %s%s", job.path,
	      sheet->nr_notes, sheet->nr_notes == 1 ? "" : "s", list,
	      sheet->nr_notes > SHEET_NOTES_LISTED ? ", ..." : "");
}

static void read_export(void)
{
	FILE *file = strcmp(job.path, "-") ? fopen(job.path, "re") : stdin;
	char *fault;

	if (!file)
		fail_with(EXIT_USAGE, FAILURE_BAD_INPUT, "%s: %m", job.path);
	find_tenant("");
	fault = export_read(file, &job.reader);
	if (fault)
		fail_with(EXIT_USAGE, FAILURE_BAD_INPUT, "%s: %s", job.path, fault);
	fclose(file);
	report_notes(&job.reader.sheet);
}

static bool compares_tenants(void)
{
	return job.reader.sheet.has[COLUMN_TENANT];
}

/* How much of a lease's earlier billable stretches, if it has any, lies between $4 and -$5. */
#define EARLIER_READY									\
	"CASE earlier_ready_ns WHEN 0 THEN 0 ELSE (SELECT sum(greatest("		\
	"-greatest(-l.start_ns - after_ns - s.ready_ns, $5) - "				\
	"greatest(l.start_ns + after_ns, $4), 0)) "					\
	"FROM any_stretches AS s WHERE s.epoch = l.epoch AND s.lease = l.lease) END"

static int64_t read_ready(struct db *db)
{
	int64_t start_ns = db_int(db, 6);
	struct span last = { .start_ns = start_ns, .end_ns = start_ns + db_int(db, 7) };

	return match_length(&job.match, &last) + db_int(db, 8);
}

/* Returns false for a lease that neither began with a restore nor ended with a save. */
static bool read_move(struct db *db, struct move *move)
{
	move->saved_ns = db_int(db, 9);
	move->from.lease = db_int(db, 10);
	if (!move->saved_ns && !move->from.lease)
		return false;
	move->from_ns = db_int(db, 11);
	uuid_parse(db_text(db, 12), move->from.epoch);
	move->name.lease = db_int(db, 13);
	uuid_parse(db_text(db, 14), move->name.epoch);
	move_trim(move);
	return true;
}

static void read_leases(struct db *db)
{
	const char *sql = IN_ANY_FORMAT(db, "SELECT slice, profile, start_ns, duration_ns, state, "
		"tenant, start_ns + ready_after_ns, ready_ns - earlier_ready_ns, " EARLIER_READY
		", saved_ns, from_lease, from_ns, from_epoch, lease, epoch "
		"FROM any_leases AS l" OF_HOST
		" AND (start_ns + duration_ns >= $2 OR state = 'open') AND start_ns < $3");
	int64_t from = job.period.from_ns, to = job.period.to_ns, margin = job.match.tolerance_ns;

	db_query(db, sql, DB_ARGS(TEXT(job.period.host ?: ""), INT(from - margin), INT(to + margin),
				  INT(from), INT(-to)));
	while (db_next(db)) {
		const char *state = db_text(db, 4);
		struct span span = {
			.start_ns = db_int(db, 2), .profile = find_profile(db_text(db, 1))->index,
			.running = !strcmp(state, "open"), .estimated = !strcmp(state, "estimated"),
		};
		char tenant[SHEET_CELL_SIZE];
		struct move move;
		bool moved;

		span.end_ns = span.start_ns + db_int(db, 3);
		plain_tenant(db_text(db, 5), tenant);
		job.ledger_has_tenants |= !!*tenant;
		if (compares_tenants())
			span.tenant = find_tenant(tenant);
		if (!parse_slice(db_text(db, 0), span.slice))
			db_fail(db, "a lease's slice is not a UUID");
		move = (struct move){ .span = span };
		moved = read_move(db, &move);
		move.span.unready_ns = max64(match_length(&job.match, &move.span) - read_ready(db),
					     0);
		if (moved)
			moves_add(&job.moves, &move);
		else
			spans_add(&job.match.leases, &move.span);
	}
}

static struct labels labels_of(const struct span *span)
{
	if (!span)
		return (struct labels){};
	return (struct labels){
		job.profiles[span->profile]->name, job.tenants[span->tenant]->name
	};
}

static void take_finding(const struct finding *f, void *unused)
{
	bool of_length = !f->row || !f->lease || f->kind == OTHER_DURATION;

	job.findings++;
	job.small_findings += of_length && llabs(f->export_ns - f->ledger_ns) <=
					   job.match.tolerance_ns + MINUTE_NS;
	print_finding(f, labels_of(f->row), labels_of(f->lease), job.json);
}

/* Seconds that have lost their slice count in the totals, but no row can vouch for them. */
static void report_gaps(struct db *db)
{
	int64_t from = job.period.from_ns, to = job.period.to_ns;

	db_query(db, "SELECT host, profile, start_ns, end_ns, leases, duration_ns FROM gaps" OF_HOST
		 " AND (start_ns >= $2 OR end_ns > $2) AND start_ns < $3 "
		 "ORDER BY start_ns, host, gpu, profile", PERIOD_ARGS(&job.period, 0));
	while (db_next(db)) {
		struct profile *profile = find_profile(db_text(db, 1));
		int64_t start_ns = db_int(db, 2), end_ns = db_int(db, 3);
		uint64_t leases = share_of(db_int(db, 4), start_ns, end_ns, from, to);
		uint64_t ns = share_of(db_int(db, 5), start_ns, end_ns, from, to);

		job.findings++;
		profile->leases += leases;
		profile->ledger_ns += ns;
		print_gap(db, leases, ns, job.json);
	}
}

/* Returns how many of them are in the period. */
static uint64_t add_totals(const struct spans *spans, bool leases)
{
	uint64_t count = 0;

	for (size_t i = 0; i < spans->count; i++) {
		const struct span *span = &spans->items[i];
		struct profile *profile = job.profiles[span->profile];

		*(leases ? &profile->leases : &profile->rows) += match_covers(&job.match, span);
		*(leases ? &profile->ledger_ns : &profile->export_ns) +=
			match_length(&job.match, span);
		count += match_covers(&job.match, span);
	}
	return count;
}

static void print_total(const struct profile *p)
{
	bool less = p->ledger_ns < p->export_ns;
	char a[WIDE_TEXT], b[WIDE_TEXT];
	json_t *name;

	if (job.json) {
		name = json_string(p->name) ?: json_null();
		printf("{\"type\": \"total\", \"profile\": ");
		json_dumpf(name, stdout, JSON_ENCODE_ANY);
		json_decref(name);
		printf(", \"rows\": %" PRIu64 ", \"export_ns\": %s, \"leases\": %" PRIu64
		       ", \"ledger_ns\": %s}\n", p->rows, format_wide(p->export_ns, a), p->leases,
		       format_wide(p->ledger_ns, b));
		return;
	}
	table_cell(job.table, "%s", p->name);
	table_cell(job.table, "%" PRIu64, p->rows);
	table_cell(job.table, "%s", format_seconds(p->export_ns, 3, a));
	table_cell(job.table, "%" PRIu64, p->leases);
	table_cell(job.table, "%s", format_seconds(p->ledger_ns, 3, a));
	table_cell(job.table, "%c%s", less ? '-' : '+',
		   format_seconds(less ? p->export_ns - p->ledger_ns : p->ledger_ns - p->export_ns,
				  3, a));
}

static void print_profile(const void *node, VISIT visit, void *arg)
{
	const struct profile *profile = *(const struct profile *const *)node;
	struct profile *all = arg;

	if ((visit != postorder && visit != leaf) ||
	    !(profile->rows || profile->leases || profile->ledger_ns))
		return;
	print_total(profile);
	all->rows += profile->rows;
	all->leases += profile->leases;
	all->export_ns += profile->export_ns;
	all->ledger_ns += profile->ledger_ns;
}

/* A spreadsheet shows 13:00:17 as 13:00, and saves what it shows. */
static bool seconds_look_lost(void)
{
	return job.small_findings && job.rows_in_minutes > job.rows / 2 &&
	       job.match.tolerance_ns < MINUTE_NS;
}

/* What was left out of the comparison, and what may lie behind the findings. */
static void print_remarks(uint64_t outside)
{
	bool any = job.findings;

	if (seconds_look_lost())
		printf("The export's times have no seconds, which may explain %" PRIu64
		       " of these.\nA spreadsheet drops them: %s.\n", job.small_findings,
		       "export again, or give --tolerance 65s");
	if (job.findings && compares_tenants() && !job.ledger_has_tenants && job.nr_tenants > 1)
		puts("The ledger has no tenants. To leave them out, give --map tenant=-.");
	if (!compares_tenants() && job.ledger_has_tenants && !job.reader.names[COLUMN_TENANT])
		any = puts("Tenants are not compared; name their column with --map tenant=NAME.");
	if (outside)
		any = printf("Outside the period: %" PRIu64 " of the export's %" PRIu64 " rows.\n",
			     outside, job.rows);
	if (any)
		putchar('\n');
}

static void print_result_json(uint64_t outside)
{
	json_t *result = json_pack("{ss sb sI sI sb sb}", "type", "result", "agree", !job.findings,
				   "findings", (json_int_t)job.findings,
				   "rows_outside_period", (json_int_t)outside,
				   "tenants_compared", compares_tenants(),
				   "seconds_lost", seconds_look_lost());

	json_object_update_new(result, coverage_json(&job.period.coverage));
	print_json(result);
}

static void print_result(void)
{
	static const char *const headings[] = {
		"PROFILE", ">ROWS", ">EXPORT-SECONDS", ">LEASES", ">LEDGER-SECONDS", ">DIFFERENCE",
		NULL
	};
	uint64_t rows = add_totals(&job.match.rows, false);
	uint64_t leases = add_totals(&job.match.leases, true);
	struct profile all = { .name = "all" };

	if (!rows && !leases && !job.findings) {
		job.findings++;
		print_nothing_compared(job.json);
	}
	if (job.json) {
		twalk_r(job.by_name, print_profile, &all);
		print_result_json(job.rows - rows);
		return;
	}

	print_remarks(job.rows - rows);
	job.table = table_new(headings);
	twalk_r(job.by_name, print_profile, &all);
	print_total(&all);
	table_print(job.table);
	if (job.findings)
		printf("The ledger and the export disagree: %" PRIu64 " finding%s.\n", job.findings,
		       job.findings == 1 ? "" : "s");
	else if (job.period.coverage.count)
		puts("The ledger and the export agree as far as the ledger goes.");
	else
		puts("The ledger and the export agree.");
	coverage_print(&job.period.coverage);
}

static void map_columns(struct export_reader *reader, char *list)
{
	char *name;

	while ((name = strsep(&list, ","))) {
		const char *ours = strsep(&name, "=");
		int column = 0;

		while (column < NR_COLUMNS && strcmp(ours, column_names[column]) != 0)
			column++;
		if (column == NR_COLUMNS || !name || !*name)
			usage_error("--map takes slice, profile, start, end or tenant, %s",
				    "then = and a name");
		reader->names[column] = name;
	}
}

static void parse_options(int argc, char **argv, struct export_reader *reader)
{
	static const struct option options[] = {
		PERIOD_OPTIONS,
		{ "map", required_argument, NULL, 'm' },
		{ "tolerance", required_argument, NULL, 't' },
		{ "date-order", required_argument, NULL, 'd' },
		{ "time-format", required_argument, NULL, 'f' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		period_option(&job.period, option);
		job.json |= option == 'j';
		if (option == 'm')
			map_columns(reader, optarg);
		if (option == 't')
			job.match.tolerance_ns =
				(int64_t)(duration_option("--tolerance", optarg, 0) *
					  NSEC_PER_MSEC);
		if (option == 'd' && strcmp(optarg, "dmy") != 0 && strcmp(optarg, "mdy") != 0)
			usage_error("--date-order takes dmy or mdy, not \"%s\"", optarg);
		if (option == 'd')
			reader->rules.order = *optarg == 'd' ? ORDER_DMY : ORDER_MDY;
		if (option == 'f' && (!strchr(optarg, '%') || strlen(optarg) >= TIME_FORMAT_SIZE))
			usage_error("--time-format takes up to %d bytes for strptime(3), %s",
				    TIME_FORMAT_SIZE - 1, "such as \"%d/%m/%y %H:%M:%S\"");
		if (option == 'f')
			reader->rules.format = optarg;
	}
	if (optind != argc - 1)
		usage_error("name one export, or - for standard input");
	job.path = argv[optind];
	reader->rules.local = job.period.zone;
}

static int run(int argc, char **argv)
{
	struct match *match = &job.match;
	const struct span *clash;
	struct db *db;

	job.reader.each = take_row;
	parse_options(argc, argv, &job.reader);
	db = period_open(&job.period);
	match->from_ns = job.period.from_ns;
	match->to_ns = job.period.to_ns;
	match->now_ns = min64(match->to_ns, (int64_t)wall_ns());
	match->found = take_finding;
	read_export();
	read_leases(db);
	if (db_failed(db))
		period_close(db);

	clash = match_prepare(match);
	if (clash)
		fail_with(EXIT_USAGE, FAILURE_BAD_INPUT,
			  "%s: line %" PRIu32 ": line %" PRIu32 " has the same slice at %s",
			  job.path, clash->line, clash[-1].line,
			  "the same time; a slice serves one VM at once, so remove or correct one");
	moves_follow(&job.moves, match);
	match_run(match);
	report_gaps(db);
	period_close(db);
	print_result();

	free(match->rows.items);
	free(match->leases.items);
	free(job.tenants);
	tdestroy(job.by_name, free);
	tdestroy(job.tenants_by_name, free);
	period_finish(&job.period);
	return job.findings ? EXIT_DISAGREE : EXIT_SUCCESS;
}

const struct subcommand reconcile_command = {
	.name = "reconcile",
	.arguments = "[--map COLUMN=NAME,...] [--tolerance TIME] [--date-order dmy|mdy]\n"
		     "       " PERIOD_ARGUMENTS "\n       [--time-format FORMAT] [--json] FILE",
	.summary = "Compare a ledger with the control plane's export.\n"
		   "FILE is CSV or JSON Lines with slice, profile, start, end and perhaps tenant;\n"
		   "a VM that still runs has no end. Times are RFC 3339, seconds since 1970, or in\n"
		   "strptime(3)'s FORMAT. Durations may differ by 5s. Exits with 0 if the two\n"
		   "agree, 1 if they do not or --strict finds the ledger incomplete, and 2 on bad\n"
		   "input.",
	.run = run,
};
