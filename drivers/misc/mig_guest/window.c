// SPDX-License-Identifier: GPL-2.0
/* Maps a channel's part of the window. bars.c has seen to it that this is write-back. */
#include <uapi/linux/mig_pci.h>

#include "blank.h"
#include "channel.h"
#include "compat.h"
#include "window.h"

static unsigned long first_pfn(struct mig_guest_channel *channel)
{
	return PHYS_PFN(pci_resource_start(channel->guest->pdev, MIG_PCI_BAR_WINDOW) +
			(u64)channel->index * channel->guest->channel_size);
}

/* Pages are mapped here and not in mmap(), where an unplug could not find them yet. */
static vm_fault_t window_fault(struct vm_fault *vmf)
{
	struct mig_guest_channel *channel = vmf->vma->vm_file->private_data;
	vm_fault_t ret;

	down_read(&channel->guest->lock);
	if (channel->guest->gone)
		ret = mig_guest_blank_fault(&channel->blanks, vmf->pgoff, vmf);
	else
		ret = vmf_insert_pfn(vmf->vma, vmf->address, first_pfn(channel) + vmf->pgoff);
	up_read(&channel->guest->lock);
	return ret;
}

static const struct vm_operations_struct window_vm_ops = {
	.fault = window_fault,
};

int mig_guest_window_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct mig_guest_channel *channel = file->private_data;
	pgoff_t pages = channel->guest->channel_size >> PAGE_SHIFT;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff >= pages ||
	    vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	vma->vm_ops = &window_vm_ops;
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}
