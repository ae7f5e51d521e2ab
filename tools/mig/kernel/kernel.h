/* SPDX-License-Identifier: MIT */
/*
 * The module's netlink family, as structs and calls. The fields are those of
 * Documentation/netlink/specs/mig_mdev.yaml; an absent one is 0 or empty.
 *
 * Calls return -errno on failure, and mig_error() then gives the reason. Those
 * that list return a count and an array that the caller frees.
 */
#pragma once

#include <linux/mig_mdev.h>
#include <stdbool.h>
#include <stdint.h>

#define MIG_UUID_TEXT	37
#define MIG_NOWHERE	UINT32_MAX	/* a start or profile id that is absent */
#define MIG_UNKNOWN_NS	UINT64_MAX	/* a ready_after_ns that an older module did not give */

struct mig_engines {
	uint32_t decoders, encoders, jpeg, ofa;
};

struct mig_profile {
	char name[MIG_MDEV_NAME_SIZE];
	uint32_t id, size, starts, max_instances, memory_mib, sms, available;
	struct mig_engines engines;
};

struct mig_blocker {
	uint32_t start, size, profile_id;
	bool temporary;
	char reason[MIG_MDEV_TEXT_SIZE];
};

/* What guests are told. A module that is older than this has none. */
struct mig_versions {
	uint32_t compute_major, compute_minor, cuda;
	char driver[MIG_MDEV_NAME_SIZE];
};

struct mig_gpu {
	char pci[MIG_MDEV_NAME_SIZE];
	char uuid[MIG_MDEV_UUID_SIZE];
	char model[MIG_MDEV_TEXT_SIZE];
	char reason[MIG_MDEV_TEXT_SIZE];
	uint32_t state, health, slots, channels, channel_size, pinned_mib;
	int32_t numa_node;
	bool moving, plain_ids, model_in_names, remove_idle, movable;
	struct mig_versions versions;
	struct mig_engines engines;
	unsigned int nr_profiles, nr_blockers;
	struct mig_profile profiles[MIG_MDEV_MAX_PROFILES];
	struct mig_blocker blockers[MIG_MDEV_MAX_SLOTS];
};

struct mig_slice {
	char slice[MIG_UUID_TEXT];
	char gpu[MIG_MDEV_UUID_SIZE];
	char pci[MIG_MDEV_NAME_SIZE];
	char profile[MIG_MDEV_NAME_SIZE];
	char instance[MIG_MDEV_UUID_SIZE];
	char reason[MIG_MDEV_TEXT_SIZE];
	char tenant[MIG_MDEV_TEXT_SIZE];
	uint32_t state, profile_id, start, size, pinned_mib, fixed_start;
	bool movable;
	uint64_t generation, lease, since_ns;
	/* Not from the kernel: how long ago @since_ns was, or 0 if that is absent. */
	uint64_t age_ns;
};

struct mig_activity {
	uint64_t launches, copied_bytes, peak_memory_bytes;
};

struct mig_channel {
	uint64_t lease, generation;
	uint32_t index, state, pid;
	bool wants_worker;
};

/* The lease whose save a lease began from, if @lease is not 0, and the time of that save. */
struct mig_origin {
	char epoch[MIG_UUID_TEXT];
	char slice[MIG_UUID_TEXT];
	uint64_t lease, time_ns;
};

/* A journal record. An open lease is one too, with no type, seq or time. */
struct mig_event {
	char epoch[MIG_UUID_TEXT];
	char slice[MIG_UUID_TEXT];
	char gpu[MIG_MDEV_UUID_SIZE];
	char profile[MIG_MDEV_NAME_SIZE];
	char tenant[MIG_MDEV_TEXT_SIZE];
	char reason[MIG_MDEV_TEXT_SIZE];
	char comm[16];
	char model[MIG_MDEV_TEXT_SIZE];
	char cgroup[MIG_MDEV_CGROUP_SIZE];
	uint32_t type, verdict, xid, start, size, pid, uid;
	bool revoked;
	uint64_t seq, time_ns, lease, start_ns, duration_ns, ready_after_ns, ready_ns, saved_ns;
	struct mig_origin from;
	struct mig_activity activity;
};

struct mig_total {
	char gpu[MIG_MDEV_UUID_SIZE];
	char model[MIG_MDEV_TEXT_SIZE];
	char profile[MIG_MDEV_NAME_SIZE];
	uint64_t leases, duration_ns, ready_ns;
};

/* The totals count the checkins up to @seq; the leases are those open then. */
struct mig_snapshot {
	char epoch[MIG_UUID_TEXT];
	uint64_t seq, time_ns;
	/* Not from the kernel: if it is not 0, nothing in the totals began earlier. */
	uint64_t since_ns;
	unsigned int nr_totals, nr_leases;
	struct mig_total *totals;
	struct mig_event *leases;
};

struct mig_nl;

/* NULL, with errno set, if the module is not loaded. */
struct mig_nl *mig_open(void);
void mig_close(struct mig_nl *nl);
/* Why the calling thread's last call failed, and the way out where one is known. */
const char *mig_error(void);

/*
 * A socket of its own for hints that a group has news. Poll mig_fd(), call
 * mig_drain(), then dump: it is the dump that is complete, not the hints.
 */
struct mig_nl *mig_subscribe(const char *group);
int mig_fd(const struct mig_nl *nl);
void mig_drain(struct mig_nl *nl);
/* For the group "gpus". @each gets a PCI address, or NULL if any GPU may have changed. */
void mig_drain_gpus(struct mig_nl *nl, void (*each)(const char *pci));

int mig_list_gpus(struct mig_nl *nl, struct mig_gpu **gpus);
/* Whether @name is that GPU's PCI address or UUID, in any form that nvidia-smi takes. */
bool mig_names_gpu(const char *name, const char *pci, const char *uuid);
/* Whether each word of @wanted, such as "h100" or "A100-80GB", is a word of @model, in any case. */
bool model_matches(const char *wanted, const char *model);
/* ENODEV if no registered GPU has that name. */
int mig_get_gpu(struct mig_nl *nl, const char *name, struct mig_gpu *gpu);
int mig_gpu_new(struct mig_nl *nl, const struct mig_gpu *gpu);
int mig_gpu_del(struct mig_nl *nl, const char *pci);

enum { MIG_SET_STATE = 1, MIG_SET_HEALTH = 2, MIG_SET_MOVING = 4, MIG_SET_BLOCKED = 8 };
/* Sends the settings named by @what. The reason goes with state and health. */
int mig_gpu_set(struct mig_nl *nl, const struct mig_gpu *gpu, unsigned int what);
/* Apart from the other settings, because an older module refuses it. */
int mig_gpu_set_versions(struct mig_nl *nl, const char *pci, const struct mig_versions *versions);
/* Likewise. These two are defaults for the slices that are created from now on. */
int mig_gpu_set_pinned(struct mig_nl *nl, const char *pci, uint32_t mib);
int mig_gpu_set_movable(struct mig_nl *nl, const char *pci, bool movable);
/* Sets @gpu's state, which is draining or drained, and its reason, together with remove-idle. */
int mig_gpu_remove_idle(struct mig_nl *nl, const struct mig_gpu *gpu);
/* Whether the module is too old for remove-idle, plain-ids and model-in-names. */
bool mig_lacks_type_options(struct mig_nl *nl);
/* @slice may be NULL, @xid 0. */
int mig_gpu_error(struct mig_nl *nl, const char *pci, const char *slice, uint32_t xid,
		  const char *reason);

int mig_list_slices(struct mig_nl *nl, struct mig_slice **slices);
/*
 * @text is the instance of a ready slice, the reason of a failed one, or NULL or the
 * reason of a pending one.
 */
int mig_slice_set(struct mig_nl *nl, const struct mig_slice *slice, uint32_t state,
		  const char *text);

#define MIG_GPU_DEFAULT	UINT32_MAX

/* A slice to create. @tenant may be NULL, @pinned_mib MIG_GPU_DEFAULT and @start MIG_NOWHERE. */
struct mig_order {
	const char *uuid, *pci, *profile, *tenant;
	uint32_t pinned_mib, start;
	/* If not, the GPU's setting decides. */
	bool movable;
};

/*
 * EEXIST if the UUID is in use, ENOSPC if there is no room, ENOENT if there is no such GPU or
 * profile, EINVAL for a bad tenant or start. An older module leaves out the tenant, and gives
 * EOPNOTSUPP for pinned memory, a start or a movable slice.
 */
int mig_slice_create(struct mig_nl *nl, const struct mig_order *order);

int mig_list_leases(struct mig_nl *nl, struct mig_event **leases);
/* @epoch may be NULL. ENOENT if the lease has ended. */
int mig_lease_verdict(struct mig_nl *nl, const char *epoch, uint64_t lease, uint32_t verdict);
int mig_lease_revoke(struct mig_nl *nl, const char *epoch, uint64_t lease);

int mig_list_channels(struct mig_nl *nl, struct mig_channel **channels);
int mig_channel_release(struct mig_nl *nl, const struct mig_channel *channel,
			const struct mig_activity *activity);

/*
 * Calls @each for the records from @seq, or from the oldest if that is later,
 * up to the newest when the call began. @each must not use @nl.
 */
int mig_replay(struct mig_nl *nl, uint64_t seq,
	       void (*each)(const struct mig_event *event, void *arg), void *arg);
int mig_snapshot(struct mig_nl *nl, struct mig_snapshot *snapshot);
void mig_snapshot_free(struct mig_snapshot *snapshot);

/* The same two dumps, message by message, for a caller that stores them as they are. */
struct nlmsghdr;
typedef void mig_message_fn(const struct nlmsghdr *msg, void *arg);
int mig_replay_raw(struct mig_nl *nl, uint64_t seq, mig_message_fn *each, void *arg);
int mig_snapshot_raw(struct mig_nl *nl, mig_message_fn *each, void *arg);
void mig_decode_event(const struct nlmsghdr *msg, struct mig_event *event);
/* Adds one message to a struct mig_snapshot that began zeroed. */
void mig_decode_snapshot(const struct nlmsghdr *msg, void *snapshot);

/* The spec's names for its enums, or "unknown". */
const char *mig_gpu_state_name(uint32_t state);
const char *mig_gpu_health_name(uint32_t health);
const char *mig_slice_state_name(uint32_t state);
const char *mig_verdict_name(uint32_t verdict);
const char *mig_event_type_name(uint32_t type);
