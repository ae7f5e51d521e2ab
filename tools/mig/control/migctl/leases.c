// SPDX-License-Identifier: MIT
/* migctl leases and totals */
#include <inttypes.h>
#include <stdlib.h>

#include "leases.h"
#include "lookup.h"
#include "accounting/report/output.h"

json_t *lease_json(const struct mig_event *lease)
{
	bool is = lease->lease;

	return json_pack("{ss ss so so so so so so so so so so so so so so so so so so so so}",
			 "epoch", lease->epoch,
			 "gpu", lease->gpu, "profile", text_or_null(lease->profile),
			 "slice", text_or_null(lease->slice), "tenant", text_or_null(lease->tenant),
			 "lease", number_or_null(lease->lease, is),
			 "start_ns", number_or_null(lease->start_ns, is),
			 "duration_ns", number_or_null(lease->duration_ns, is),
			 "ready_ns", number_or_null(lease->ready_ns, is),
			 "verdict",
			 text_or_null(lease->verdict ? mig_verdict_name(lease->verdict) : ""),
			 "revoked", is ? json_boolean(lease->revoked) : json_null(),
			 "pid", number_or_null(lease->pid, is),
			 "uid", number_or_null(lease->uid, is),
			 "comm", text_or_null(lease->comm), "model", text_or_null(lease->model),
			 "cgroup", text_or_null(lease->cgroup), "ready_after_ns",
			 number_or_null(lease->ready_after_ns,
					is && lease->ready_after_ns != MIG_UNKNOWN_NS),
			 "saved_ns", number_or_null(lease->saved_ns, lease->saved_ns),
			 "from_epoch", text_or_null(lease->from.epoch),
			 "from_lease", number_or_null(lease->from.lease, lease->from.lease),
			 "from_slice", text_or_null(lease->from.slice),
			 "from_ns", number_or_null(lease->from.time_ns, lease->from.lease));
}

static void add_row(struct table *table, const struct mig_event *lease)
{
	table_cell(table, "%" PRIu64, lease->lease);
	table_cell(table, "%s", lease->slice);
	table_cell(table, "%s", lease->profile);
	table_cell(table, "%s", lease->tenant);
	table_cell(table, "%s[%u]", lease->comm, lease->pid);
	table_cell(table, "%.3f", seconds_of(lease->duration_ns));
	table_cell(table, "%.3f", seconds_of(lease->ready_ns));
	table_cell(table, "%s%s", mig_verdict_name(lease->verdict),
		   lease->revoked ? ", revoked" : "");
}

static int run_leases(int argc, char **argv)
{
	static const char *const headings[] = {
		">LEASE", "SLICE", "PROFILE", "TENANT", "OPENED BY", ">SECONDS", ">READY",
		"VERDICT", NULL
	};
	struct table *table = json_option(argc, argv) ? NULL : table_new(headings);
	struct mig_event *leases;
	int count = checked(mig_list_leases(kernel(), &leases));

	for (int i = 0; i < count; i++) {
		if (table)
			add_row(table, &leases[i]);
		else
			print_json(lease_json(&leases[i]));
	}
	if (table)
		table_print(table);
	free(leases);
	return EXIT_SUCCESS;
}

const struct subcommand leases_command = { "leases", "[--json]", "List the open leases.",
					   run_leases };

static int run_totals(int argc, char **argv)
{
	static const char *const headings[] = {
		"GPU", "PROFILE", ">LEASES", ">SECONDS", ">READY", NULL
	};
	struct table *table = json_option(argc, argv) ? NULL : table_new(headings);
	struct mig_snapshot snapshot;

	checked(mig_snapshot(kernel(), &snapshot));
	for (unsigned int i = 0; i < snapshot.nr_totals; i++) {
		const struct mig_total *total = &snapshot.totals[i];

		if (!table) {
			print_json(json_pack("{ss ss sI sI sI so}", "gpu", total->gpu,
					     "profile", total->profile,
					     "leases", (json_int_t)total->leases,
					     "duration_ns", (json_int_t)total->duration_ns,
					     "ready_ns", (json_int_t)total->ready_ns,
					     "model", text_or_null(total->model)));
			continue;
		}
		table_cell(table, "%s", total->gpu);
		table_cell(table, "%s", total->profile);
		table_cell(table, "%" PRIu64, total->leases);
		table_cell(table, "%.3f", seconds_of(total->duration_ns));
		table_cell(table, "%.3f", seconds_of(total->ready_ns));
	}
	if (table)
		table_print(table);
	mig_snapshot_free(&snapshot);
	return EXIT_SUCCESS;
}

const struct subcommand totals_command = {
	"totals", "[--json]", "Sum the leases that have ended since the module was loaded.",
	run_totals
};
