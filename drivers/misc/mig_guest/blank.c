// SPDX-License-Identifier: GPL-2.0
/*
 * Guest RAM that stands in for a slice's memory after an unplug, so that a process gets an
 * error from its next call and not a SIGBUS.
 */
#include "blank.h"

/* Maps the page numbered @index in @blanks, which starts as zeros. */
vm_fault_t mig_guest_blank_fault(struct xarray *blanks, pgoff_t index, struct vm_fault *vmf)
{
	struct page *old, *page = alloc_page(GFP_HIGHUSER | __GFP_ZERO | __GFP_ACCOUNT);

	if (!page)
		return VM_FAULT_OOM;
	old = xa_cmpxchg(blanks, index, NULL, page, GFP_KERNEL_ACCOUNT);
	if (old)
		__free_page(page);
	if (xa_is_err(old))
		return VM_FAULT_OOM;
	if (vmf->vma->vm_flags & VM_PFNMAP)
		return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(old ?: page));
	return vmf_insert_page(vmf->vma, vmf->address, old ?: page);
}

/* None is mapped any more, but I/O may still hold some. */
void mig_guest_blanks_free(struct xarray *blanks)
{
	unsigned long index;
	struct page *page;

	xa_for_each(blanks, index, page)
		put_page(page);
	xa_destroy(blanks);
}
