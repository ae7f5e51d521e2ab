/* SPDX-License-Identifier: MIT */
/* The GPU's front end: a thread that takes methods from each channel's ring. */
#pragma once

#include "standin.h"

struct memory;

/* The get and put indexes are at @offset in @control. @ring is a GPU address. */
struct channel *channel_new(struct memory *control, uint64_t offset, uint64_t ring,
			    uint32_t nr_entries);
void channel_free(struct channel *channel);
