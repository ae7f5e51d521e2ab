// SPDX-License-Identifier: MIT
/* The family's commands that change something. */
#include <errno.h>

#include "netlink.h"

/* With the MIG_SET_ flags. An older module refuses a blocker that has a reason. */
#define NO_BLOCKER_REASONS	(1U << 31)

static void put_engines(struct nlmsghdr *msg, uint16_t type, const struct mig_engines *engines)
{
	struct nlattr *nest = mnl_attr_nest_start(msg, type);

	mnl_attr_put_u32(msg, MIG_MDEV_A_ENGINES_DECODERS, engines->decoders);
	mnl_attr_put_u32(msg, MIG_MDEV_A_ENGINES_ENCODERS, engines->encoders);
	mnl_attr_put_u32(msg, MIG_MDEV_A_ENGINES_JPEG, engines->jpeg);
	mnl_attr_put_u32(msg, MIG_MDEV_A_ENGINES_OFA, engines->ofa);
	mnl_attr_nest_end(msg, nest);
}

static void put_profile(struct nlmsghdr *msg, const struct mig_profile *profile)
{
	struct nlattr *nest = mnl_attr_nest_start(msg, MIG_MDEV_A_GPU_PROFILE);

	mnl_attr_put_u32(msg, MIG_MDEV_A_PROFILE_ID, profile->id);
	mnl_attr_put_strz(msg, MIG_MDEV_A_PROFILE_NAME, profile->name);
	mnl_attr_put_u32(msg, MIG_MDEV_A_PROFILE_SIZE, profile->size);
	mnl_attr_put_u32(msg, MIG_MDEV_A_PROFILE_STARTS, profile->starts);
	mnl_attr_put_u32(msg, MIG_MDEV_A_PROFILE_MAX_INSTANCES, profile->max_instances);
	mnl_attr_put_u32(msg, MIG_MDEV_A_PROFILE_MEMORY_MIB, profile->memory_mib);
	mnl_attr_put_u32(msg, MIG_MDEV_A_PROFILE_SMS, profile->sms);
	put_engines(msg, MIG_MDEV_A_PROFILE_ENGINES, &profile->engines);
	mnl_attr_nest_end(msg, nest);
}

static void put_blocked(struct nlmsghdr *msg, const struct mig_gpu *gpu, bool reasons)
{
	struct nlattr *list = mnl_attr_nest_start(msg, MIG_MDEV_A_GPU_BLOCKED);

	for (unsigned int i = 0; i < gpu->nr_blockers; i++) {
		struct nlattr *nest = mnl_attr_nest_start(msg, MIG_MDEV_A_BLOCKERS_BLOCKER);
		const struct mig_blocker *blocker = &gpu->blockers[i];

		mnl_attr_put_u32(msg, MIG_MDEV_A_BLOCKER_START, blocker->start);
		mnl_attr_put_u32(msg, MIG_MDEV_A_BLOCKER_SIZE, blocker->size);
		if (blocker->profile_id != MIG_NOWHERE)
			mnl_attr_put_u32(msg, MIG_MDEV_A_BLOCKER_PROFILE_ID, blocker->profile_id);
		if (reasons && *blocker->reason)
			mnl_attr_put_strz(msg, MIG_MDEV_A_BLOCKER_REASON, blocker->reason);
		if (blocker->temporary)
			mnl_attr_put(msg, MIG_MDEV_A_BLOCKER_TEMPORARY, 0, "");
		mnl_attr_nest_end(msg, nest);
	}
	mnl_attr_nest_end(msg, list);
}

static void put_settings(struct nlmsghdr *msg, const struct mig_gpu *gpu, unsigned int what)
{
	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_PCI, gpu->pci);
	if (what & MIG_SET_STATE)
		mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_STATE, gpu->state);
	if (what & MIG_SET_HEALTH)
		mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_HEALTH, gpu->health);
	if (what & (MIG_SET_STATE | MIG_SET_HEALTH))
		mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_REASON, gpu->reason);
	if (what & MIG_SET_MOVING)
		mnl_attr_put_u8(msg, MIG_MDEV_A_GPU_MOVING, gpu->moving);
	if (what & MIG_SET_BLOCKED)
		put_blocked(msg, gpu, !(what & NO_BLOCKER_REASONS));
}

static int gpu_new(struct mig_nl *nl, const struct mig_gpu *gpu, unsigned int what)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_GPU_NEW, 0);

	put_settings(msg, gpu, what);
	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_UUID, gpu->uuid);
	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_MODEL, gpu->model);
	mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_SLOTS, gpu->slots);
	put_engines(msg, MIG_MDEV_A_GPU_ENGINES, &gpu->engines);
	if (gpu->channels)
		mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_CHANNELS, gpu->channels);
	if (gpu->channel_size)
		mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_CHANNEL_SIZE, gpu->channel_size);
	if (gpu->pinned_mib)
		mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_PINNED_MIB, gpu->pinned_mib);
	if (gpu->movable)
		mnl_attr_put_u8(msg, MIG_MDEV_A_GPU_MOVABLE, 1);
	if (gpu->plain_ids)
		mnl_attr_put(msg, MIG_MDEV_A_GPU_PLAIN_IDS, 0, "");
	if (gpu->model_in_names)
		mnl_attr_put(msg, MIG_MDEV_A_GPU_MODEL_IN_NAMES, 0, "");
	for (unsigned int i = 0; i < gpu->nr_profiles; i++)
		put_profile(msg, &gpu->profiles[i]);
	return nl_exchange(nl, NULL, NULL);
}

int mig_gpu_new(struct mig_nl *nl, const struct mig_gpu *gpu)
{
	int ret = gpu_new(nl, gpu, ~NO_BLOCKER_REASONS);

	return ret == -EINVAL && gpu->nr_blockers ? gpu_new(nl, gpu, ~0U) : ret;
}

int mig_gpu_del(struct mig_nl *nl, const char *pci)
{
	mnl_attr_put_strz(nl_request(nl, MIG_MDEV_CMD_GPU_DEL, 0), MIG_MDEV_A_GPU_PCI, pci);
	return nl_exchange(nl, NULL, NULL);
}

static int gpu_set(struct mig_nl *nl, const struct mig_gpu *gpu, unsigned int what)
{
	put_settings(nl_request(nl, MIG_MDEV_CMD_GPU_SET, 0), gpu, what);
	return nl_exchange(nl, NULL, NULL);
}

int mig_gpu_set(struct mig_nl *nl, const struct mig_gpu *gpu, unsigned int what)
{
	int ret = gpu_set(nl, gpu, what);

	if (ret == -EINVAL && what & MIG_SET_BLOCKED)
		ret = gpu_set(nl, gpu, what | NO_BLOCKER_REASONS);
	return ret;
}

int mig_gpu_set_versions(struct mig_nl *nl, const char *pci, const struct mig_versions *versions)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_GPU_SET, 0);

	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_PCI, pci);
	mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_COMPUTE_MAJOR, versions->compute_major);
	mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_COMPUTE_MINOR, versions->compute_minor);
	mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_CUDA_VERSION, versions->cuda);
	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_DRIVER_VERSION, versions->driver);
	return nl_exchange(nl, NULL, NULL);
}

int mig_gpu_set_pinned(struct mig_nl *nl, const char *pci, uint32_t mib)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_GPU_SET, 0);

	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_PCI, pci);
	mnl_attr_put_u32(msg, MIG_MDEV_A_GPU_PINNED_MIB, mib);
	return nl_exchange(nl, NULL, NULL);
}

int mig_gpu_set_movable(struct mig_nl *nl, const char *pci, bool movable)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_GPU_SET, 0);

	mnl_attr_put_strz(msg, MIG_MDEV_A_GPU_PCI, pci);
	mnl_attr_put_u8(msg, MIG_MDEV_A_GPU_MOVABLE, movable);
	return nl_exchange(nl, NULL, NULL);
}

int mig_gpu_remove_idle(struct mig_nl *nl, const struct mig_gpu *gpu)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_GPU_SET, 0);

	put_settings(msg, gpu, MIG_SET_STATE);
	mnl_attr_put(msg, MIG_MDEV_A_GPU_REMOVE_IDLE, 0, "");
	return nl_exchange(nl, NULL, NULL);
}

/* The three came together. A module that knows the attribute goes on to look for the GPU. */
bool mig_lacks_type_options(struct mig_nl *nl)
{
	static const struct mig_gpu none = { .pci = "none" };

	return mig_gpu_remove_idle(nl, &none) == -EINVAL;
}

int mig_gpu_error(struct mig_nl *nl, const char *pci, const char *slice, uint32_t xid,
		  const char *reason)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_GPU_ERROR, 0);

	mnl_attr_put_strz(msg, MIG_MDEV_A_EVENT_PCI, pci);
	mnl_attr_put_strz(msg, MIG_MDEV_A_EVENT_REASON, reason);
	if (slice)
		mnl_attr_put_strz(msg, MIG_MDEV_A_EVENT_SLICE, slice);
	if (xid)
		mnl_attr_put_u32(msg, MIG_MDEV_A_EVENT_XID, xid);
	return nl_exchange(nl, NULL, NULL);
}

int mig_slice_set(struct mig_nl *nl, const struct mig_slice *slice, uint32_t state,
		  const char *text)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_SLICE_SET, 0);

	mnl_attr_put_strz(msg, MIG_MDEV_A_SLICE_SLICE, slice->slice);
	mnl_attr_put_u64(msg, MIG_MDEV_A_SLICE_GENERATION, slice->generation);
	mnl_attr_put_u32(msg, MIG_MDEV_A_SLICE_STATE, state);
	if (state == MIG_MDEV_SLICE_STATE_READY)
		mnl_attr_put_strz(msg, MIG_MDEV_A_SLICE_INSTANCE, text);
	else if (text)
		mnl_attr_put_strz(msg, MIG_MDEV_A_SLICE_REASON, text);
	return nl_exchange(nl, NULL, NULL);
}

static struct nlmsghdr *lease_request(struct mig_nl *nl, const char *epoch, uint64_t lease)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_LEASE_SET, 0);

	if (epoch)
		mnl_attr_put_strz(msg, MIG_MDEV_A_EVENT_EPOCH, epoch);
	mnl_attr_put_u64(msg, MIG_MDEV_A_EVENT_LEASE, lease);
	return msg;
}

int mig_lease_verdict(struct mig_nl *nl, const char *epoch, uint64_t lease, uint32_t verdict)
{
	mnl_attr_put_u32(lease_request(nl, epoch, lease), MIG_MDEV_A_EVENT_VERDICT, verdict);
	return nl_exchange(nl, NULL, NULL);
}

int mig_lease_revoke(struct mig_nl *nl, const char *epoch, uint64_t lease)
{
	mnl_attr_put(lease_request(nl, epoch, lease), MIG_MDEV_A_EVENT_REVOKED, 0, "");
	return nl_exchange(nl, NULL, NULL);
}

int mig_channel_release(struct mig_nl *nl, const struct mig_channel *channel,
			const struct mig_activity *activity)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_CHANNEL_RELEASE, 0);

	mnl_attr_put_u64(msg, MIG_MDEV_A_CHANNEL_LEASE, channel->lease);
	mnl_attr_put_u32(msg, MIG_MDEV_A_CHANNEL_INDEX, channel->index);
	mnl_attr_put_u64(msg, MIG_MDEV_A_CHANNEL_GENERATION, channel->generation);
	mnl_attr_put_u64(msg, MIG_MDEV_A_CHANNEL_LAUNCHES, activity->launches);
	mnl_attr_put_u64(msg, MIG_MDEV_A_CHANNEL_COPIED_BYTES, activity->copied_bytes);
	mnl_attr_put_u64(msg, MIG_MDEV_A_CHANNEL_PEAK_MEMORY_BYTES, activity->peak_memory_bytes);
	return nl_exchange(nl, NULL, NULL);
}
