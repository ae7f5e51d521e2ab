// SPDX-License-Identifier: GPL-2.0
/*
 * The memory behind the window's BAR, and the extents': a shmem file that belongs to one lease.
 * It costs nothing until it is touched, and a mapping that outlives the lease keeps the old file.
 */
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/mount.h>
#include <linux/nodemask.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <uapi/linux/mig_pci.h>

#include "compat.h"
#include "window.h"

/* The window's @size bytes come after a header, for MIG_DEVICE_OPEN_WINDOW. */
struct file *mig_window_create(u64 size)
{
	struct file *file = shmem_file_setup("mig-window", MIG_WINDOW_HEADER_SIZE + size,
					     MIG_SHMEM_NORESERVE);

	if (!IS_ERR(file))
		SHMEM_I(file_inode(file))->seals |= F_SEAL_SHRINK | F_SEAL_GROW;
	return file;
}

/* For the hypervisor only. Returns a descriptor. */
int mig_window_open(struct file *window)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);

	if (fd >= 0)
		fd_install(fd, get_file(window));
	return fd;
}

/* A huge page that spanned two extents would show one channel's memory to another's worker. */
static bool can_be_huge(void)
{
	return IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE) && PMD_SIZE <= MIG_EXTENT_SIZE &&
	       has_transparent_hugepage();
}

/* Huge pages and a preferred node are options of a mount, so the file gets its own. */
struct file *mig_window_create_huge(u64 size, int node)
{
	struct file_system_type *tmpfs = get_fs_type("tmpfs");
	char options[48] = "";
	struct vfsmount *mnt;
	struct file *file;
	int len = 0;

	if (!tmpfs)
		return ERR_PTR(-ENODEV);
	if (can_be_huge())
		len = scnprintf(options, sizeof(options), "huge=always,");
	if (node != NUMA_NO_NODE && node_state(node, N_MEMORY))
		scnprintf(options + len, sizeof(options) - len, "mpol=prefer:%d", node);
	/* tmpfs is built in, so there is no reference to its module to drop. */
	mnt = vfs_kern_mount(tmpfs, SB_KERNMOUNT, tmpfs->name, options);
	if (IS_ERR(mnt))
		return ERR_CAST(mnt);
	file = shmem_file_setup_with_mnt(mnt, "mig-extents", size, MIG_SHMEM_NORESERVE);
	mntput(mnt);
	return file;
}

/* Swapped pages have entries too. */
bool mig_window_is_empty(struct file *window)
{
	return mapping_empty(window->f_mapping);
}

/* Frees a range, which then reads as zeros through every mapping. */
void mig_window_empty(struct file *window, u64 pos, u64 size)
{
	if (mig_window_is_empty(window))
		return;
	unmap_mapping_range(window->f_mapping, pos, size, 0);
	shmem_truncate_range(file_inode(window), pos, pos + size - 1);
}

/* The caller has checked the range. */
ssize_t mig_window_access(struct file *window, char __user *buf, size_t count, u64 pos,
			  bool write)
{
	size_t done, len, left;

	for (done = 0; done < count; done += len, pos += len) {
		struct page *page;
		void *data;

		if (fatal_signal_pending(current))
			return -EINTR;
		page = shmem_read_mapping_page(window->f_mapping, pos >> PAGE_SHIFT);
		if (IS_ERR(page))
			return PTR_ERR(page);

		len = min_t(size_t, count - done, PAGE_SIZE - offset_in_page(pos));
		data = kmap_local_page(page) + offset_in_page(pos);
		if (write) {
			left = copy_from_user(data, buf + done, len);
			flush_dcache_page(page);
			set_page_dirty_lock(page);
		} else {
			left = copy_to_user(buf + done, data, len);
		}
		kunmap_local(data);
		put_page(page);
		if (left)
			return -EFAULT;
		cond_resched();
	}
	return count;
}

/* How many bytes have been touched. */
u64 mig_window_present(struct file *window)
{
	return (u64)READ_ONCE(SHMEM_I(file_inode(window))->alloced) << PAGE_SHIFT;
}

/*
 * Copies the first run of pages from @pos to @end that are not all zeros, as far as there is
 * @room, and moves @pos to its start. Returns its size, or 0. An untouched page stays so.
 */
ssize_t mig_window_gather(struct file *window, u64 *pos, u64 end, u8 *buf, size_t room)
{
	unsigned long index = *pos >> PAGE_SHIFT, last = (end >> PAGE_SHIFT) - 1;
	size_t size = 0;

	for (; index <= last && size + PAGE_SIZE <= room; index++) {
		struct page *page;

		if (!xa_find(&window->f_mapping->i_pages, &index, last, XA_PRESENT) ||
		    (size && (u64)index << PAGE_SHIFT != *pos + size))
			break;
		page = shmem_read_mapping_page(window->f_mapping, index);
		if (IS_ERR(page))
			return PTR_ERR(page);
		memcpy_from_page(buf + size, page, 0, PAGE_SIZE);
		put_page(page);
		cond_resched();
		if (!memchr_inv(buf + size, 0, PAGE_SIZE))
			continue;
		if (!size)
			*pos = (u64)index << PAGE_SHIFT;
		size += PAGE_SIZE;
	}
	return size;
}

/* The caller has checked the range. */
int mig_window_fill(struct file *window, u64 pos, const u8 *buf, size_t count)
{
	size_t len;

	for (; count; count -= len, pos += len, buf += len) {
		struct page *page = shmem_read_mapping_page(window->f_mapping, pos >> PAGE_SHIFT);

		if (IS_ERR(page))
			return PTR_ERR(page);
		len = min_t(size_t, count, PAGE_SIZE - offset_in_page(pos));
		memcpy_to_page(page, offset_in_page(pos), buf, len);
		set_page_dirty_lock(page);
		put_page(page);
	}
	return 0;
}

/* Whether @vma, starting at page @pgoff, is shared and lies within @size bytes. */
int mig_window_check_mmap(struct vm_area_struct *vma, pgoff_t pgoff, u64 size)
{
	pgoff_t pages = size >> PAGE_SHIFT;

	if (!(vma->vm_flags & VM_SHARED) || pgoff >= pages || vma_pages(vma) > pages - pgoff)
		return -EINVAL;
	return 0;
}

/*
 * For the hypervisor only: whoever has such a mapping can reach the whole file
 * through mremap() or remap_file_pages().
 */
int mig_window_mmap(struct file *window, struct vm_area_struct *vma, pgoff_t pgoff)
{
	int ret = mig_window_check_mmap(vma, pgoff, i_size_read(file_inode(window)));

	if (ret)
		return ret;
	vma->vm_pgoff = pgoff;
	vma_set_file(vma, window);
	return vfs_mmap(window, vma);
}

/* For a file that shares the window's f_mapping. The caller has checked the offset. */
vm_fault_t mig_window_fault(struct file *window, struct vm_fault *vmf)
{
	struct page *page = shmem_read_mapping_page(window->f_mapping, vmf->pgoff);

	if (IS_ERR(page))
		return vmf_error(PTR_ERR(page));
	lock_page(page);
	/* The hypervisor can punch holes with madvise(). */
	if (page_folio(page)->mapping != window->f_mapping) {
		unlock_page(page);
		put_page(page);
		return VM_FAULT_NOPAGE;
	}
	vmf->page = page;
	return VM_FAULT_LOCKED;
}
