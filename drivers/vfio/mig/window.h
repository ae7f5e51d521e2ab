/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_WINDOW_H
#define _MIG_WINDOW_H

#include <linux/fs.h>
#include <linux/mm_types.h>
#include <uapi/linux/mig_channel.h>

struct file *mig_window_create(u64 size);
int mig_window_open(struct file *window);
struct file *mig_window_create_huge(u64 size, int node);
bool mig_window_is_empty(struct file *window);
void mig_window_empty(struct file *window, u64 pos, u64 size);
ssize_t mig_window_access(struct file *window, char __user *buf, size_t count, u64 pos,
			  bool write);
u64 mig_window_present(struct file *window);
ssize_t mig_window_gather(struct file *window, u64 *pos, u64 end, u8 *buf, size_t room);
int mig_window_fill(struct file *window, u64 pos, const u8 *buf, size_t count);
int mig_window_check_mmap(struct vm_area_struct *vma, pgoff_t pgoff, u64 size);
int mig_window_mmap(struct file *window, struct vm_area_struct *vma, pgoff_t pgoff);
vm_fault_t mig_window_fault(struct file *window, struct vm_fault *vmf);

#endif /* _MIG_WINDOW_H */
