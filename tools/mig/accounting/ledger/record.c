// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <uuid/uuid.h>

#include "lib/util.h"
#include "record.h"

#define TYPE_PREFIX	"mig-mdev."
#define SOURCE_PREFIX	"/hosts/"
#define LETTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The objects that a field belongs to. */
enum {
	STAMP = BIT(0),
	SLICE = BIT(1),
	LEASE = BIT(2),
	ACTIVITY = BIT(3),
	TOTAL = BIT(4),
};

struct field {
	const char *name;
	/* Where a NUMBER is absent if it is 0, a MAYBE is absent if it has all bits set. */
	enum { STRING, UUID, NUMBER, MAYBE, FLAG, VERDICT } kind;
	size_t offset, size;
	/* A field that is not required is left out when it is 0 or empty. */
	unsigned int required, optional;
};

#define MEMBER(type, member)	offsetof(type, member), sizeof(((type *)0)->member)
#define EVENT(member)		MEMBER(struct mig_event, member)

static const struct field event_fields[] = {
	{ "epoch", UUID, EVENT(epoch), STAMP, 0 },
	{ "seq", NUMBER, EVENT(seq), STAMP, 0 },
	{ "time_ns", NUMBER, EVENT(time_ns), STAMP, 0 },
	{ "gpu", STRING, EVENT(gpu), LEASE, SLICE },
	{ "profile", STRING, EVENT(profile), LEASE, SLICE },
	{ "slice", UUID, EVENT(slice), LEASE, SLICE },
	{ "tenant", STRING, EVENT(tenant), 0, LEASE | SLICE },
	{ "start", MAYBE, EVENT(start), 0, SLICE },
	{ "size", NUMBER, EVENT(size), 0, SLICE },
	{ "reason", STRING, EVENT(reason), 0, SLICE },
	{ "xid", NUMBER, EVENT(xid), 0, SLICE },
	{ "lease", NUMBER, EVENT(lease), LEASE, SLICE },
	{ "pid", NUMBER, EVENT(pid), 0, LEASE | SLICE },
	{ "uid", NUMBER, EVENT(uid), 0, LEASE | SLICE },
	{ "comm", STRING, EVENT(comm), 0, LEASE | SLICE },
	{ "start_ns", NUMBER, EVENT(start_ns), LEASE, SLICE },
	{ "duration_ns", NUMBER, EVENT(duration_ns), LEASE, SLICE },
	{ "ready_ns", NUMBER, EVENT(ready_ns), LEASE, SLICE },
	{ "ready_after_ns", MAYBE, EVENT(ready_after_ns), 0, LEASE | SLICE },
	{ "model", STRING, EVENT(model), 0, LEASE | SLICE },
	{ "cgroup", STRING, EVENT(cgroup), 0, LEASE | SLICE },
	{ "verdict", VERDICT, EVENT(verdict), 0, LEASE | SLICE },
	{ "revoked", FLAG, EVENT(revoked), 0, LEASE | SLICE },
	{ "saved_ns", NUMBER, EVENT(saved_ns), 0, LEASE | SLICE },
	{ "from_epoch", UUID, EVENT(from.epoch), 0, LEASE | SLICE },
	{ "from_lease", NUMBER, EVENT(from.lease), 0, LEASE | SLICE },
	{ "from_slice", UUID, EVENT(from.slice), 0, LEASE | SLICE },
	{ "from_ns", NUMBER, EVENT(from.time_ns), 0, LEASE | SLICE },
	{ "launches", NUMBER, EVENT(activity.launches), ACTIVITY, 0 },
	{ "copied_bytes", NUMBER, EVENT(activity.copied_bytes), ACTIVITY, 0 },
	{ "peak_memory_bytes", NUMBER, EVENT(activity.peak_memory_bytes), ACTIVITY, 0 },
	{}
};

static const struct field total_fields[] = {
	{ "gpu", STRING, MEMBER(struct mig_total, gpu), TOTAL, 0 },
	{ "profile", STRING, MEMBER(struct mig_total, profile), TOTAL, 0 },
	{ "leases", NUMBER, MEMBER(struct mig_total, leases), TOTAL, 0 },
	{ "duration_ns", NUMBER, MEMBER(struct mig_total, duration_ns), TOTAL, 0 },
	{ "ready_ns", NUMBER, MEMBER(struct mig_total, ready_ns), TOTAL, 0 },
	{ "model", STRING, MEMBER(struct mig_total, model), 0, TOTAL },
	{}
};

static const struct field snapshot_fields[] = {
	{ "since_ns", NUMBER, MEMBER(struct mig_snapshot, since_ns), 0, STAMP },
	{}
};

static unsigned int parts_of(uint32_t type)
{
	switch (type) {
	case MIG_MDEV_EVENT_TYPE_CHECKOUT:
	case MIG_MDEV_EVENT_TYPE_CHECKIN:
	case MIG_MDEV_EVENT_TYPE_VERDICT:
	case MIG_MDEV_EVENT_TYPE_REVOKED:
	case MIG_MDEV_EVENT_TYPE_SAVED:
	case MIG_MDEV_EVENT_TYPE_RESTORED:
		return STAMP | SLICE | LEASE;
	case MIG_MDEV_EVENT_TYPE_ACTIVITY:
		return STAMP | SLICE | ACTIVITY;
	default:
		return STAMP | SLICE;
	}
}

bool host_id_valid(const char *host)
{
	size_t len = strspn(host, LETTERS "0123456789._-");

	return len && len < HOST_ID_SIZE && !host[len];
}

static uint32_t by_name(const char *(*name_of)(uint32_t value), const char *name)
{
	uint32_t value = 0;

	while (strcmp(name_of(value), name) != 0 && strcmp(name_of(value), "unknown") != 0)
		value++;
	return value;
}

uint32_t event_type_by_name(const char *name)
{
	return by_name(mig_event_type_name, name);
}

uint32_t verdict_by_name(const char *name)
{
	return by_name(mig_verdict_name, name);
}

/* One record that the server refuses would hold up all behind it, so mend what it would. */
static json_t *encode_text(const char *text)
{
	char copy[MIG_MDEV_CGROUP_SIZE];
	json_t *string;

	copy_string(copy, text, sizeof(copy));
	for (char *c = copy; *c; c++)
		if (isascii(*c) && iscntrl(*c))
			*c = '?';
	string = json_string(copy);
	for (char *c = copy; *c; c++)
		if (!isascii(*c))
			*c = '?';
	return string ?: json_string(copy);
}

static json_t *encode_field(const struct field *field, const void *member, bool required)
{
	uint64_t number;

	if (field->kind == STRING || field->kind == UUID)
		return required || *(const char *)member ? encode_text(member) : NULL;
	if (field->kind == FLAG)
		return *(const bool *)member ? json_boolean(true) : NULL;

	number = field->size == sizeof(uint32_t) ? *(const uint32_t *)member :
						   *(const uint64_t *)member;
	if (field->kind == MAYBE ? number == UINT64_MAX >> (64 - 8 * field->size) :
				   !number && !required)
		return NULL;
	if (field->kind == VERDICT)
		return json_string(mig_verdict_name(number));
	return json_integer(number < RECORD_NUMBER_MAX ? (json_int_t)number : RECORD_NUMBER_MAX);
}

static json_t *encode(const struct field *field, unsigned int parts, const void *object)
{
	json_t *data = json_object();

	for (; field->name; field++) {
		json_t *value = NULL;

		if ((field->required | field->optional) & parts)
			value = encode_field(field, (const char *)object + field->offset,
					     field->required & parts);
		if (value)
			json_object_set_new_nocheck(data, field->name, value);
	}
	return data;
}

json_t *event_data(const struct mig_event *event)
{
	return encode(event_fields, parts_of(event->type), event);
}

json_t *snapshot_data(const struct mig_snapshot *snapshot)
{
	json_t *totals = json_array(), *leases = json_array();

	for (unsigned int i = 0; i < snapshot->nr_totals; i++)
		json_array_append_new(totals, encode(total_fields, TOTAL, &snapshot->totals[i]));
	for (unsigned int i = 0; i < snapshot->nr_leases; i++)
		json_array_append_new(leases, encode(event_fields, LEASE, &snapshot->leases[i]));
	return json_pack("{ss sI sI so* so so}", "epoch", snapshot->epoch,
			 "seq", (json_int_t)snapshot->seq, "time_ns", (json_int_t)snapshot->time_ns,
			 "since_ns",
			 snapshot->since_ns ? json_integer((json_int_t)snapshot->since_ns) : NULL,
			 "totals", totals, "leases", leases);
}

/* Billing systems require a subject on every event, and bill by it. */
static json_t *subject_of(const char *host, const json_t *data)
{
	const char *tenant = json_string_value(json_object_get(data, "tenant"));
	const char *slice = json_string_value(json_object_get(data, "slice"));

	return tenant || slice ? json_string(tenant ?: slice) :
				 json_sprintf(SOURCE_PREFIX "%s", host);
}

json_t *cloud_event(const char *host, const char *type, json_t *data)
{
	json_int_t time_ns = json_integer_value(json_object_get(data, "time_ns"));
	json_int_t seq = json_integer_value(json_object_get(data, "seq"));
	const char *epoch = json_string_value(json_object_get(data, "epoch"));
	time_t seconds = (time_t)(time_ns / NSEC_PER_SEC);
	char suffix[48] = "", date[32];
	struct tm tm;

	if (!strcmp(type, TYPE_SNAPSHOT) || !strcmp(type, TYPE_EPOCH_END))
		snprintf(suffix, sizeof(suffix), "/%s/%lld", type, time_ns);
	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &tm));
	return json_pack("{ss so ss+ ss+ so so ss so}", "specversion", "1.0",
			 "id", json_sprintf("%s/%lld%s", epoch ?: "", seq, suffix),
			 "source", SOURCE_PREFIX, host, "type", TYPE_PREFIX, type,
			 "subject", subject_of(host, data),
			 "time", json_sprintf("%s.%06lluZ", date, time_ns % NSEC_PER_SEC / 1000),
			 "datacontenttype", "application/json", "data", data);
}

/* These return what the value should have been, or NULL. */
static const char *decode_text(const struct field *field, const char *text, char *member)
{
	uuid_t uuid;

	if (field->kind == UUID) {
		if (!text || uuid_parse(text, uuid))
			return "a UUID";
		uuid_unparse_lower(uuid, member);
		return NULL;
	}
	if (!text)
		return "a string";
	for (const char *c = text; *c; c++)
		if (isascii(*c) && iscntrl(*c))
			return "free of control characters";
	return copy_string(member, text, field->size) ? NULL : "shorter";
}

static const char *decode_field(const struct field *field, const json_t *value, void *member)
{
	json_int_t number = json_integer_value(value);

	switch (field->kind) {
	case FLAG:
		*(bool *)member = json_is_true(value);
		return json_is_boolean(value) ? NULL : "true or false";
	case VERDICT:
		*(uint32_t *)member = verdict_by_name(json_string_value(value) ?: "");
		return json_is_string(value) ? NULL : "a string";
	case NUMBER:
	case MAYBE:
		if (!json_is_integer(value) || number < 0 || number > RECORD_NUMBER_MAX)
			return "a whole number below 2^62";
		if (field->size == sizeof(uint64_t)) {
			*(uint64_t *)member = number;
			return NULL;
		}
		*(uint32_t *)member = number;
		return number <= UINT32_MAX ? NULL : "below 2^32";
	default:
		return decode_text(field, json_string_value(value), member);
	}
}

static char *decode(const struct field *field, unsigned int parts, const json_t *data, void *object)
{
	for (; field->name; field++) {
		const json_t *value = json_object_get(data, field->name);
		const char *wanted;

		if (!(field->required & parts) &&
		    (!(field->optional & parts) || !value || json_is_null(value)))
			continue;
		if (!value)
			return xasprintf("%s is missing", field->name);
		wanted = decode_field(field, value, (char *)object + field->offset);
		if (wanted)
			return xasprintf("%s must be %s", field->name, wanted);
	}
	return NULL;
}

static char *decode_event(unsigned int parts, const json_t *data, struct mig_event *event)
{
	char *fault;

	event->ready_after_ns = MIG_UNKNOWN_NS;
	fault = decode(event_fields, parts, data, event);
	if (!fault && event->ready_ns > event->duration_ns)
		return xasprintf("ready_ns is more than duration_ns");
	if (!fault && event->ready_after_ns != MIG_UNKNOWN_NS &&
	    event->ready_after_ns > event->duration_ns - event->ready_ns)
		return xasprintf("ready_after_ns and ready_ns are more than duration_ns");
	if (!fault && parts & LEASE && !event->lease)
		return xasprintf("lease counts from 1");
	if (!fault && parts & SLICE && !event->seq)
		return xasprintf("seq counts from 1");
	return fault;
}

static char *decode_snapshot(const json_t *data, struct record *record)
{
	const json_t *totals = json_object_get(data, "totals");
	const json_t *leases = json_object_get(data, "leases");
	struct mig_snapshot *snapshot = &record->snapshot;
	char *fault;

	if (!json_is_array(totals) || !json_is_array(leases))
		return xasprintf("totals and leases must be arrays");
	fault = decode(snapshot_fields, STAMP, data, snapshot);
	snapshot->seq = record->event.seq;
	snapshot->time_ns = record->event.time_ns;
	snapshot->nr_totals = json_array_size(totals);
	snapshot->nr_leases = json_array_size(leases);
	snapshot->totals = xcalloc(snapshot->nr_totals, sizeof(*snapshot->totals));
	snapshot->leases = xcalloc(snapshot->nr_leases, sizeof(*snapshot->leases));
	for (unsigned int i = 0; i < snapshot->nr_totals && !fault; i++)
		fault = decode(total_fields, TOTAL, json_array_get(totals, i),
			       &snapshot->totals[i]);
	for (unsigned int i = 0; i < snapshot->nr_leases && !fault; i++)
		fault = decode_event(LEASE, json_array_get(leases, i), &snapshot->leases[i]);
	return fault;
}

/* The rest of an attribute that starts with @prefix, or else "". */
static const char *attribute(const json_t *cloud_event, const char *name, const char *prefix)
{
	const char *text = json_string_value(json_object_get(cloud_event, name));

	return text && !strncmp(text, prefix, strlen(prefix)) ? text + strlen(prefix) : "";
}

char *record_parse(const json_t *cloud_event, struct record *record)
{
	const char *host = attribute(cloud_event, "source", SOURCE_PREFIX);
	const char *type = attribute(cloud_event, "type", TYPE_PREFIX);
	const json_t *data = json_object_get(cloud_event, "data");
	char *fault;

	*record = (struct record){ .event.start = MIG_NOWHERE };
	if (strcmp(attribute(cloud_event, "specversion", ""), "1.0") != 0 ||
	    !*attribute(cloud_event, "id", "") || !*attribute(cloud_event, "type", ""))
		return xasprintf("not a CloudEvent with specversion 1.0, id and type");

	record->event.type = event_type_by_name(type);
	if (!strcmp(type, mig_event_type_name(record->event.type)))
		record->kind = RECORD_EVENT;
	else if (!strcmp(type, TYPE_SNAPSHOT))
		record->kind = RECORD_SNAPSHOT;
	else if (!strcmp(type, TYPE_EPOCH_END))
		record->kind = RECORD_EPOCH_END;
	else
		return NULL;

	if (!host_id_valid(host))
		return xasprintf("source must be " SOURCE_PREFIX " and a host id");
	copy_string(record->host, host, sizeof(record->host));
	fault = decode_event(record->kind == RECORD_EVENT ? parts_of(record->event.type) : STAMP,
			     data, &record->event);
	return fault || record->kind != RECORD_SNAPSHOT ? fault : decode_snapshot(data, record);
}
