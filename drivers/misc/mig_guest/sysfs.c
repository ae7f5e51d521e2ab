// SPDX-License-Identifier: GPL-2.0
/*
 * The files in /sys/class/misc/mig-guestN, which need no channel. They go, and
 * their readers with them, before the registers are unmapped.
 */
#include <linux/io.h>
#include <linux/sizes.h>
#include <uapi/linux/mig_pci.h>

#include "channel.h"
#include "sysfs.h"

static struct mig_guest *guest_of(struct device *dev)
{
	return container_of(dev_get_drvdata(dev), struct mig_guest, misc);
}

/* The registers do not answer while the first open moves the BARs. */
static u32 read_reg(struct device *dev, u32 reg)
{
	struct mig_guest *guest = guest_of(dev);
	u32 value;

	down_read(&guest->lock);
	value = readl(guest->regs + reg);
	up_read(&guest->lock);
	return value;
}

static ssize_t slice_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	__le32 uuid[MIG_SLICE_BYTES / sizeof(__le32)];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(uuid); i++)
		uuid[i] = cpu_to_le32(read_reg(dev, MIG_REG_SLICE + i * sizeof(*uuid)));
	return sysfs_emit(buf, "%pUb\n", uuid);
}
static DEVICE_ATTR_RO(slice);

/* Each read is an exit to the hypervisor, so this stops at the padding. */
static ssize_t show_text(struct device *dev, u32 reg, size_t size, char *buf)
{
	__le32 words[MIG_MODEL_BYTES / sizeof(__le32)] = {};
	size_t i;

	for (i = 0; i < size / sizeof(*words) && (!i || words[i - 1]); i++)
		words[i] = cpu_to_le32(read_reg(dev, reg + i * sizeof(*words)));
	return words[0] ? sysfs_emit(buf, "%.*s\n", (int)size, (char *)words) : -ENODATA;
}

static ssize_t show_number(struct device *dev, u32 reg, char *buf)
{
	u32 value = read_reg(dev, reg);

	return value ? sysfs_emit(buf, "%u\n", value) : -ENODATA;
}

static ssize_t profile_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_text(dev, MIG_REG_PROFILE, MIG_PROFILE_BYTES, buf);
}
static DEVICE_ATTR_RO(profile);

static ssize_t status_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[MIG_STATUS_PENDING] = "pending",
		[MIG_STATUS_READY] = "ready",
		[MIG_STATUS_FAILED] = "failed",
		[MIG_STATUS_REVOKED] = "revoked",
	};
	u32 status = read_reg(dev, MIG_REG_STATUS);

	/* As for a channel, an unknown status is a failure. */
	return sysfs_emit(buf, "%s\n",
			  names[status < ARRAY_SIZE(names) ? status : MIG_STATUS_FAILED]);
}
static DEVICE_ATTR_RO(status);

static ssize_t channels_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(guest_of(dev)->nr_channels));
}
static DEVICE_ATTR_RO(channels);

static ssize_t processes_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return mig_guest_channels_show(guest_of(dev), buf);
}
static DEVICE_ATTR_RO(processes);

static ssize_t show_extents(u32 count, char *buf)
{
	return sysfs_emit(buf, "%lu\n", count * (MIG_EXTENT_SIZE / SZ_1M));
}

static ssize_t pinned_mib_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_extents(READ_ONCE(guest_of(dev)->nr_extents), buf);
}
static DEVICE_ATTR_RO(pinned_mib);

static ssize_t pinned_free_mib_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_extents(min(read_reg(dev, MIG_REG_FREE_EXTENTS),
				READ_ONCE(guest_of(dev)->nr_extents)), buf);
}
static DEVICE_ATTR_RO(pinned_free_mib);

static ssize_t model_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_text(dev, MIG_REG_MODEL, MIG_MODEL_BYTES, buf);
}
static DEVICE_ATTR_RO(model);

static ssize_t memory_mib_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_number(dev, MIG_REG_MEMORY_MIB, buf);
}
static DEVICE_ATTR_RO(memory_mib);

static ssize_t sms_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_number(dev, MIG_REG_SMS, buf);
}
static DEVICE_ATTR_RO(sms);

static ssize_t compute_capability_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	u32 value = read_reg(dev, MIG_REG_CAPABILITY);

	return value ? sysfs_emit(buf, "%u.%u\n", value >> 16, value & U16_MAX) : -ENODATA;
}
static DEVICE_ATTR_RO(compute_capability);

static ssize_t cuda_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_number(dev, MIG_REG_CUDA_VERSION, buf);
}
static DEVICE_ATTR_RO(cuda_version);

static ssize_t driver_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return show_text(dev, MIG_REG_DRIVER_VERSION, MIG_DRIVER_VERSION_BYTES, buf);
}
static DEVICE_ATTR_RO(driver_version);

static struct attribute *slice_attrs[] = {
	&dev_attr_slice.attr,
	&dev_attr_profile.attr,
	&dev_attr_status.attr,
	&dev_attr_channels.attr,
	&dev_attr_processes.attr,
	&dev_attr_pinned_mib.attr,
	&dev_attr_pinned_free_mib.attr,
	NULL
};

static struct attribute *facts_attrs[] = {
	&dev_attr_model.attr,
	&dev_attr_memory_mib.attr,
	&dev_attr_sms.attr,
	&dev_attr_compute_capability.attr,
	&dev_attr_cuda_version.attr,
	&dev_attr_driver_version.attr,
	NULL
};

static umode_t facts_are_visible(struct kobject *kobj, struct attribute *attr, int index)
{
	return guest_of(kobj_to_dev(kobj))->features & MIG_FEATURE_FACTS ? attr->mode : 0;
}

static const struct attribute_group slice_group = {
	.attrs = slice_attrs,
};

static const struct attribute_group facts_group = {
	.attrs = facts_attrs,
	.is_visible = facts_are_visible,
};

const struct attribute_group *mig_guest_groups[] = {
	&slice_group,
	&facts_group,
	NULL
};
