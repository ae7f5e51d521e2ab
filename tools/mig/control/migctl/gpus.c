// SPDX-License-Identifier: MIT
/* migctl gpus */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lookup.h"
#include "accounting/report/output.h"

/* A letter for each slice, in capitals if it is leased; # is blocked and . is free. */
static void draw_map(const struct mig_gpu *gpu, const struct mig_slice *slices, int count,
		     char map[MIG_MDEV_MAX_SLOTS + 1])
{
	int drawn = 0;

	memset(map, '.', gpu->slots);
	map[gpu->slots] = '\0';
	for (unsigned int i = 0; i < gpu->nr_blockers; i++)
		memset(map + gpu->blockers[i].start, '#', gpu->blockers[i].size);
	for (uint32_t slot = 0; slot < gpu->slots; slot++)
		for (const struct mig_slice *slice = slices; slice < slices + count; slice++)
			if (slice->start == slot && !strcmp(slice->pci, gpu->pci))
				memset(map + slot, (slice->lease ? 'A' : 'a') + drawn++,
				       slice->size);
}

static void print_gpu(const struct mig_gpu *gpu, const char *map)
{
	json_t *available = json_object(), *profiles = json_array();

	for (const struct mig_profile *p = gpu->profiles; p < gpu->profiles + gpu->nr_profiles;
	     p++) {
		json_object_set_new(available, p->name, json_integer(p->available));
		json_array_append_new(profiles,
				      json_pack("{ss sI sI sI sI}", "profile", p->name,
						"size", (json_int_t)p->size,
						"memory_mib", (json_int_t)p->memory_mib,
						"sms", (json_int_t)p->sms,
						"max_instances", (json_int_t)p->max_instances));
	}
	print_json(json_pack("{ss ss ss so ss ss so sb si ss so so si sI}", "gpu", gpu->uuid,
			     "pci", gpu->pci, "model", gpu->model,
			     "numa_node", number_or_null(gpu->numa_node, gpu->numa_node >= 0),
			     "state", mig_gpu_state_name(gpu->state),
			     "health", mig_gpu_health_name(gpu->health),
			     "reason", text_or_null(gpu->reason), "moving", gpu->moving,
			     "slots", (int)gpu->slots, "map", map, "available", available,
			     "profiles", profiles, "channels", (int)gpu->channels,
			     "channel_size", (json_int_t)gpu->channel_size));
}

static void add_row(struct table *table, const struct mig_gpu *gpu, const char *map)
{
	char offer[MIG_MDEV_MAX_PROFILES * (MIG_MDEV_NAME_SIZE + 16)] = "", *end = offer;

	for (const struct mig_profile *p = gpu->profiles; p < gpu->profiles + gpu->nr_profiles; p++)
		if (p->available)
			end += sprintf(end, "%s%s:%u", end == offer ? "" : " ", p->name,
				       p->available);
	table_cell(table, "%s", gpu->pci);
	table_cell(table, "%s", gpu->model);
	table_cell(table, "%s", mig_gpu_state_name(gpu->state));
	table_cell(table, "%s", mig_gpu_health_name(gpu->health));
	table_cell(table, "[%s]", map);
	if (*gpu->reason && !*offer)
		table_cell(table, "none: %s", gpu->reason);
	else
		table_cell(table, "%s", offer);
}

static int by_address(const void *a, const void *b)
{
	return strcmp(((const struct mig_gpu *)a)->pci, ((const struct mig_gpu *)b)->pci);
}

static int run(int argc, char **argv)
{
	static const char *const headings[] = {
		"GPU", "MODEL", "STATE", "HEALTH", "SLOTS", "AVAILABLE", NULL
	};
	struct table *table = json_option(argc, argv) ? NULL : table_new(headings);
	struct mig_slice *slices;
	struct mig_gpu *gpus;
	int nr_gpus = checked(mig_list_gpus(kernel(), &gpus));
	int nr_slices = checked(mig_list_slices(kernel(), &slices));
	char map[MIG_MDEV_MAX_SLOTS + 1];

	if (nr_gpus)
		qsort(gpus, nr_gpus, sizeof(*gpus), by_address);
	for (int i = 0; i < nr_gpus; i++) {
		draw_map(&gpus[i], slices, nr_slices, map);
		if (table)
			add_row(table, &gpus[i], map);
		else
			print_gpu(&gpus[i], map);
	}
	if (table && !nr_gpus)
		say("no GPU is registered; migctl doctor says why");
	if (table)
		table_print(table);
	free(slices);
	free(gpus);
	return EXIT_SUCCESS;
}

const struct subcommand gpus_command = {
	"gpus", "[--json]",
	"List the GPUs and what they can still give.\n"
	"In the map a letter is a slice, in capitals if it is leased, and # is blocked.",
	run
};
