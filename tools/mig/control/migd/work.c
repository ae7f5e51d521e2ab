// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "activity.h"
#include "process.h"
#include "work.h"

/* What one slice can cost the host's log by crashing workers. */
static const struct rate log_rate = { .burst = 5, .interval_ms = 60000 };

static struct work *works;

bool work_may_log(struct work *work)
{
	return !work || bucket_take(&work->lines, &log_rate);
}

bool work_is_quiet(const struct work *work)
{
	return work && bucket_next(&work->lines, &log_rate) > monotonic_ms();
}

struct work *work_of_slice(const char *slice)
{
	struct work *work = works;

	while (work && strcmp(work->slice, slice) != 0)
		work = work->next;
	return work;
}

static bool is_listed(const char *slice, const struct mig_slice *slices, int count)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(slices[i].slice, slice))
			return true;
	return false;
}

static void match_slices(const struct mig_slice *slices, int count)
{
	bool prune = !works;

	for (struct work **link = &works, *work; (work = *link);) {
		if (is_listed(work->slice, slices, count)) {
			link = &work->next;
			continue;
		}
		*link = work->next;
		free(work);
		prune = true;
	}
	for (int i = 0; i < count; i++) {
		struct work *work;

		if (work_of_slice(slices[i].slice))
			continue;
		work = xcalloc(1, sizeof(*work));
		copy_string(work->slice, slices[i].slice, sizeof(work->slice));
		work_tally_load(work->slice, &work->tally);
		work->next = works;
		works = work;
	}
	if (prune)
		tallies_prune();
}

static bool add(struct work_tally *tally, const struct mig_channel *channel,
		const struct worker_activity *entry)
{
	if (channel->lease != tally->lease || channel->generation <= tally->added[channel->index])
		return false;
	tally->added[channel->index] = channel->generation;
	tally_add(&tally->launches, entry->launches);
	tally_add(&tally->copied_bytes, entry->copied_bytes);
	return true;
}

void work_add(struct work *work, const struct mig_channel *channel,
	      const struct worker_activity *entry)
{
	if (!work || !add(&work->tally, channel, entry))
		return;
	work->tally.crashes += !!entry->running;
	work_tally_store(work->slice, &work->tally);
}

static void follow(struct work *work, uint64_t lease, const struct mig_channel *channels, int count)
{
	/* If the slice has moved, the last lease's workers may not have been released yet. */
	for (const struct mig_channel *channel = channels; channel < channels + count; channel++) {
		struct worker_activity entry;

		if (channel->lease != work->tally.lease)
			continue;
		entry = activity_read(channel->lease, channel->index);
		add(&work->tally, channel, &entry);
	}
	work->tally.lease = lease;
	work->tally.exhausted = false;
	work_tally_store(work->slice, &work->tally);
}

static struct work *of_open_slice(struct mig_nl *nl, const struct mig_slice *slice)
{
	struct work *work = work_of_slice(slice->slice);
	uint64_t birth = slice_birth(slice->slice);
	struct mig_gpu gpu;

	if (work->tally.birth != birth) {
		memset(&work->starts, 0, sizeof(work->starts));
		memset(&work->lines, 0, sizeof(work->lines));
		work->nr_channels = 0;
		work->tally = (struct work_tally){ .birth = birth };
	}
	work->leased = *slice;
	if (!work->nr_channels && !mig_get_gpu(nl, slice->pci, &gpu))
		work->nr_channels = gpu.channels;
	return work;
}

struct work *work_of_lease(struct mig_nl *nl, uint64_t lease, const struct mig_channel *channels,
			   int count)
{
	struct mig_slice *slices;
	int nr_slices = checked(mig_list_slices(nl, &slices));
	struct work *work = NULL;

	match_slices(slices, nr_slices);
	for (int i = 0; i < nr_slices; i++)
		if (slices[i].lease == lease)
			work = of_open_slice(nl, &slices[i]);
	free(slices);
	if (work && work->tally.lease != lease)
		follow(work, lease, channels, count);
	/* It may have ended while no migd ran. */
	for (work = works; work && work->tally.lease != lease; work = work->next)
		;
	return work;
}

void work_note_channels(struct work *work, uint64_t lease, uint32_t taken)
{
	bool exhausted = work && taken && taken == work->nr_channels;

	if (!work || work->tally.lease != lease || work->tally.exhausted == exhausted)
		return;
	work->tally.exhausted = exhausted;
	work->tally.exhaustions += exhausted;
	work_tally_store(work->slice, &work->tally);
}
