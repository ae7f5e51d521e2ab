// SPDX-License-Identifier: GPL-2.0
/* The VFIO face of a slice. Documentation/device.rst says why each answer is as it is. */
#include <linux/moduleparam.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "regs.h"
#include "vfio.h"
#include "window.h"

#define REGION_SHIFT	40
#define REGION_MASK	(BIT_ULL(REGION_SHIFT) - 1)

static ushort vendor_id = MIG_PCI_VENDOR_ID;
module_param(vendor_id, ushort, 0444);
MODULE_PARM_DESC(vendor_id, "PCI vendor id that guests see (default 0x1af4)");

static ushort device_id = MIG_PCI_DEVICE_ID;
module_param(device_id, ushort, 0444);
MODULE_PARM_DESC(device_id, "PCI device id that guests see (default 0x10f0)");

int __init mig_vfio_check_ids(void)
{
	if (vendor_id && vendor_id != U16_MAX)
		return 0;
	pr_err(KBUILD_MODNAME ": a guest takes vendor_id=%#x for an empty slot\n", vendor_id);
	return -EINVAL;
}

static struct mig_channels *channels_of(struct vfio_device *vdev)
{
	return &to_mig(vdev)->slice.lease->channels;
}

/* The memory behind a region, or NULL if that is trapped or unused. */
static struct file *region_file(struct vfio_device *vdev, u64 index)
{
	if (index == MIG_PCI_BAR_WINDOW)
		return channels_of(vdev)->window;
	return index == MIG_PCI_BAR_EXTENTS ? channels_of(vdev)->pinned : NULL;
}

/* Where a region begins in its file. */
static u64 region_start(u64 index)
{
	return index == MIG_PCI_BAR_WINDOW ? MIG_WINDOW_HEADER_SIZE : 0;
}

static u64 region_size(struct vfio_device *vdev, u64 index)
{
	struct file *file = region_file(vdev, index);

	if (file)
		return i_size_read(file_inode(file)) - region_start(index);
	if (index == MIG_PCI_BAR_REGS)
		return MIG_PCI_REGS_SIZE;
	return index == VFIO_PCI_CONFIG_REGION_INDEX ? PCI_CFG_SPACE_SIZE : 0;
}

static int mig_open_device(struct vfio_device *vdev)
{
	struct mig_device *mig = to_mig(vdev);
	int ret = mig_pace_open(&mig->pace) ?: mig_slice_open(&mig->slice);
	u32 bar;

	if (ret)
		return ret;
	mig_config_init(&mig->config, vendor_id, device_id, channels_of(vdev)->irqs.vectors);
	for (bar = 0; bar < PCI_STD_NUM_BARS; bar++)
		if (region_file(vdev, bar))
			mig_config_add_memory(&mig->config, bar, region_size(vdev, bar));
	return 0;
}

static void mig_close_device(struct vfio_device *vdev)
{
	mig_migration_close(to_mig(vdev));
	mig_slice_close(&to_mig(vdev)->slice);
}

static ssize_t config_access(struct mig_device *mig, char __user *buf, size_t count, u32 pos,
			     bool write)
{
	u8 data[PCI_CFG_SPACE_SIZE];

	if (write && copy_from_user(data, buf, count))
		return -EFAULT;
	pos = array_index_nospec(pos, PCI_CFG_SPACE_SIZE);
	spin_lock(&mig->config_lock);
	if (write)
		mig_config_write(&mig->config, pos, data, count);
	else
		memcpy(data, mig->config.value + pos, count);
	spin_unlock(&mig->config_lock);
	if (!write && copy_to_user(buf, data, count))
		return -EFAULT;
	return count;
}

static ssize_t mig_access(struct vfio_device *vdev, char __user *buf, size_t count, loff_t *ppos,
			  bool write)
{
	u64 index = (u64)*ppos >> REGION_SHIFT, pos = *ppos & REGION_MASK;
	u64 size = region_size(vdev, index);
	ssize_t ret;

	if (pos >= size || count > size - pos)
		return -EINVAL;
	if (index == MIG_PCI_BAR_REGS)
		ret = mig_regs_access(to_mig(vdev)->slice.lease, buf, count, pos, write);
	else if (region_file(vdev, index))
		ret = mig_window_access(region_file(vdev, index), buf, count,
					region_start(index) + pos, write);
	else
		ret = config_access(to_mig(vdev), buf, count, pos, write);
	if (ret > 0)
		*ppos += ret;
	return ret;
}

static ssize_t mig_read(struct vfio_device *vdev, char __user *buf, size_t count, loff_t *ppos)
{
	return mig_access(vdev, buf, count, ppos, false);
}

static ssize_t mig_write(struct vfio_device *vdev, const char __user *buf, size_t count,
			 loff_t *ppos)
{
	return mig_access(vdev, (char __user *)buf, count, ppos, true);
}

static int mig_mmap(struct vfio_device *vdev, struct vm_area_struct *vma)
{
	u64 index = vma->vm_pgoff >> (REGION_SHIFT - PAGE_SHIFT);
	pgoff_t pgoff = vma->vm_pgoff & (REGION_MASK >> PAGE_SHIFT);
	struct file *file = region_file(vdev, index);

	if (!file)
		return -EINVAL;
	return mig_window_mmap(file, vma, (region_start(index) >> PAGE_SHIFT) + pgoff);
}

/* Copies in the first @minsz bytes of a struct that begins with its argsz. */
static int get_argument(void *arg, const void __user *uarg, size_t minsz)
{
	if (copy_from_user(arg, uarg, minsz))
		return -EFAULT;
	return *(u32 *)arg < minsz ? -EINVAL : 0;
}

static int get_info(struct vfio_device *vdev, void __user *uarg)
{
	const size_t minsz = offsetofend(struct vfio_device_info, num_irqs);
	struct vfio_device_info info;
	int ret = get_argument(&info, uarg, minsz);

	if (ret)
		return ret;
	info.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET;
	info.num_regions = VFIO_PCI_NUM_REGIONS;
	info.num_irqs = VFIO_PCI_NUM_IRQS;
	return copy_to_user(uarg, &info, minsz) ? -EFAULT : 0;
}

static int mig_region_info(struct vfio_device *vdev, struct vfio_region_info *info,
			   struct vfio_info_cap *caps)
{
	if (info->index >= VFIO_PCI_NUM_REGIONS)
		return -EINVAL;
	info->offset = (u64)info->index << REGION_SHIFT;
	info->size = region_size(vdev, info->index);
	info->cap_offset = 0;
	info->flags = info->size ? VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE : 0;
	if (region_file(vdev, info->index))
		info->flags |= VFIO_REGION_INFO_FLAG_MMAP;
	return 0;
}

static int get_region_info(struct vfio_device *vdev, void __user *uarg)
{
	const size_t minsz = offsetofend(struct vfio_region_info, offset);
	struct vfio_region_info info;
	int ret = get_argument(&info, uarg, minsz) ?: mig_region_info(vdev, &info, NULL);

	if (ret)
		return ret;
	return copy_to_user(uarg, &info, minsz) ? -EFAULT : 0;
}

static int get_irq_info(struct vfio_device *vdev, void __user *uarg)
{
	const size_t minsz = offsetofend(struct vfio_irq_info, count);
	struct vfio_irq_info info;
	int ret = get_argument(&info, uarg, minsz);

	if (ret)
		return ret;
	if (info.index >= VFIO_PCI_NUM_IRQS)
		return -EINVAL;
	info.count = mig_irqs_count(&channels_of(vdev)->irqs, info.index);
	info.flags = info.count ? VFIO_IRQ_INFO_EVENTFD : 0;
	return copy_to_user(uarg, &info, minsz) ? -EFAULT : 0;
}

static int set_irqs(struct vfio_device *vdev, void __user *uarg)
{
	const size_t minsz = offsetofend(struct vfio_irq_set, count);
	struct mig_irqs *irqs = &channels_of(vdev)->irqs;
	struct vfio_irq_set set;
	void *data = NULL;
	size_t size = 0;
	int ret;

	ret = get_argument(&set, uarg, minsz) ?:
	      vfio_set_irqs_validate_and_prepare(&set, mig_irqs_count(irqs, set.index),
						 VFIO_PCI_NUM_IRQS, &size);
	if (ret)
		return ret;
	if (size) {
		data = memdup_user(uarg + minsz, size);
		if (IS_ERR(data))
			return PTR_ERR(data);
	}
	ret = mig_irqs_set(irqs, &set, data);
	kfree(data);
	return ret;
}

static int reset(struct vfio_device *vdev)
{
	struct mig_device *mig = to_mig(vdev);

	spin_lock(&mig->config_lock);
	mig_config_reset(&mig->config);
	spin_unlock(&mig->config_lock);
	mig_migration_reset(mig);
	return 0;
}

static long mig_ioctl(struct vfio_device *vdev, unsigned int cmd, unsigned long arg)
{
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case VFIO_DEVICE_GET_INFO:
		return get_info(vdev, uarg);
	case VFIO_DEVICE_GET_REGION_INFO:
		return get_region_info(vdev, uarg);
	case VFIO_DEVICE_GET_IRQ_INFO:
		return get_irq_info(vdev, uarg);
	case VFIO_DEVICE_SET_IRQS:
		return set_irqs(vdev, uarg);
	case VFIO_DEVICE_RESET:
		return reset(vdev);
	case MIG_DEVICE_OPEN_WINDOW:
		return mig_window_open(channels_of(vdev)->window);
	default:
		return -ENOTTY;
	}
}

/* Someone is removing the slice. The core calls again until the hypervisor lets go. */
static void mig_request(struct vfio_device *vdev, unsigned int count)
{
	struct mig_slice *slice = &to_mig(vdev)->slice;

	mutex_lock(&slice->gpu->lock);
	if (slice->lease)
		mig_irq_raise(&slice->lease->channels.irqs, MIG_IRQ_REQ);
	mutex_unlock(&slice->gpu->lock);
}

static int mig_init(struct vfio_device *vdev)
{
	spin_lock_init(&to_mig(vdev)->config_lock);
	mig_migration_init(to_mig(vdev));
	return 0;
}

const struct vfio_device_ops mig_vfio_ops = {
	.name = "mig-mdev",
	.init = mig_init,
	.open_device = mig_open_device,
	.close_device = mig_close_device,
	.read = mig_read,
	.write = mig_write,
	.mmap = mig_mmap,
	.ioctl = mig_ioctl,
	.request = mig_request,
	MIG_VFIO_RELEASE_OP
	MIG_VFIO_IOMMUFD_OPS
	MIG_VFIO_DETACH_OP
	MIG_VFIO_REGION_OP
};
