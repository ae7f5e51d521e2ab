// SPDX-License-Identifier: MIT
/* migctl events and monitor */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "leases.h"
#include "lookup.h"
#include "accounting/report/output.h"

/* The widths are fixed, because the lines come one by one. */
#define COLUMNS	"%6s  %-24s  %-14s  %-36s  %-14s  "

struct reader {
	bool json;
	/* The next record, or 0 for whichever is oldest. */
	uint64_t seq;
};

static void print_as_json(const struct mig_event *event)
{
	bool active = event->type == MIG_MDEV_EVENT_TYPE_ACTIVITY;
	const struct mig_activity *activity = &event->activity;
	json_t *object, *rest;

	object = json_pack("{ss sI sI}", "type", mig_event_type_name(event->type),
			   "seq", (json_int_t)event->seq, "time_ns", (json_int_t)event->time_ns);
	rest = json_pack("{so so so so so so so}", "reason", text_or_null(event->reason),
			 "xid", number_or_null(event->xid, event->xid),
			 "start", number_or_null(event->start, event->size),
			 "size", number_or_null(event->size, event->size),
			 "launches", number_or_null(activity->launches, active),
			 "copied_bytes", number_or_null(activity->copied_bytes, active),
			 "peak_memory_bytes", number_or_null(activity->peak_memory_bytes, active));
	json_object_update_new(object, lease_json(event));
	json_object_update_new(object, rest);
	print_json(object);
}

static void print_detail(const struct mig_event *event)
{
	if (event->lease)
		printf("lease %" PRIu64, event->lease);
	if (event->type == MIG_MDEV_EVENT_TYPE_CHECKOUT)
		printf(" by %s[%u]", event->comm, event->pid);
	else if (event->type == MIG_MDEV_EVENT_TYPE_CHECKIN)
		printf(" after %.3f s, %.3f s ready", seconds_of(event->duration_ns),
		       seconds_of(event->ready_ns));
	else if (event->type == MIG_MDEV_EVENT_TYPE_VERDICT)
		printf(" %s", mig_verdict_name(event->verdict));
	else if (event->type == MIG_MDEV_EVENT_TYPE_ACTIVITY)
		printf(": %" PRIu64 " launches, %" PRIu64 " bytes copied, %" PRIu64
		       " bytes at peak", event->activity.launches, event->activity.copied_bytes,
		       event->activity.peak_memory_bytes);
	else if (event->type == MIG_MDEV_EVENT_TYPE_RESTORED && event->from.lease)
		printf(" from lease %" PRIu64 " of %s", event->from.lease, event->from.slice);
	else if (event->lease && *event->reason)
		printf(": %s", event->reason);
	else if (*event->reason)
		printf("%s%s%s", *event->slice ? "" : event->gpu, *event->slice ? "" : ": ",
		       event->reason);
	else if (event->size)
		printf("at slot %u", event->start);
	putchar('\n');
}

static void print_event(const struct mig_event *event, void *arg)
{
	char seq[24], time[TIME_TEXT];
	struct reader *reader = arg;

	if (reader->seq && event->seq > reader->seq)
		say("events %" PRIu64 " to %" PRIu64 " have been overwritten", reader->seq,
		    event->seq - 1);
	reader->seq = event->seq + 1;
	if (reader->json) {
		print_as_json(event);
		return;
	}
	snprintf(seq, sizeof(seq), "%" PRIu64, event->seq);
	printf(COLUMNS, seq, format_time(event->time_ns, time), mig_event_type_name(event->type),
	       *event->slice ? event->slice : "-", *event->profile ? event->profile : "-");
	print_detail(event);
}

static void parse_options(int argc, char **argv, struct reader *reader)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "from", required_argument, NULL, 'f' },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'j')
			reader->json = true;
		else
			reader->seq = number_option("--from", optarg, 1, UINT64_MAX);
	}
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
}

/* Returns the newest record's number. The heading comes only if the journal can be read. */
static uint64_t begin(const struct reader *reader)
{
	struct mig_snapshot snapshot;
	uint64_t seq;

	checked(mig_snapshot(kernel(), &snapshot));
	seq = snapshot.seq;
	mig_snapshot_free(&snapshot);
	if (!reader->json)
		printf(COLUMNS "DETAIL\n", "SEQ", "TIME", "EVENT", "SLICE", "PROFILE");
	return seq;
}

static int run_events(int argc, char **argv)
{
	struct reader reader = {};

	parse_options(argc, argv, &reader);
	begin(&reader);
	checked(mig_replay(kernel(), reader.seq, print_event, &reader));
	return EXIT_SUCCESS;
}

const struct subcommand events_command = {
	"events", "[--from SEQ] [--json]", "Print what the journal holds.", run_events
};

static int run_monitor(int argc, char **argv)
{
	struct reader reader = {};
	struct mig_nl *hints;
	uint64_t newest;

	parse_options(argc, argv, &reader);
	hints = connected(mig_subscribe(MIG_MDEV_MCGRP_EVENTS));
	newest = begin(&reader);
	reader.seq = reader.seq ?: newest + 1;
	for (;;) {
		struct pollfd hint = { .fd = mig_fd(hints), .events = POLLIN };

		checked(mig_replay(kernel(), reader.seq, print_event, &reader));
		if (fflush(stdout))
			break;
		poll(&hint, 1, -1);
		mig_drain(hints);
	}
	mig_close(hints);
	return EXIT_FAILURE;
}

const struct subcommand monitor_command = {
	"monitor", "[--from SEQ] [--json]", "Print events as they happen.", run_monitor
};
