/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_WINDOW_H
#define _MIG_GUEST_WINDOW_H

#include <linux/fs.h>

int mig_guest_window_mmap(struct file *file, struct vm_area_struct *vma);

#endif /* _MIG_GUEST_WINDOW_H */
