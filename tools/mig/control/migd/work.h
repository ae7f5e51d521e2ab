/* SPDX-License-Identifier: MIT */
/* The limits and counts of a slice's workers. They are the slice's, so they outlast a lease. */
#pragma once

#include "bucket.h"
#include "control/host/tally.h"

struct work {
	struct work *next;
	char slice[MIG_UUID_TEXT];
	struct bucket starts, lines;
	uint32_t nr_channels;
	/* As it was when its latest lease was looked up. */
	struct mig_slice leased;
	struct work_tally tally;
};

/*
 * Finds the slice that @lease is of, and makes its tally follow that lease. @channels is the
 * latest dump. Returns NULL if the lease has ended and no tally follows it.
 */
struct work *work_of_lease(struct mig_nl *nl, uint64_t lease, const struct mig_channel *channels,
			   int count);
/* NULL if it has been removed. Use the result only until the next work_of_lease(). */
struct work *work_of_slice(const char *slice);

/* Counts one worker that has written to the log. Returns whether that was within the limit. */
bool work_may_log(struct work *work);
/* Whether a new worker's messages must be dropped. In both, @work may be NULL. */
bool work_is_quiet(const struct work *work);

/* Adds what @channel's worker did, unless that has been done. @work may be NULL. */
void work_add(struct work *work, const struct mig_channel *channel,
	      const struct worker_activity *entry);
/* Notes how many channels of @lease are not free. @work may be NULL. */
void work_note_channels(struct work *work, uint64_t lease, uint32_t taken);
