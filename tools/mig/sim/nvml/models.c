// SPDX-License-Identifier: MIT
#include <string.h>

#include "lib/util.h"
#include "models.h"

const struct sim_model sim_models[] = {
	{ "a30", "NVIDIA A30", 8, 0 },
	{ "a100-40gb", "NVIDIA A100-SXM4-40GB", 8, 0 },
	{ "a100-80gb", "NVIDIA A100-SXM4-80GB", 8, 0 },
	{ "h100-80gb", "NVIDIA H100 80GB HBM3", 9, 0 },
	{ "h100-pcie-80gb", "NVIDIA H100 PCIe", 9, 0 },
	{ "h100-nvl", "NVIDIA H100 NVL", 9, 0 },
	{ "h200", "NVIDIA H200", 9, 0 },
	{ "rtx-pro-6000", "NVIDIA RTX PRO 6000 Blackwell", 12, 0 },
	{}
};

static const struct sim_profile profiles[] = {
#include "sim_profiles.h"
};

const struct sim_model *sim_model(const char *name)
{
	for (const struct sim_model *model = sim_models; model->name; model++)
		if (!strcmp(model->name, name))
			return model;
	return NULL;
}

const struct sim_profile *sim_next_profile(const char *model, const struct sim_profile *last)
{
	for (size_t i = last ? last - profiles + 1 : 0; i < ARRAY_SIZE(profiles); i++)
		if (!strcmp(profiles[i].model, model))
			return &profiles[i];
	return NULL;
}

const struct sim_profile *sim_profile_by_id(const char *model, unsigned int id)
{
	for_each_profile(profile, model)
		if (profile->id == id)
			return profile;
	return NULL;
}

unsigned int sim_profile_index(const struct sim_profile *profile)
{
	static const struct {
		unsigned int slices;
		const char *suffix;
	} forms[] = {
		{ 1, "" }, { 2, "" }, { 3, "" }, { 4, "" }, { 7, "" }, { 8, "" }, { 6, "" },
		{ 1, "+me" }, { 2, "+me" }, { 1, " with double memory" },
		{ 1, "+gfx" }, { 2, "+gfx" }, { 4, "+gfx" },
		{ 1, "-me" }, { 2, "-me" }, { 1, "+me.all" }, { 2, "+me.all" },
	};
	const char *suffix = strstr(profile->name, "gb") + 2;
	unsigned int i = 0;

	if (profile->slices == 1 && profile->size > sim_next_profile(profile->model, NULL)->size)
		suffix = " with double memory";
	while (i < ARRAY_SIZE(forms) &&
	       (forms[i].slices != profile->slices || strcmp(forms[i].suffix, suffix) != 0))
		i++;
	return i;
}
