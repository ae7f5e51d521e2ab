// SPDX-License-Identifier: MIT
/* migctl slices */
#include <inttypes.h>
#include <stdlib.h>

#include "lookup.h"
#include "accounting/report/output.h"
#include "slices.h"

void print_slice_json(const struct mig_slice *slice)
{
	print_json(json_pack("{ss ss ss ss ss so si so so so so}", "slice", slice->slice,
			     "gpu", slice->gpu, "pci", slice->pci, "profile", slice->profile,
			     "state", mig_slice_state_name(slice->state),
			     "start", number_or_null(slice->start, slice->start != MIG_NOWHERE),
			     "size", (int)slice->size, "instance", text_or_null(slice->instance),
			     "reason", text_or_null(slice->reason),
			     "tenant", text_or_null(slice->tenant),
			     "lease", number_or_null(slice->lease, slice->lease)));
}

static void add_row(struct table *table, const struct mig_slice *slice)
{
	table_cell(table, "%s", slice->slice);
	table_cell(table, "%s", slice->pci);
	table_cell(table, "%s", slice->profile);
	if (slice->start == MIG_NOWHERE)
		table_cell(table, "-");
	else if (slice->size == 1)
		table_cell(table, "%u", slice->start);
	else
		table_cell(table, "%u-%u", slice->start, slice->start + slice->size - 1);
	/* With a precision of 0, 0 prints as nothing. */
	table_cell(table, "%.0" PRIu64, slice->lease);
	table_cell(table, "%s", slice->tenant);
	table_cell(table, "%s%s%s", mig_slice_state_name(slice->state), *slice->reason ? ": " : "",
		   slice->reason);
}

static int run(int argc, char **argv)
{
	static const char *const headings[] = {
		"SLICE", "GPU", "PROFILE", "SLOTS", ">LEASE", "TENANT", "STATE", NULL
	};
	struct table *table = json_option(argc, argv) ? NULL : table_new(headings);
	struct mig_slice *slices;
	int count = checked(mig_list_slices(kernel(), &slices));

	for (int i = 0; i < count; i++) {
		if (table)
			add_row(table, &slices[i]);
		else
			print_slice_json(&slices[i]);
	}
	if (table)
		table_print(table);
	free(slices);
	return EXIT_SUCCESS;
}

const struct subcommand slices_command = { "slices", "[--json]", "List the slices.", run };
