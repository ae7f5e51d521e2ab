// SPDX-License-Identifier: GPL-2.0
/* The register BAR. Everything here is reachable by an untrusted guest. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "regs.h"

#define REG_SIZE	4

static bool in_block(u32 pos, u32 first, u32 size)
{
	return pos - first < size;
}

/* Whether @pos is a register of a channel, and of which. @first is channel 0's. */
static bool channel_reg(const struct mig_channels *set, u32 pos, u32 first, u32 *index)
{
	if (!in_block(pos, first, set->count * MIG_REG_CHANNEL_STRIDE) ||
	    (pos - first) % MIG_REG_CHANNEL_STRIDE)
		return false;
	*index = array_index_nospec((pos - first) / MIG_REG_CHANNEL_STRIDE, set->count);
	return true;
}

static u32 read_identity(const struct mig_lease *lease, u32 pos)
{
	const struct mig_event *record = &lease->usage.record;
	__le32 words[(MIG_SLICE_BYTES + MIG_PROFILE_BYTES) / REG_SIZE];

	BUILD_BUG_ON(sizeof(words) != MIG_REG_PROFILE + MIG_PROFILE_BYTES - MIG_REG_SLICE);
	if (uuid_is_null(&lease->shown))
		uuid_parse(record->slice, (uuid_t *)words);
	else
		export_uuid((u8 *)words, &lease->shown);
	strscpy_pad((char *)words + MIG_SLICE_BYTES, record->profile, MIG_PROFILE_BYTES);
	return le32_to_cpu(words[array_index_nospec(pos / REG_SIZE, ARRAY_SIZE(words))]);
}

#define FACT_IS_AT(member, reg) \
	static_assert(offsetof(struct mig_facts, member) == (reg) - MIG_REG_MEMORY_MIB)
FACT_IS_AT(sms, MIG_REG_SMS);
FACT_IS_AT(capability, MIG_REG_CAPABILITY);
FACT_IS_AT(cuda_version, MIG_REG_CUDA_VERSION);
FACT_IS_AT(driver_version, MIG_REG_DRIVER_VERSION);
FACT_IS_AT(model, MIG_REG_MODEL);

static u32 read_facts(const struct mig_facts *facts, u32 pos)
{
	const __le32 *words = (const __le32 *)facts;

	return le32_to_cpu(words[array_index_nospec(pos / REG_SIZE, sizeof(*facts) / REG_SIZE)]);
}

static u32 read_reg(struct mig_lease *lease, u32 pos)
{
	struct mig_channels *set = &lease->channels;
	u32 index;

	switch (pos) {
	case MIG_REG_MAGIC:
		return MIG_MAGIC;
	case MIG_REG_ABI:
		return MIG_ABI;
	case MIG_REG_FEATURES:
		return MIG_FEATURE_FACTS | MIG_FEATURE_RESET |
		       (set->pinned ? MIG_FEATURE_EXTENTS : 0);
	case MIG_REG_STATUS:
		return set->status;
	case MIG_REG_CHANNELS:
		return set->count;
	case MIG_REG_CHANNEL_SIZE:
		return set->size;
	case MIG_REG_EXTENTS:
		return set->extents.count;
	case MIG_REG_FREE_EXTENTS:
		return set->extents.nr_free;
	}
	if (in_block(pos, MIG_REG_SLICE, MIG_SLICE_BYTES + MIG_PROFILE_BYTES))
		return read_identity(lease, pos - MIG_REG_SLICE);
	if (in_block(pos, MIG_REG_MEMORY_MIB, sizeof(lease->facts)))
		return read_facts(&lease->facts, pos - MIG_REG_MEMORY_MIB);
	if (channel_reg(set, pos, MIG_REG_CHANNEL(0) + MIG_CHANNEL_STATE, &index))
		return mig_channel_guest_state(set, index);
	if (channel_reg(set, pos, MIG_REG_RUN(0) + MIG_RUN_FIRST, &index))
		return set->channel[index].run.first;
	if (channel_reg(set, pos, MIG_REG_RUN(0) + MIG_RUN_COUNT, &index))
		return set->channel[index].run.count;
	if (pos >= MIG_PCI_MSIX_PBA)
		return mig_irqs_pba(&set->irqs, (pos - MIG_PCI_MSIX_PBA) / REG_SIZE);
	return 0;
}

/* A guest can give back the extents of a channel that the host has ended, but gets no more. */
static void write_run(struct mig_channels *set, u32 pos, u32 value)
{
	struct mig_extent_run *run;
	u32 index;

	if (!set->pinned ||
	    !channel_reg(set, round_down(pos, MIG_REG_CHANNEL_STRIDE), MIG_REG_RUN(0), &index) ||
	    !set->channel[index].opened)
		return;
	run = &set->channel[index].run;
	switch (pos % MIG_REG_CHANNEL_STRIDE) {
	case MIG_RUN_FIRST:
		run->first = value;
		break;
	case MIG_RUN_COUNT:
		run->count = value;
		break;
	case MIG_RUN_COMMAND:
		if (value == MIG_RUN_ALLOC)
			*run = mig_extents_alloc(&set->extents, index,
						 set->channel[index].ended ? 0 : run->count);
		else if (value == MIG_RUN_RELEASE)
			mig_extents_release(&set->extents, index, MIG_END_GUEST, *run);
	}
}

static void write_locked(struct mig_channels *set, u32 pos, u32 value)
{
	u32 index;

	if (channel_reg(set, pos, MIG_REG_CHANNEL(0) + MIG_CHANNEL_CONTROL, &index)) {
		if (value == MIG_CONTROL_OPEN)
			mig_channel_open(set, index);
		else if (value == MIG_CONTROL_CLOSE)
			mig_channel_close(set, index);
	} else if (pos == MIG_REG_RESET && value == 1) {
		mig_channels_reset(set);
	} else {
		write_run(set, pos, value);
	}
}

static void write_reg(struct mig_channels *set, u32 pos, u32 value)
{
	u32 index;

	if (channel_reg(set, pos, MIG_REG_CHANNEL(0) + MIG_CHANNEL_DOORBELL, &index)) {
		mig_channel_ring(set, index);
		return;
	}
	mutex_lock(&set->lock);
	write_locked(set, pos, value);
	mutex_unlock(&set->lock);
	mig_channels_sweep(set);
}

/*
 * The caller has checked the range. Any size and alignment succeeds, because
 * some hypervisors stop on an error, but only a write of a whole register acts.
 */
ssize_t mig_regs_access(struct mig_lease *lease, char __user *buf, size_t count, u32 pos,
			bool write)
{
	struct mig_channels *set = &lease->channels;
	size_t done, len;

	for (done = 0; done < count; done += len, pos += len) {
		u32 skip = pos % REG_SIZE;
		__le32 value = 0;

		len = min_t(size_t, count - done, REG_SIZE - skip);
		if (write) {
			if (copy_from_user(&value, buf + done, len))
				return -EFAULT;
			if (len == REG_SIZE)
				write_reg(set, pos, le32_to_cpu(value));
			continue;
		}
		mutex_lock(&set->lock);
		value = cpu_to_le32(read_reg(lease, pos - skip) >> (BITS_PER_BYTE * skip));
		mutex_unlock(&set->lock);
		if (copy_to_user(buf + done, &value, len))
			return -EFAULT;
	}
	return count;
}
