/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/mig_mdev.yaml */
/* YNL-GEN kernel source */

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/linux/mig_mdev.h>

/* Common nested types */
static const struct nla_policy
mig_mdev_blocker_nl_policy[MIG_MDEV_A_BLOCKER_TEMPORARY + 1] = {
	[MIG_MDEV_A_BLOCKER_START] = { .type = NLA_U32, },
	[MIG_MDEV_A_BLOCKER_SIZE] = { .type = NLA_U32, },
	[MIG_MDEV_A_BLOCKER_PROFILE_ID] = { .type = NLA_U32, },
	[MIG_MDEV_A_BLOCKER_REASON] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_BLOCKER_TEMPORARY] = { .type = NLA_FLAG, },
};

static const struct nla_policy
mig_mdev_blockers_nl_policy[MIG_MDEV_A_BLOCKERS_BLOCKER + 1] = {
	[MIG_MDEV_A_BLOCKERS_BLOCKER] = NLA_POLICY_NESTED(mig_mdev_blocker_nl_policy),
};

static const struct nla_policy
mig_mdev_engines_nl_policy[MIG_MDEV_A_ENGINES_OFA + 1] = {
	[MIG_MDEV_A_ENGINES_DECODERS] = { .type = NLA_U32, },
	[MIG_MDEV_A_ENGINES_ENCODERS] = { .type = NLA_U32, },
	[MIG_MDEV_A_ENGINES_JPEG] = { .type = NLA_U32, },
	[MIG_MDEV_A_ENGINES_OFA] = { .type = NLA_U32, },
};

static const struct nla_policy
mig_mdev_profile_nl_policy[MIG_MDEV_A_PROFILE_AVAILABLE + 1] = {
	[MIG_MDEV_A_PROFILE_ID] = { .type = NLA_U32, },
	[MIG_MDEV_A_PROFILE_NAME] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_PROFILE_SIZE] = { .type = NLA_U32, },
	[MIG_MDEV_A_PROFILE_STARTS] = { .type = NLA_U32, },
	[MIG_MDEV_A_PROFILE_MAX_INSTANCES] = { .type = NLA_U32, },
	[MIG_MDEV_A_PROFILE_MEMORY_MIB] = { .type = NLA_U32, },
	[MIG_MDEV_A_PROFILE_SMS] = { .type = NLA_U32, },
	[MIG_MDEV_A_PROFILE_ENGINES] = NLA_POLICY_NESTED(mig_mdev_engines_nl_policy),
	[MIG_MDEV_A_PROFILE_AVAILABLE] = { .type = NLA_U32, },
};

/* MIG_MDEV_CMD_GPU_NEW - do */
static const struct nla_policy
mig_mdev_gpu_new_nl_policy[MIG_MDEV_A_GPU_MOVABLE + 1] = {
	[MIG_MDEV_A_GPU_PCI] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_STATE] = NLA_POLICY_MAX(NLA_U32, 3),
	[MIG_MDEV_A_GPU_HEALTH] = NLA_POLICY_MAX(NLA_U32, 4),
	[MIG_MDEV_A_GPU_REASON] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_MOVING] = { .type = NLA_U8, },
	[MIG_MDEV_A_GPU_BLOCKED] = NLA_POLICY_NESTED(mig_mdev_blockers_nl_policy),
	[MIG_MDEV_A_GPU_UUID] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_MODEL] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_SLOTS] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_ENGINES] = NLA_POLICY_NESTED(mig_mdev_engines_nl_policy),
	[MIG_MDEV_A_GPU_CHANNELS] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_CHANNEL_SIZE] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_PROFILE] = NLA_POLICY_NESTED(mig_mdev_profile_nl_policy),
	[MIG_MDEV_A_GPU_COMPUTE_MAJOR] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_COMPUTE_MINOR] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_CUDA_VERSION] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_DRIVER_VERSION] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_PINNED_MIB] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_PLAIN_IDS] = { .type = NLA_FLAG, },
	[MIG_MDEV_A_GPU_MODEL_IN_NAMES] = { .type = NLA_FLAG, },
	[MIG_MDEV_A_GPU_MOVABLE] = { .type = NLA_U8, },
};

/* MIG_MDEV_CMD_GPU_DEL - do */
static const struct nla_policy
mig_mdev_gpu_del_nl_policy[MIG_MDEV_A_GPU_PCI + 1] = {
	[MIG_MDEV_A_GPU_PCI] = { .type = NLA_NUL_STRING, },
};

/* MIG_MDEV_CMD_GPU_SET - do */
static const struct nla_policy
mig_mdev_gpu_set_nl_policy[MIG_MDEV_A_GPU_MOVABLE + 1] = {
	[MIG_MDEV_A_GPU_PCI] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_STATE] = NLA_POLICY_MAX(NLA_U32, 3),
	[MIG_MDEV_A_GPU_HEALTH] = NLA_POLICY_MAX(NLA_U32, 4),
	[MIG_MDEV_A_GPU_REASON] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_MOVING] = { .type = NLA_U8, },
	[MIG_MDEV_A_GPU_BLOCKED] = NLA_POLICY_NESTED(mig_mdev_blockers_nl_policy),
	[MIG_MDEV_A_GPU_COMPUTE_MAJOR] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_COMPUTE_MINOR] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_CUDA_VERSION] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_DRIVER_VERSION] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_GPU_PINNED_MIB] = { .type = NLA_U32, },
	[MIG_MDEV_A_GPU_REMOVE_IDLE] = { .type = NLA_FLAG, },
	[MIG_MDEV_A_GPU_MOVABLE] = { .type = NLA_U8, },
};

/* MIG_MDEV_CMD_GPU_ERROR - do */
static const struct nla_policy
mig_mdev_gpu_error_nl_policy[MIG_MDEV_A_EVENT_XID + 1] = {
	[MIG_MDEV_A_EVENT_PCI] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_EVENT_SLICE] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_EVENT_REASON] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_EVENT_XID] = { .type = NLA_U32, },
};

/* MIG_MDEV_CMD_SLICE_SET - do */
static const struct nla_policy
mig_mdev_slice_set_nl_policy[MIG_MDEV_A_SLICE_INSTANCE + 1] = {
	[MIG_MDEV_A_SLICE_SLICE] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_SLICE_GENERATION] = { .type = NLA_U64, },
	[MIG_MDEV_A_SLICE_STATE] = NLA_POLICY_MAX(NLA_U32, 2),
	[MIG_MDEV_A_SLICE_REASON] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_SLICE_INSTANCE] = { .type = NLA_NUL_STRING, },
};

/* MIG_MDEV_CMD_LEASE_SET - do */
static const struct nla_policy
mig_mdev_lease_set_nl_policy[MIG_MDEV_A_EVENT_REVOKED + 1] = {
	[MIG_MDEV_A_EVENT_EPOCH] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_EVENT_LEASE] = { .type = NLA_U64, },
	[MIG_MDEV_A_EVENT_VERDICT] = NLA_POLICY_MAX(NLA_U32, 2),
	[MIG_MDEV_A_EVENT_REVOKED] = { .type = NLA_FLAG, },
};

/* MIG_MDEV_CMD_CHANNEL_RELEASE - do */
static const struct nla_policy
mig_mdev_channel_release_nl_policy[MIG_MDEV_A_CHANNEL_PEAK_MEMORY_BYTES + 1] = {
	[MIG_MDEV_A_CHANNEL_LEASE] = { .type = NLA_U64, },
	[MIG_MDEV_A_CHANNEL_INDEX] = { .type = NLA_U32, },
	[MIG_MDEV_A_CHANNEL_GENERATION] = { .type = NLA_U64, },
	[MIG_MDEV_A_CHANNEL_LAUNCHES] = { .type = NLA_U64, },
	[MIG_MDEV_A_CHANNEL_COPIED_BYTES] = { .type = NLA_U64, },
	[MIG_MDEV_A_CHANNEL_PEAK_MEMORY_BYTES] = { .type = NLA_U64, },
};

/* MIG_MDEV_CMD_EVENT_GET - dump */
static const struct nla_policy
mig_mdev_event_get_nl_policy[MIG_MDEV_A_EVENT_SEQ + 1] = {
	[MIG_MDEV_A_EVENT_SEQ] = { .type = NLA_U64, },
};

/* MIG_MDEV_CMD_SLICE_PREPARE - do */
static const struct nla_policy
mig_mdev_slice_prepare_nl_policy[MIG_MDEV_A_SLICE_MOVABLE + 1] = {
	[MIG_MDEV_A_SLICE_SLICE] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_SLICE_TENANT] = { .type = NLA_NUL_STRING, },
	[MIG_MDEV_A_SLICE_PINNED_MIB] = { .type = NLA_U32, },
	[MIG_MDEV_A_SLICE_FIXED_START] = { .type = NLA_U32, },
	[MIG_MDEV_A_SLICE_MOVABLE] = { .type = NLA_U8, },
};
