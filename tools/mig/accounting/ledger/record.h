/* SPDX-License-Identifier: MIT */
/* Records as the CloudEvents of Documentation/license-protocol.rst. */
#pragma once

#include <jansson.h>

#include "kernel/kernel.h"

#define BATCH_MEDIA_TYPE	"application/cloudevents-batch+json"
#define EVENTS_PATH		"/v1/events"

/* The types that the meter adds to the kernel's. */
#define TYPE_SNAPSHOT		"snapshot"
#define TYPE_EPOCH_END		"epoch-end"

#define HOST_ID_SIZE		256
/* No time or count is larger, so that two can be added. As a time it is in 2116. */
#define RECORD_NUMBER_MAX	(INT64_MAX / 2)

enum record_kind { RECORD_OTHER, RECORD_EVENT, RECORD_SNAPSHOT, RECORD_EPOCH_END };

struct record {
	enum record_kind kind;
	char host[HOST_ID_SIZE];
	/* Every kind that is known has its epoch here. */
	struct mig_event event;
	/* For the caller to free. */
	struct mig_snapshot snapshot;
};

bool host_id_valid(const char *host);
/* For a name that they do not know, these return a value whose name is "unknown". */
uint32_t event_type_by_name(const char *name);
uint32_t verdict_by_name(const char *name);

json_t *event_data(const struct mig_event *event);
json_t *snapshot_data(const struct mig_snapshot *snapshot);
/* Wraps @data, which has epoch, seq and time_ns, and takes its reference. */
json_t *cloud_event(const char *host, const char *type, json_t *data);

/* Returns NULL, or what is wrong for the caller to free. */
char *record_parse(const json_t *cloud_event, struct record *record);
