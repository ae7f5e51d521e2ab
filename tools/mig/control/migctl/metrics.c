// SPDX-License-Identifier: MIT
/* migctl metrics: the module and the ledger in Prometheus's text format. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lookup.h"
#include "accounting/report/period.h"

#define LABELS(...)	((const char *const[]){ __VA_ARGS__, NULL })

/* Nothing is printed unless all of it can be. */
static FILE *out;
static const char *family_name;
static bool family_in_seconds;

static void family(const char *name, const char *help)
{
	fprintf(out, "# HELP mig_mdev_%s %s\n# TYPE mig_mdev_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
	family_name = name;
	family_in_seconds = strstr(name, "_seconds");
}

/* @labels are names and values in turn, or NULL. A time is given in nanoseconds. */
static void sample(const char *const *labels, uint64_t value)
{
	char text[WIDE_TEXT];

	fprintf(out, "mig_mdev_%s", family_name);
	for (size_t i = 0; labels && labels[i]; i += 2) {
		fprintf(out, "%c%s=\"", i ? ',' : '{', labels[i]);
		for (const char *c = labels[i + 1]; *c; c++)
			fprintf(out, "%s%c", strchr("\\\"\n", *c) ? "\\" : "",
				*c == '\n' ? 'n' : *c);
		fputs(labels[i + 2] ? "\"" : "\"}", out);
	}
	fprintf(out, " %s\n",
		family_in_seconds ? format_seconds(value, 9, text) : format_wide(value, text));
}

static void gpu_metrics(const struct mig_gpu *gpus, int count)
{
	family("gpu_info", "A registered GPU, with its state and health.");
	for (const struct mig_gpu *gpu = gpus; gpu < gpus + count; gpu++)
		sample(LABELS("gpu", gpu->uuid, "pci", gpu->pci, "model", gpu->model,
			      "state", mig_gpu_state_name(gpu->state),
			      "health", mig_gpu_health_name(gpu->health)), 1);

	family("available_slices", "Slices of this profile that could still be created.");
	for (const struct mig_gpu *gpu = gpus; gpu < gpus + count; gpu++)
		for (unsigned int i = 0; i < gpu->nr_profiles; i++)
			sample(LABELS("gpu", gpu->uuid, "profile", gpu->profiles[i].name),
			       gpu->profiles[i].available);
}

static void slice_metrics(const struct mig_gpu *gpus, int nr_gpus)
{
	struct mig_slice *slices;
	int count = checked(mig_list_slices(kernel(), &slices));

	family("slices", "Slices that exist.");
	for (const struct mig_gpu *gpu = gpus; gpu < gpus + nr_gpus; gpu++) {
		for (uint32_t state = 0; state <= MIG_MDEV_SLICE_STATE_MAX; state++) {
			uint64_t found = 0;

			for (int i = 0; i < count; i++)
				found += slices[i].state == state &&
					 !strcmp(slices[i].pci, gpu->pci);
			sample(LABELS("gpu", gpu->uuid, "state", mig_slice_state_name(state)),
			       found);
		}
	}
	free(slices);
}

/* Adds the open leases to the totals, so that the counters grow while a lease runs. */
static void add_open_leases(struct mig_snapshot *now)
{
	now->totals = xreallocarray(now->totals, now->nr_totals + now->nr_leases,
				    sizeof(*now->totals));
	for (unsigned int i = 0; i < now->nr_leases; i++) {
		const struct mig_event *lease = &now->leases[i];
		struct mig_total *total = now->totals;

		while (total < now->totals + now->nr_totals &&
		       (strcmp(total->gpu, lease->gpu) != 0 ||
			strcmp(total->profile, lease->profile) != 0))
			total++;
		if (total == now->totals + now->nr_totals) {
			now->totals[now->nr_totals++] = (struct mig_total){};
			copy_string(total->gpu, lease->gpu, sizeof(total->gpu));
			copy_string(total->profile, lease->profile, sizeof(total->profile));
		}
		total->leases++;
		total->duration_ns += lease->duration_ns;
		total->ready_ns += lease->ready_ns;
	}
}

static void total_metric(const struct mig_snapshot *now, const char *name, size_t offset,
			 const char *help)
{
	family(name, help);
	for (unsigned int i = 0; i < now->nr_totals; i++)
		sample(LABELS("gpu", now->totals[i].gpu, "profile", now->totals[i].profile),
		       *(const uint64_t *)((const char *)&now->totals[i] + offset));
}

static void lease_metrics(void)
{
	uint64_t open[MIG_MDEV_VERDICT_MAX + 1] = {}, revoked = 0;
	struct mig_snapshot now;

	checked(mig_snapshot(kernel(), &now));
	for (unsigned int i = 0; i < now.nr_leases; i++) {
		if (now.leases[i].verdict < ARRAY_SIZE(open))
			open[now.leases[i].verdict]++;
		revoked += now.leases[i].revoked;
	}
	family("open_leases", "Leases that are open.");
	for (uint32_t verdict = 0; verdict < ARRAY_SIZE(open); verdict++)
		sample(LABELS("verdict", mig_verdict_name(verdict)), open[verdict]);
	family("revoked_leases", "Open leases that have been revoked.");
	sample(NULL, revoked);

	add_open_leases(&now);
	total_metric(&now, "leases_total", offsetof(struct mig_total, leases),
		     "Leases begun since the module was loaded.");
	total_metric(&now, "lease_seconds_total", offsetof(struct mig_total, duration_ns),
		     "The time of those leases.");
	total_metric(&now, "lease_ready_seconds_total", offsetof(struct mig_total, ready_ns),
		     "The billable part of that time.");
	family("journal_records_total", "Records that have entered the journal.");
	sample(NULL, now.seq);
	mig_snapshot_free(&now);
}

static void kernel_metrics(void)
{
	struct mig_gpu *gpus;
	int count = checked(mig_list_gpus(kernel(), &gpus));

	gpu_metrics(gpus, count);
	slice_metrics(gpus, count);
	lease_metrics();
	free(gpus);
}

static void ledger_metrics(const char *location)
{
	static const struct {
		const char *name, *help, *sql;
	} metrics[] = {
		{ "ledger_snapshot_timestamp_seconds", "When the host's last snapshot was taken.",
		  "SELECT host, max(snapshot_ns) FROM epochs GROUP BY host ORDER BY host" },
		{ "ledger_missed_records", "Records that the ledger lacks; their time is in gaps.",
		  "SELECT host, sum(missed) FROM epochs GROUP BY host ORDER BY host" },
		{ "ledger_open_leases", "Leases that the ledger shows as open.",
		  "SELECT host, count(lease) FROM epochs LEFT JOIN leases "
		  "ON leases.epoch = epochs.epoch AND state = 'open' GROUP BY host ORDER BY host" },
		{ "ledger_undelivered_records", "Records that the meter has yet to deliver.",
		  "SELECT host, sum(seq - delivered_seq) FROM epochs, mig_ledger "
		  "WHERE role = '" LEDGER_HOST "' GROUP BY host ORDER BY host" },
	};
	struct db *db = db_new(location, false);

	ledger_begin(db, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		family(metrics[i].name, metrics[i].help);
		db_query(db, metrics[i].sql, DB_NO_ARGS);
		while (db_next(db))
			sample(LABELS("host", db_text(db, 0)), db_int(db, 1));
	}
	family("ledger_inbox_records", "Records that the meter has stored but not yet entered.");
	sample(NULL, ledger_backlog(db));
	period_close(db);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "ledger", required_argument, NULL, 'L' }, {} };
	const char *ledger = access(LEDGER_DEFAULT, F_OK) ? NULL : LEDGER_DEFAULT;
	struct mig_nl *probe;
	char *text;
	size_t len;

	while (next_option(argc, argv, options) != -1)
		ledger = optarg;
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
	out = open_memstream(&text, &len);
	if (!out)
		err(EXIT_FAILURE, "cannot format the output");

	probe = mig_open();
	family("up", "Whether the module is loaded.");
	sample(NULL, !!probe);
	if (probe)
		kernel_metrics();
	mig_close(probe);
	if (ledger)
		ledger_metrics(ledger);

	fclose(out);
	fwrite(text, 1, len, stdout);
	free(text);
	return EXIT_SUCCESS;
}

const struct subcommand metrics_command = {
	.name = "metrics",
	.arguments = "[--ledger FILE|URI]",
	.summary = "Print the module's and the ledger's state for Prometheus.",
	.run = run,
};
