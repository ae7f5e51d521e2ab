/* SPDX-License-Identifier: MIT */
/* Which slices CUDA_VISIBLE_DEVICES names. */
#pragma once

#include "forward/wire/zone.h"
#include "slice.h"

enum visible_end {
	VISIBLE_COMPLETE,
	/* Nothing, or a negative number: the usual ways to hide the rest. */
	VISIBLE_HIDDEN,
	VISIBLE_UNKNOWN,
	VISIBLE_AMBIGUOUS,
	VISIBLE_REPEATED,
};

struct visible {
	/* The variable, or NULL. */
	const char *text;
	/* How many it names, how many of those a process gets, and which. */
	int count, usable, indexes[MAX_SLICES];
	/* Why the list ends where it does. */
	enum visible_end end;
	/* One is named in a form that NVIDIA's driver does not take. */
	bool own_form;
};

struct visible visible_slices(const struct slice *slices, int nr_slices);
