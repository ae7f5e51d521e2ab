// SPDX-License-Identifier: MIT
/* migctl slices */
#include <inttypes.h>
#include <stdlib.h>

#include "lookup.h"
#include "accounting/report/output.h"
#include "slices.h"

json_t *slice_json(const struct host *host, const struct mig_slice *slice)
{
	const struct mig_gpu *gpu = gpu_of(host, slice);
	struct trouble trouble = slice_trouble(host, slice);

	return json_pack("{ss ss ss ss ss so si so so so so so sb sI so sb}",
			 "slice", slice->slice,
			 "gpu", slice->gpu, "pci", slice->pci, "profile", slice->profile,
			 "state", mig_slice_state_name(slice->state),
			 "start", number_or_null(slice->start, slice->start != MIG_NOWHERE),
			 "size", (int)slice->size, "instance", text_or_null(slice->instance),
			 "reason", text_or_null(trouble.reason),
			 "tenant", text_or_null(slice->tenant),
			 "lease", number_or_null(slice->lease, slice->lease),
			 "model", text_or_null(gpu ? gpu->model : ""),
			 "stranded", trouble.stranded,
			 "pinned_mib", (json_int_t)slice->pinned_mib,
			 "fixed_start", number_or_null(slice->fixed_start,
						       slice->fixed_start != MIG_NOWHERE),
			 "movable", slice->movable);
}

static void add_row(struct table *table, const struct host *host, const struct mig_slice *slice,
		    bool with_pinned)
{
	struct trouble trouble = slice_trouble(host, slice);
	char slots[SLOTS_TEXT];

	table_cell(table, "%s", slice->slice);
	table_cell(table, "%s", slice->pci);
	table_cell(table, "%s", slice->profile);
	table_cell(table, "%s", slice->start == MIG_NOWHERE ? "" :
		   format_slots(slice->start, slice->size, slots));
	if (with_pinned)
		table_cell(table, "%u MiB", slice->pinned_mib);
	/* With a precision of 0, 0 prints as nothing. */
	table_cell(table, "%.0" PRIu64, slice->lease);
	table_cell(table, "%s", slice->tenant);
	table_cell(table, "%s%s%s", mig_slice_state_name(slice->state), *trouble.reason ? ": " : "",
		   trouble.reason);
}

static int run(int argc, char **argv)
{
	static const char *const headings[] = {
		"SLICE", "GPU", "PROFILE", "SLOTS", ">LEASE", "TENANT", "STATE", NULL
	};
	static const char *const wider[] = {
		"SLICE", "GPU", "PROFILE", "SLOTS", ">PINNED", ">LEASE", "TENANT", "STATE", NULL
	};
	bool json = json_option(argc, argv), with_pinned = false;
	struct table *table;
	struct host host;

	host_read(&host);
	for_each_slice(slice, &host)
		with_pinned |= slice->pinned_mib > 0;
	table = json ? NULL : table_new(with_pinned ? wider : headings);
	for_each_slice(slice, &host) {
		if (table)
			add_row(table, &host, slice, with_pinned);
		else
			print_json(slice_json(&host, slice));
	}
	if (table)
		table_print(table);
	host_free(&host);
	return EXIT_SUCCESS;
}

const struct subcommand slices_command = { "slices", "[--json]", "List the slices.", run };
