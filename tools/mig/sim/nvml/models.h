/* SPDX-License-Identifier: MIT */
/* The GPU models that can be simulated, from profiles.tsv. */
#pragma once

#include <stdbool.h>

#define SIM_ENGINES	3	/* decoders, JPEG, OFA */

struct sim_profile {
	const char *model, *name;
	unsigned int id, slices, memory_mib, sms, copy_engines, engines[SIM_ENGINES];
	unsigned int max_instances, starts, size;
};

struct sim_model {
	const char *name, *product;
	unsigned int major, minor;
};

extern const struct sim_model sim_models[];

const struct sim_model *sim_model(const char *name);
/* Iterates over a model's profiles; start with NULL. The first is the smallest. */
const struct sim_profile *sim_next_profile(const char *model, const struct sim_profile *last);
const struct sim_profile *sim_profile_by_id(const char *model, unsigned int id);
/* NVML's NVML_GPU_INSTANCE_PROFILE_ constant for it. */
unsigned int sim_profile_index(const struct sim_profile *profile);

#define for_each_profile(profile, model) \
	for (const struct sim_profile *profile = NULL; \
	     (profile = sim_next_profile(model, profile));)
