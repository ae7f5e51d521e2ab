// SPDX-License-Identifier: GPL-2.0
/* The descriptor that MIG_CHANNEL_OPEN_EXTENTS gives. See <uapi/linux/mig_channel.h>. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "blank.h"
#include "compat.h"
#include "extent.h"
#include "extent_file.h"

#define EXTENT_PAGES	(MIG_EXTENT_SIZE >> PAGE_SHIFT)

/* The page of the BAR that is at @pgoff in the file's mapping. */
static pgoff_t bar_page(struct mig_guest *guest, pgoff_t pgoff)
{
	return pgoff - (mig_guest_extent_pos(guest, 0) >> PAGE_SHIFT);
}

static vm_fault_t insert(struct vm_area_struct *vma, unsigned long address, unsigned long pfn)
{
	if (vma->vm_flags & VM_PFNMAP)
		return vmf_insert_pfn(vma, address, pfn);
	return vmf_insert_page(vma, address, pfn_to_page(pfn));
}

/* Maps as much of the extent as lies in the VMA, which saves hundreds of faults. */
static vm_fault_t map_extent(struct mig_guest *guest, struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	unsigned long base = PHYS_PFN(pci_resource_start(guest->pdev, MIG_PCI_BAR_EXTENTS));
	pgoff_t first = round_down(bar_page(guest, vmf->pgoff), EXTENT_PAGES);
	pgoff_t start = bar_page(guest, vma->vm_pgoff);
	pgoff_t end = min(first + EXTENT_PAGES, start + vma_pages(vma));
	vm_fault_t ret = VM_FAULT_NOPAGE;
	pgoff_t page;

	for (page = max(first, start); page < end && ret == VM_FAULT_NOPAGE; page++)
		ret = insert(vma, vma->vm_start + ((page - start) << PAGE_SHIFT), base + page);
	return ret;
}

/* After an unplug all extents share one's worth of blanks: they can be larger than guest RAM. */
static vm_fault_t map_blank(struct mig_guest_channel *channel, struct vm_fault *vmf)
{
	pgoff_t page = bar_page(channel->guest, vmf->pgoff);

	return mig_guest_blank_fault(&channel->blanks, vmf->pgoff - round_down(page, EXTENT_PAGES),
				     vmf);
}

static vm_fault_t extents_fault(struct vm_fault *vmf)
{
	struct mig_guest_channel *channel = vmf->vma->vm_file->private_data;
	struct mig_guest *guest = channel->guest;
	struct mig_extent_run run = { bar_page(guest, vmf->pgoff) / EXTENT_PAGES, 1 };
	vm_fault_t ret = VM_FAULT_SIGBUS;

	down_read(&guest->lock);
	mutex_lock(&guest->owners_lock);
	if (mig_guest_extents_owned(channel, run))
		ret = guest->gone ? map_blank(channel, vmf) : map_extent(guest, vmf);
	mutex_unlock(&guest->owners_lock);
	up_read(&guest->lock);
	return ret;
}

static const struct vm_operations_struct extents_vm_ops = {
	.fault = extents_fault,
};

static int extents_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct mig_guest_channel *channel = file->private_data;
	struct mig_guest *guest = channel->guest;
	pgoff_t pages = guest->nr_extents * EXTENT_PAGES;
	struct mig_extent_run run;
	bool owned, has_pages;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_pgoff >= pages || vma_pages(vma) > pages - vma->vm_pgoff)
		return -EACCES;
	run.first = vma->vm_pgoff / EXTENT_PAGES;
	run.count = DIV_ROUND_UP(vma->vm_pgoff + vma_pages(vma), EXTENT_PAGES) - run.first;
	mutex_lock(&guest->owners_lock);
	owned = mig_guest_extents_owned(channel, run);
	mutex_unlock(&guest->owners_lock);
	if (!owned)
		return -EACCES;

	has_pages = mig_guest_pages_cover(&guest->pages, run);
	vma->vm_pgoff += mig_guest_extent_pos(guest, 0) >> PAGE_SHIFT;
	vma->vm_ops = &extents_vm_ops;
	vm_flags_set(vma, (has_pages ? VM_MIXEDMAP : VM_IO | VM_PFNMAP) | VM_DONTCOPY |
		     VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

static long extents_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct mig_guest_channel *channel = file->private_data;
	struct mig_extent_run run;
	int ret;

	if (cmd != MIG_EXTENTS_ALLOC && cmd != MIG_EXTENTS_RELEASE)
		return -ENOTTY;
	if (copy_from_user(&run, (void __user *)arg, sizeof(run)))
		return -EFAULT;
	if (!run.count)
		return -EINVAL;
	if (cmd == MIG_EXTENTS_RELEASE)
		return mig_guest_extents_release(channel, run);

	ret = mig_guest_extents_alloc(channel, &run);
	if (!ret && copy_to_user((void __user *)arg, &run, sizeof(run))) {
		mig_guest_extents_release(channel, run);
		ret = -EFAULT;
	}
	return ret;
}

/* Only tells the size; the position means nothing. */
static loff_t extents_llseek(struct file *file, loff_t offset, int whence)
{
	struct mig_guest_channel *channel = file->private_data;

	if (offset)
		return -EINVAL;
	return whence == SEEK_END ? (loff_t)channel->guest->nr_extents << MIG_EXTENT_SHIFT : 0;
}

static int extents_release(struct inode *inode, struct file *file)
{
	struct mig_guest_channel *channel = file->private_data;

	mig_guest_extents_release_all(channel);
	atomic_set_release(&channel->has_extents_file, 0);
	fput(channel->file);
	return 0;
}

static const struct file_operations extents_fops = {
	.owner = THIS_MODULE,
	.release = extents_release,
	.unlocked_ioctl = extents_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.llseek = extents_llseek,
	.mmap = extents_mmap,
};

/* Returns the descriptor. */
int mig_guest_extent_file_open(struct mig_guest_channel *channel)
{
	struct file *file;
	int fd, ret;

	if (!channel->guest->nr_extents)
		return -EOPNOTSUPP;
	ret = atomic_read(&channel->error) ?: mig_guest_extents_prepare(channel->guest);
	if (ret)
		return ret;
	if (atomic_xchg(&channel->has_extents_file, 1))
		return -EBUSY;

	fd = get_unused_fd_flags(O_CLOEXEC);
	ret = fd;
	if (fd < 0)
		goto err_busy;
	file = anon_inode_getfile("[mig-extents]", &extents_fops, channel, O_RDWR);
	ret = PTR_ERR_OR_ZERO(file);
	if (ret)
		goto err_fd;
	/* With the channel's mapping, one call unmaps all that the process has. */
	file->f_mapping = get_file(channel->file)->f_mapping;
	fd_install(fd, file);
	return fd;

err_fd:
	put_unused_fd(fd);
err_busy:
	atomic_set(&channel->has_extents_file, 0);
	return ret;
}
