// SPDX-License-Identifier: GPL-2.0
/* The descriptor through which a worker holds and maps extents. A worker is not trusted. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "extent_file.h"
#include "window.h"

#define PAGES_PER_EXTENT	(MIG_EXTENT_SIZE >> PAGE_SHIFT)

/**
 * struct extent_file - guarded by nothing, since it never changes
 * @channel_file: keeps @set, and keeps the channel from passing to another guest process
 * @set: the lease's channels
 * @index: the worker's
 */
struct extent_file {
	struct file *channel_file;
	struct mig_channels *set;
	u32 index;
};

static u64 total_size(const struct extent_file *ef)
{
	return ef->set->extents.count * MIG_EXTENT_SIZE;
}

/* The pages must lie within the extents. */
static bool holds(const struct extent_file *ef, pgoff_t first, pgoff_t pages)
{
	struct mig_extent_run run = { .first = first / PAGES_PER_EXTENT };

	run.count = DIV_ROUND_UP(first + pages, PAGES_PER_EXTENT) - run.first;
	return mig_extents_have(&ef->set->extents, ef->index, MIG_END_WORKER, run);
}

static vm_fault_t extent_fault(struct vm_fault *vmf)
{
	struct extent_file *ef = vmf->vma->vm_file->private_data;
	vm_fault_t ret;

	if (vmf->pgoff >= total_size(ef) >> PAGE_SHIFT || !holds(ef, vmf->pgoff, 1))
		return VM_FAULT_SIGBUS;
	ret = mig_window_fault(ef->set->pinned, vmf);
	/*
	 * It may have been released meanwhile. If not, the page stays locked until it is mapped,
	 * so the sweep that must come before the extent's next owner will unmap it.
	 */
	if (ret & VM_FAULT_LOCKED && !holds(ef, vmf->pgoff, 1)) {
		unlock_page(vmf->page);
		put_page(vmf->page);
		return VM_FAULT_SIGBUS;
	}
	return ret;
}

static const struct vm_operations_struct extent_vm_ops = {
	.fault = extent_fault,
};

static int extent_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct extent_file *ef = file->private_data;
	int ret = mig_window_check_mmap(vma, vma->vm_pgoff, total_size(ef));

	if (ret)
		return ret;
	if (!holds(ef, vma->vm_pgoff, vma_pages(vma)))
		return -EACCES;
	vma->vm_ops = &extent_vm_ops;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

static int hold(struct extent_file *ef, struct mig_extent_run run)
{
	int ret = -EPIPE;

	mutex_lock(&ef->set->lock);
	if (mig_channel_state(ef->set, ef->index) == MIG_CHANNEL_OPEN)
		ret = mig_extents_hold(&ef->set->extents, ef->index, run);
	mutex_unlock(&ef->set->lock);
	return ret;
}

static int release(struct extent_file *ef, struct mig_extent_run run)
{
	struct mig_channels *set = ef->set;
	bool held;

	mutex_lock(&set->lock);
	held = mig_extents_have(&set->extents, ef->index, MIG_END_WORKER, run);
	if (held)
		mig_extents_release(&set->extents, ef->index, MIG_END_WORKER, run);
	mutex_unlock(&set->lock);
	if (!held)
		return -EACCES;
	/* If the guest still has them, its hypervisor only faults them in again. */
	unmap_mapping_range(set->pinned->f_mapping, run.first * MIG_EXTENT_SIZE,
			    run.count * MIG_EXTENT_SIZE, 0);
	mig_channels_sweep(set);
	return 0;
}

static long extent_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct extent_file *ef = file->private_data;
	struct mig_extent_run run;

	if (cmd != MIG_EXTENTS_HOLD && cmd != MIG_EXTENTS_RELEASE)
		return -ENOTTY;
	if (copy_from_user(&run, (void __user *)arg, sizeof(run)))
		return -EFAULT;
	if (!run.count)
		return -EINVAL;
	return cmd == MIG_EXTENTS_HOLD ? hold(ef, run) : release(ef, run);
}

/* Only tells the size; the position means nothing. */
static loff_t extent_llseek(struct file *file, loff_t offset, int whence)
{
	if (offset)
		return -EINVAL;
	return whence == SEEK_END ? total_size(file->private_data) : 0;
}

/*
 * If NVIDIA's driver has pinned a page for longer than this, the page only leaves the file.
 * The extent's next owner gets a new one.
 */
static void extent_file_free(struct extent_file *ef)
{
	struct mig_channels *set = ef->set;

	mutex_lock(&set->lock);
	mig_extents_release_all(&set->extents, ef->index, MIG_END_WORKER);
	set->channel[ef->index].has_extent_file = false;
	mutex_unlock(&set->lock);
	mig_channels_sweep(set);
	fput(ef->channel_file);
	kfree(ef);
}

static int extent_release(struct inode *inode, struct file *file)
{
	extent_file_free(file->private_data);
	return 0;
}

static const struct file_operations extent_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = extent_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.llseek = extent_llseek,
	.mmap = extent_mmap,
	.release = extent_release,
};

static int claim(struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];
	int ret = 0;

	mutex_lock(&set->lock);
	if (channel->ended)
		ret = -EPIPE;
	else if (channel->has_extent_file)
		ret = -EBUSY;
	else
		channel->has_extent_file = true;
	mutex_unlock(&set->lock);
	return ret;
}

/* Returns a descriptor. */
int mig_extent_file_open(struct file *channel_file, struct mig_channels *set, u32 index)
{
	struct extent_file *ef;
	struct file *file;
	int fd;

	if (!set->pinned)
		return -EOPNOTSUPP;
	ef = kzalloc(sizeof(*ef), GFP_KERNEL_ACCOUNT);
	fd = ef ? claim(set, index) : -ENOMEM;
	if (fd) {
		kfree(ef);
		return fd;
	}
	*ef = (struct extent_file){ get_file(channel_file), set, index };
	file = anon_inode_getfile("[mig-extents]", &extent_fops, ef, O_RDWR);
	if (IS_ERR(file)) {
		extent_file_free(ef);
		return PTR_ERR(file);
	}
	/* Reclaim and truncation find the worker's mappings through this. */
	file->f_mapping = set->pinned->f_mapping;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}
