/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_BLANK_H
#define _MIG_GUEST_BLANK_H

#include <linux/mm.h>
#include <linux/xarray.h>

vm_fault_t mig_guest_blank_fault(struct xarray *blanks, pgoff_t index, struct vm_fault *vmf);
void mig_guest_blanks_free(struct xarray *blanks);

#endif /* _MIG_GUEST_BLANK_H */
