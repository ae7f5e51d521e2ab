/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_SLICE_H
#define _MIG_SLICE_H

#include "gpu.h"
#include "lease.h"

/* A slice that is added with this as its pinned_mib or movable takes its GPU's setting. */
#define MIG_GPU_DEFAULT		U32_MAX

/**
 * struct mig_slice - an mdev; guarded by its GPU's lock
 * @gpu: never changes
 * @name: the mdev's UUID; never changes
 * @shape: its profile's index; never changes
 * @pinned_mib: its pinned memory; never changes once it has been added
 * @movable: 1 if its workers can be saved, or 0; does not change under a lease
 * @fixed_start: the only start that it may have, or MIG_NOWHERE; never changes
 * @start: its first slot, or MIG_NOWHERE if blockers have left it no place
 * @node: in the GPU's list
 * @state: enum mig_mdev_slice_state
 * @since_ns: when it entered that state, by CLOCK_BOOTTIME
 * @lost: it failed while it was pinned, and that lease is still open
 * @generation: new each time it becomes pending
 * @instance: the MIG UUID while it is ready
 * @reason: why it failed, or is still pending
 * @tenant: the operator's label
 * @lease: while it is open; VFIO's file operations may read this without the lock
 */
struct mig_slice {
	struct mig_gpu *gpu;
	char name[UUID_STRING_LEN + 1];
	u8 shape;
	u32 pinned_mib;
	u32 movable;
	u8 fixed_start;
	u8 start;
	struct list_head node;
	u32 state;
	u64 since_ns;
	bool lost;
	u64 generation;
	char instance[MIG_MDEV_UUID_SIZE];
	char reason[MIG_MDEV_TEXT_SIZE];
	char tenant[MIG_MDEV_TEXT_SIZE];
	struct mig_lease *lease;
};

static inline const struct mig_profile *mig_slice_profile(const struct mig_slice *slice)
{
	return &slice->gpu->catalogue.profiles[slice->shape];
}

static inline u32 mig_slice_size(const struct mig_slice *slice)
{
	return slice->gpu->catalogue.grid.shapes[slice->shape].size;
}

/* These take the GPU's lock. */
int mig_slice_add(struct mig_slice *slice, struct mig_gpu *gpu, u8 shape, const char *name);
void mig_slice_del(struct mig_slice *slice);
int mig_slice_open(struct mig_slice *slice);
void mig_slice_close(struct mig_slice *slice);

/* These need it. */
bool mig_gpu_is_offering(const struct mig_gpu *gpu);
u32 mig_gpu_available(struct mig_gpu *gpu, u8 shape);
struct mig_slice *mig_slice_find(struct mig_gpu *gpu, const char *name);
int mig_slice_report(struct mig_slice *slice, u64 generation, u32 state, const char *text,
		     struct netlink_ext_ack *extack);
void mig_slice_error(struct mig_gpu *gpu, struct mig_slice *slice, u32 xid, const char *reason);
bool mig_slices_pinned_under(struct mig_gpu *gpu, const struct mig_layout *blocked);
void mig_slices_resettle(struct mig_gpu *gpu);
void mig_slices_fail(struct mig_gpu *gpu, const char *reason);
void mig_slices_retry(struct mig_gpu *gpu);
void mig_slices_tell_guests(struct mig_gpu *gpu);

#endif /* _MIG_SLICE_H */
