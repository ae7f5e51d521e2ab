/* SPDX-License-Identifier: MIT */
/* The GPU's front end: a thread that takes methods from each channel's ring. */
#pragma once

#include "standin.h"

struct memory;

/* The get and put indexes are at @offset in @control. @ring is a GPU address. */
struct channel *channel_new(struct memory *control, uint64_t offset, uint64_t ring,
			    uint32_t nr_entries);
void channel_free(struct channel *channel);
/* @registers has the word that the library writes when it has added to a ring. */
void engine_add_doorbell(struct memory *registers);
/* With MIG_STANDIN_AT_ONCE, does on this thread all that has been rung for. */
void engine_answer_doorbells(void);
