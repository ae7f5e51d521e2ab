// SPDX-License-Identifier: MIT
/*
 * A lease is revoked only on a denial that arrives after its grace period, so a
 * server that cannot be reached never ends one, and a seat that came free saves it.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "accounting/ledger/record.h"
#include "journal.h"
#include "settings.h"
#include "trouble.h"
#include "verdict.h"

struct denial {
	uint64_t lease, grace_end_ms;
	bool asked_again;
};

/* The open leases of one epoch that the last reply denied. */
static char denials_epoch[MIG_UUID_TEXT];
static struct denial *denials;
static size_t nr_denials;

static const json_t *find_verdict(const json_t *verdicts, const char *epoch, uint64_t lease)
{
	const json_t *verdict;
	size_t index;

	json_array_foreach(verdicts, index, verdict)
		if ((uint64_t)json_integer_value(json_object_get(verdict, "lease")) == lease &&
		    !strcmp(json_string_value(json_object_get(verdict, "epoch")) ?: "", epoch))
			return verdict;
	return NULL;
}

static const struct denial *find_denial(const char *epoch, uint64_t lease)
{
	for (size_t i = 0; i < nr_denials && !strcmp(epoch, denials_epoch); i++)
		if (denials[i].lease == lease)
			return &denials[i];
	return NULL;
}

static void check(int ret, const struct mig_event *lease)
{
	/* The lease, or the whole epoch, may have ended meanwhile. */
	if (ret && ret != -ENOENT && ret != -ESTALE)
		say("lease %" PRIu64 ": %s", lease->lease, mig_error());
}

static struct denial deny(const char *epoch, const struct mig_event *lease, const json_t *verdict)
{
	const struct denial *known = find_denial(epoch, lease->lease);
	struct denial denial = { .lease = lease->lease, .grace_end_ms = NEVER };
	uint64_t now = monotonic_ms();
	struct trouble report = {};

	if (known) {
		denial = *known;
	} else {
		trouble_report(&report, "lease %" PRIu64 " of slice %s is denied: %.200s",
			       lease->lease, lease->slice,
			       json_string_value(json_object_get(verdict, "reason")) ?:
			       "no reason");
		if (settings.revoke_ms != NEVER)
			denial.grace_end_ms = now + settings.revoke_ms;
	}
	if (now >= denial.grace_end_ms) {
		say("revoking lease %" PRIu64 " of slice %s: it is denied and its grace is over",
		    lease->lease, lease->slice);
		check(mig_lease_revoke(journal_kernel(), epoch, lease->lease), lease);
		denial.asked_again = true;
	}
	return denial;
}

void verdicts_take(const json_t *verdicts)
{
	const struct mig_snapshot *now = journal_snapshot();
	struct denial *denied = xcalloc(now->nr_leases, sizeof(*denied));
	size_t count = 0;

	for (unsigned int i = 0; i < now->nr_leases; i++) {
		const struct mig_event *lease = &now->leases[i];
		const json_t *verdict = find_verdict(verdicts, now->epoch, lease->lease);
		const char *name = json_string_value(json_object_get(verdict, "verdict")) ?: "";
		const struct denial *known = find_denial(now->epoch, lease->lease);
		uint32_t value = verdict_by_name(name);

		if (lease->revoked)
			continue;
		if (value != MIG_MDEV_VERDICT_GRANTED && value != MIG_MDEV_VERDICT_DENIED) {
			if (known)
				denied[count++] = *known;
			continue;
		}
		if (value != lease->verdict)
			check(mig_lease_verdict(journal_kernel(), now->epoch, lease->lease, value),
			      lease);
		if (value == MIG_MDEV_VERDICT_DENIED)
			denied[count++] = deny(now->epoch, lease, verdict);
	}
	free(denials);
	denials = denied;
	nr_denials = count;
	memcpy(denials_epoch, now->epoch, sizeof(denials_epoch));
}

uint64_t verdicts_deadline(void)
{
	uint64_t deadline = NEVER;

	for (size_t i = 0; i < nr_denials; i++)
		if (!denials[i].asked_again && denials[i].grace_end_ms < deadline)
			deadline = denials[i].grace_end_ms;
	return deadline;
}

void verdicts_asked(uint64_t now_ms)
{
	for (size_t i = 0; i < nr_denials; i++)
		denials[i].asked_again |= denials[i].grace_end_ms <= now_ms;
}
