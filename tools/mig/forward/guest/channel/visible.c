// SPDX-License-Identifier: MIT
/*
 * As in NVIDIA's driver, the list ends before the first entry that names no device, an index may
 * be followed by anything, and a device that is named twice makes the whole list invalid.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "visible.h"

/* A UUID's first group has this many digits, and no index has. */
#define FIRST_GROUP	8

static bool is_bare_uuid(const char *entry, size_t length)
{
	size_t digits = strspn(entry, "0123456789");

	return *entry != '-' && strspn(entry, "0123456789abcdefABCDEF-") == length &&
	       (digits < length || digits >= FIRST_GROUP);
}

/* These return an index, or minus the reason why the entry has none. */
static int find_uuid(const struct slice *slices, int nr_slices, const char *entry, size_t length)
{
	int found = -VISIBLE_UNKNOWN;

	for (int i = 0; i < nr_slices; i++) {
		if (slice_uuid_starts(&slices[i], entry, length))
			found = found == -VISIBLE_UNKNOWN ? i : -VISIBLE_AMBIGUOUS;
	}
	return found;
}

static int find_entry(const struct slice *slices, int nr_slices, const char *entry, bool *by_uuid)
{
	size_t length;
	char *end;
	long index;

	entry += strspn(entry, " \t");
	length = strcspn(entry, ", \t");
	index = strtol(entry, &end, 10);
	*by_uuid = end == entry || is_bare_uuid(entry, length);
	if (length && *by_uuid)
		return find_uuid(slices, nr_slices, entry, length);
	if (!length || index < 0)
		return -VISIBLE_HIDDEN;
	return index < nr_slices ? (int)index : -VISIBLE_UNKNOWN;
}

static bool is_nvidias_form(const struct slice *slice, const char *entry)
{
	return (!strncmp(entry, "GPU-", 4) || !strncmp(entry, "MIG-", 4)) &&
	       !strncmp(entry + 4, slice->uuid, strcspn(entry + 4, ","));
}

static const char *next_entry(const char *entry)
{
	entry = strchr(entry, ',');
	return entry ? entry + 1 : NULL;
}

static struct visible read_variable(const struct slice *slices, int nr_slices)
{
	struct visible visible = { getenv("CUDA_VISIBLE_DEVICES") };
	bool by_uuid;

	for (; !visible.text && visible.count < nr_slices; visible.count++) {
		if (visible.count < MAX_SLICES)
			visible.indexes[visible.count] = visible.count;
	}
	for (const char *entry = visible.text; entry; entry = next_entry(entry)) {
		int index = find_entry(slices, nr_slices, entry, &by_uuid);

		if (index < 0) {
			visible.end = -index;
			break;
		}
		if (visible.count < MAX_SLICES)
			visible.indexes[visible.count] = index;
		visible.count++;
		visible.own_form |= by_uuid && !is_nvidias_form(&slices[index], entry);
		for (const char *past = visible.text; past != entry; past = next_entry(past)) {
			if (find_entry(slices, nr_slices, past, &by_uuid) == index)
				return (struct visible){ visible.text, .end = VISIBLE_REPEATED };
		}
	}
	return visible;
}

/* The first release's workers have no zones, and its hosts do not tell their CUDA's version. */
struct visible visible_slices(const struct slice *slices, int nr_slices)
{
	struct visible visible = read_variable(slices, nr_slices);
	struct slice_facts facts = {};

	visible.usable = MIN(visible.count, MAX_SLICES);
	for (int i = 0; visible.usable > 1 && !facts.cuda_version && i < visible.usable; i++)
		slice_read_facts(&slices[visible.indexes[i]], &facts);
	if (!facts.cuda_version)
		visible.usable = MIN(visible.usable, 1);
	return visible;
}
