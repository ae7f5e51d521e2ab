// SPDX-License-Identifier: MIT
/* Turns the family's dumps into structs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "netlink.h"
#include "lib/util.h"

static const struct field engines_fields[] = {
	FIELD(NUMBER, MIG_MDEV_A_ENGINES_DECODERS, struct mig_engines, decoders),
	FIELD(NUMBER, MIG_MDEV_A_ENGINES_ENCODERS, struct mig_engines, encoders),
	FIELD(NUMBER, MIG_MDEV_A_ENGINES_JPEG, struct mig_engines, jpeg),
	FIELD(NUMBER, MIG_MDEV_A_ENGINES_OFA, struct mig_engines, ofa),
	{}
};

static void decode_profile_engines(const struct nlattr *attr, void *profile)
{
	decode_nest(attr, engines_fields, &((struct mig_profile *)profile)->engines);
}

static const struct field profile_fields[] = {
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_ID, struct mig_profile, id),
	FIELD(STRING, MIG_MDEV_A_PROFILE_NAME, struct mig_profile, name),
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_SIZE, struct mig_profile, size),
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_STARTS, struct mig_profile, starts),
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_MAX_INSTANCES, struct mig_profile, max_instances),
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_MEMORY_MIB, struct mig_profile, memory_mib),
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_SMS, struct mig_profile, sms),
	FIELD(NUMBER, MIG_MDEV_A_PROFILE_AVAILABLE, struct mig_profile, available),
	NEST(MIG_MDEV_A_PROFILE_ENGINES, decode_profile_engines),
	{}
};

static const struct field blocker_fields[] = {
	FIELD(NUMBER, MIG_MDEV_A_BLOCKER_START, struct mig_blocker, start),
	FIELD(NUMBER, MIG_MDEV_A_BLOCKER_SIZE, struct mig_blocker, size),
	FIELD(NUMBER, MIG_MDEV_A_BLOCKER_PROFILE_ID, struct mig_blocker, profile_id),
	FIELD(STRING, MIG_MDEV_A_BLOCKER_REASON, struct mig_blocker, reason),
	FIELD(FLAG, MIG_MDEV_A_BLOCKER_TEMPORARY, struct mig_blocker, temporary),
	{}
};

static void decode_gpu_engines(const struct nlattr *attr, void *gpu)
{
	decode_nest(attr, engines_fields, &((struct mig_gpu *)gpu)->engines);
}

static void decode_profile(const struct nlattr *attr, void *object)
{
	struct mig_gpu *gpu = object;

	if (gpu->nr_profiles < ARRAY_SIZE(gpu->profiles))
		decode_nest(attr, profile_fields, &gpu->profiles[gpu->nr_profiles++]);
}

static void decode_blocker(const struct nlattr *attr, void *object)
{
	struct mig_gpu *gpu = object;

	if (gpu->nr_blockers == ARRAY_SIZE(gpu->blockers))
		return;
	gpu->blockers[gpu->nr_blockers].profile_id = MIG_NOWHERE;
	decode_nest(attr, blocker_fields, &gpu->blockers[gpu->nr_blockers++]);
}

static void decode_blocked(const struct nlattr *attr, void *gpu)
{
	static const struct field fields[] = {
		NEST(MIG_MDEV_A_BLOCKERS_BLOCKER, decode_blocker),
		{}
	};

	decode_nest(attr, fields, gpu);
}

static const struct field gpu_fields[] = {
	FIELD(STRING, MIG_MDEV_A_GPU_PCI, struct mig_gpu, pci),
	FIELD(STRING, MIG_MDEV_A_GPU_UUID, struct mig_gpu, uuid),
	FIELD(STRING, MIG_MDEV_A_GPU_MODEL, struct mig_gpu, model),
	FIELD(STRING, MIG_MDEV_A_GPU_REASON, struct mig_gpu, reason),
	FIELD(NUMBER, MIG_MDEV_A_GPU_STATE, struct mig_gpu, state),
	FIELD(NUMBER, MIG_MDEV_A_GPU_HEALTH, struct mig_gpu, health),
	FIELD(NUMBER, MIG_MDEV_A_GPU_SLOTS, struct mig_gpu, slots),
	FIELD(NUMBER, MIG_MDEV_A_GPU_CHANNELS, struct mig_gpu, channels),
	FIELD(NUMBER, MIG_MDEV_A_GPU_CHANNEL_SIZE, struct mig_gpu, channel_size),
	FIELD(NUMBER, MIG_MDEV_A_GPU_PINNED_MIB, struct mig_gpu, pinned_mib),
	FIELD(NUMBER, MIG_MDEV_A_GPU_NUMA_NODE, struct mig_gpu, numa_node),
	FIELD(NUMBER, MIG_MDEV_A_GPU_MOVING, struct mig_gpu, moving),
	FIELD(NUMBER, MIG_MDEV_A_GPU_MOVABLE, struct mig_gpu, movable),
	FIELD(NUMBER, MIG_MDEV_A_GPU_COMPUTE_MAJOR, struct mig_gpu, versions.compute_major),
	FIELD(NUMBER, MIG_MDEV_A_GPU_COMPUTE_MINOR, struct mig_gpu, versions.compute_minor),
	FIELD(NUMBER, MIG_MDEV_A_GPU_CUDA_VERSION, struct mig_gpu, versions.cuda),
	FIELD(STRING, MIG_MDEV_A_GPU_DRIVER_VERSION, struct mig_gpu, versions.driver),
	FIELD(FLAG, MIG_MDEV_A_GPU_PLAIN_IDS, struct mig_gpu, plain_ids),
	FIELD(FLAG, MIG_MDEV_A_GPU_MODEL_IN_NAMES, struct mig_gpu, model_in_names),
	FIELD(FLAG, MIG_MDEV_A_GPU_REMOVE_IDLE, struct mig_gpu, remove_idle),
	NEST(MIG_MDEV_A_GPU_ENGINES, decode_gpu_engines),
	NEST(MIG_MDEV_A_GPU_PROFILE, decode_profile),
	NEST(MIG_MDEV_A_GPU_BLOCKED, decode_blocked),
	{}
};

static const struct field slice_fields[] = {
	FIELD(STRING, MIG_MDEV_A_SLICE_SLICE, struct mig_slice, slice),
	FIELD(STRING, MIG_MDEV_A_SLICE_GPU, struct mig_slice, gpu),
	FIELD(STRING, MIG_MDEV_A_SLICE_PCI, struct mig_slice, pci),
	FIELD(STRING, MIG_MDEV_A_SLICE_PROFILE, struct mig_slice, profile),
	FIELD(STRING, MIG_MDEV_A_SLICE_INSTANCE, struct mig_slice, instance),
	FIELD(STRING, MIG_MDEV_A_SLICE_REASON, struct mig_slice, reason),
	FIELD(STRING, MIG_MDEV_A_SLICE_TENANT, struct mig_slice, tenant),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_STATE, struct mig_slice, state),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_PROFILE_ID, struct mig_slice, profile_id),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_START, struct mig_slice, start),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_SIZE, struct mig_slice, size),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_PINNED_MIB, struct mig_slice, pinned_mib),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_FIXED_START, struct mig_slice, fixed_start),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_MOVABLE, struct mig_slice, movable),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_GENERATION, struct mig_slice, generation),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_LEASE, struct mig_slice, lease),
	FIELD(NUMBER, MIG_MDEV_A_SLICE_SINCE_NS, struct mig_slice, since_ns),
	{}
};

static const struct field channel_fields[] = {
	FIELD(NUMBER, MIG_MDEV_A_CHANNEL_LEASE, struct mig_channel, lease),
	FIELD(NUMBER, MIG_MDEV_A_CHANNEL_GENERATION, struct mig_channel, generation),
	FIELD(NUMBER, MIG_MDEV_A_CHANNEL_INDEX, struct mig_channel, index),
	FIELD(NUMBER, MIG_MDEV_A_CHANNEL_STATE, struct mig_channel, state),
	FIELD(NUMBER, MIG_MDEV_A_CHANNEL_PID, struct mig_channel, pid),
	FIELD(FLAG, MIG_MDEV_A_CHANNEL_WANTS_WORKER, struct mig_channel, wants_worker),
	{}
};

static const struct field event_fields[] = {
	FIELD(STRING, MIG_MDEV_A_EVENT_EPOCH, struct mig_event, epoch),
	FIELD(STRING, MIG_MDEV_A_EVENT_SLICE, struct mig_event, slice),
	FIELD(STRING, MIG_MDEV_A_EVENT_GPU, struct mig_event, gpu),
	FIELD(STRING, MIG_MDEV_A_EVENT_PROFILE, struct mig_event, profile),
	FIELD(STRING, MIG_MDEV_A_EVENT_TENANT, struct mig_event, tenant),
	FIELD(STRING, MIG_MDEV_A_EVENT_REASON, struct mig_event, reason),
	FIELD(STRING, MIG_MDEV_A_EVENT_COMM, struct mig_event, comm),
	FIELD(STRING, MIG_MDEV_A_EVENT_MODEL, struct mig_event, model),
	FIELD(STRING, MIG_MDEV_A_EVENT_CGROUP, struct mig_event, cgroup),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_TYPE, struct mig_event, type),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_VERDICT, struct mig_event, verdict),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_XID, struct mig_event, xid),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_START, struct mig_event, start),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_SIZE, struct mig_event, size),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_PID, struct mig_event, pid),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_UID, struct mig_event, uid),
	FIELD(FLAG, MIG_MDEV_A_EVENT_REVOKED, struct mig_event, revoked),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_SEQ, struct mig_event, seq),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_TIME_NS, struct mig_event, time_ns),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_LEASE, struct mig_event, lease),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_START_NS, struct mig_event, start_ns),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_DURATION_NS, struct mig_event, duration_ns),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_READY_NS, struct mig_event, ready_ns),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_READY_AFTER_NS, struct mig_event, ready_after_ns),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_SAVED_NS, struct mig_event, saved_ns),
	FIELD(STRING, MIG_MDEV_A_EVENT_FROM_EPOCH, struct mig_event, from.epoch),
	FIELD(STRING, MIG_MDEV_A_EVENT_FROM_SLICE, struct mig_event, from.slice),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_FROM_LEASE, struct mig_event, from.lease),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_FROM_NS, struct mig_event, from.time_ns),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_LAUNCHES, struct mig_event, activity.launches),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_COPIED_BYTES, struct mig_event, activity.copied_bytes),
	FIELD(NUMBER, MIG_MDEV_A_EVENT_PEAK_MEMORY_BYTES, struct mig_event,
	      activity.peak_memory_bytes),
	{}
};

static const struct field total_fields[] = {
	FIELD(STRING, MIG_MDEV_A_TOTAL_GPU, struct mig_total, gpu),
	FIELD(STRING, MIG_MDEV_A_TOTAL_MODEL, struct mig_total, model),
	FIELD(STRING, MIG_MDEV_A_TOTAL_PROFILE, struct mig_total, profile),
	FIELD(NUMBER, MIG_MDEV_A_TOTAL_LEASES, struct mig_total, leases),
	FIELD(NUMBER, MIG_MDEV_A_TOTAL_DURATION_NS, struct mig_total, duration_ns),
	FIELD(NUMBER, MIG_MDEV_A_TOTAL_READY_NS, struct mig_total, ready_ns),
	{}
};

static const struct mig_event blank_event = {
	.start = MIG_NOWHERE,
	.ready_after_ns = MIG_UNKNOWN_NS,
};

struct list {
	const struct field *fields;
	const void *blank;
	size_t size;
	unsigned int count;
	void *items;
};

/* Makes room for item number @count; the array doubles when it is full. */
static void *grow(void *items, unsigned int count, size_t size)
{
	return count & (count - 1) ? items : xreallocarray(items, count ? 2UL * count : 1, size);
}

static void append(const struct nlmsghdr *msg, void *arg)
{
	struct list *list = arg;
	char *item;

	list->items = grow(list->items, list->count, list->size);
	item = (char *)list->items + list->size * list->count++;
	memcpy(item, list->blank, list->size);
	decode_message(msg, list->fields, item);
}

static int dump(struct mig_nl *nl, uint8_t cmd, const struct field *fields, const void *blank,
		size_t size, void *items)
{
	struct list list = { .fields = fields, .blank = blank, .size = size };
	int ret;

	nl_request(nl, cmd, NLM_F_DUMP);
	ret = nl_exchange(nl, append, &list);
	if (ret) {
		free(list.items);
		list.items = NULL;
	}
	memcpy(items, &list.items, sizeof(list.items));
	return ret ?: (int)list.count;
}

int mig_list_gpus(struct mig_nl *nl, struct mig_gpu **gpus)
{
	static const struct mig_gpu blank;

	return dump(nl, MIG_MDEV_CMD_GPU_GET, gpu_fields, &blank, sizeof(blank), gpus);
}

int mig_get_gpu(struct mig_nl *nl, const char *name, struct mig_gpu *gpu)
{
	struct mig_gpu *gpus;
	int i = 0, count = mig_list_gpus(nl, &gpus);

	if (count < 0)
		return count;
	while (i < count && !mig_names_gpu(name, gpus[i].pci, gpus[i].uuid))
		i++;
	if (i < count)
		*gpu = gpus[i];
	free(gpus);
	return i < count ? 0 : nl_fail(ENODEV, "no such GPU is registered; migctl gpus lists them");
}

int mig_list_slices(struct mig_nl *nl, struct mig_slice **slices)
{
	static const struct mig_slice blank = { .start = MIG_NOWHERE, .fixed_start = MIG_NOWHERE };
	int count = dump(nl, MIG_MDEV_CMD_SLICE_GET, slice_fields, &blank, sizeof(blank), slices);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	for (int i = 0; i < count; i++) {
		struct mig_slice *slice = &(*slices)[i];

		if (slice->since_ns)
			slice->age_ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec - slice->since_ns;
	}
	return count;
}

int mig_list_leases(struct mig_nl *nl, struct mig_event **leases)
{
	return dump(nl, MIG_MDEV_CMD_LEASE_GET, event_fields, &blank_event, sizeof(blank_event),
		    leases);
}

int mig_list_channels(struct mig_nl *nl, struct mig_channel **channels)
{
	static const struct mig_channel blank;

	return dump(nl, MIG_MDEV_CMD_CHANNEL_GET, channel_fields, &blank, sizeof(blank), channels);
}

void mig_decode_event(const struct nlmsghdr *msg, struct mig_event *event)
{
	*event = blank_event;
	decode_message(msg, event_fields, event);
}

int mig_replay_raw(struct mig_nl *nl, uint64_t seq, mig_message_fn *each, void *arg)
{
	mnl_attr_put_u64(nl_request(nl, MIG_MDEV_CMD_EVENT_GET, NLM_F_DUMP), MIG_MDEV_A_EVENT_SEQ,
			 seq);
	return nl_exchange(nl, each, arg);
}

struct replay {
	void (*each)(const struct mig_event *event, void *arg);
	void *arg;
};

static void replay_one(const struct nlmsghdr *msg, void *arg)
{
	struct replay *replay = arg;
	struct mig_event event;

	mig_decode_event(msg, &event);
	replay->each(&event, replay->arg);
}

int mig_replay(struct mig_nl *nl, uint64_t seq,
	       void (*each)(const struct mig_event *event, void *arg), void *arg)
{
	struct replay replay = { each, arg };

	return mig_replay_raw(nl, seq, replay_one, &replay);
}

static void decode_total(const struct nlattr *attr, void *object)
{
	struct mig_snapshot *snapshot = object;

	snapshot->totals = grow(snapshot->totals, snapshot->nr_totals, sizeof(struct mig_total));
	snapshot->totals[snapshot->nr_totals] = (struct mig_total){};
	decode_nest(attr, total_fields, &snapshot->totals[snapshot->nr_totals++]);
}

static void decode_lease(const struct nlattr *attr, void *object)
{
	struct mig_snapshot *snapshot = object;

	snapshot->leases = grow(snapshot->leases, snapshot->nr_leases, sizeof(struct mig_event));
	snapshot->leases[snapshot->nr_leases] = blank_event;
	decode_nest(attr, event_fields, &snapshot->leases[snapshot->nr_leases++]);
}

static const struct field snapshot_fields[] = {
	FIELD(STRING, MIG_MDEV_A_SNAPSHOT_EPOCH, struct mig_snapshot, epoch),
	FIELD(NUMBER, MIG_MDEV_A_SNAPSHOT_SEQ, struct mig_snapshot, seq),
	FIELD(NUMBER, MIG_MDEV_A_SNAPSHOT_TIME_NS, struct mig_snapshot, time_ns),
	NEST(MIG_MDEV_A_SNAPSHOT_TOTAL, decode_total),
	NEST(MIG_MDEV_A_SNAPSHOT_LEASE, decode_lease),
	{}
};

void mig_decode_snapshot(const struct nlmsghdr *msg, void *snapshot)
{
	decode_message(msg, snapshot_fields, snapshot);
}

int mig_snapshot_raw(struct mig_nl *nl, mig_message_fn *each, void *arg)
{
	nl_request(nl, MIG_MDEV_CMD_SNAPSHOT_GET, NLM_F_DUMP);
	return nl_exchange(nl, each, arg);
}

int mig_snapshot(struct mig_nl *nl, struct mig_snapshot *snapshot)
{
	int ret;

	*snapshot = (struct mig_snapshot){};
	ret = mig_snapshot_raw(nl, mig_decode_snapshot, snapshot);
	if (ret)
		mig_snapshot_free(snapshot);
	return ret;
}

void mig_snapshot_free(struct mig_snapshot *snapshot)
{
	free(snapshot->totals);
	free(snapshot->leases);
	*snapshot = (struct mig_snapshot){};
}
