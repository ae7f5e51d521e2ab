/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_COMPAT_H
#define _MIG_COMPAT_H

/* Every difference between Linux 6.1 and today. Kbuild defines the HAVE_ macros. */

#include <linux/eventfd.h>
#include <linux/mm.h>
#include <linux/shmem_fs.h>
#include <linux/vfio.h>
#include <net/genetlink.h>

#ifdef HAVE_VFIO_FREE_DEVICE
#define MIG_VFIO_RELEASE_OP	.release = vfio_free_device,
#else
#define MIG_VFIO_RELEASE_OP
#endif

#ifdef HAVE_VFIO_IOMMUFD
#define MIG_VFIO_IOMMUFD_OPS					\
	.bind_iommufd = vfio_iommufd_emulated_bind,		\
	.unbind_iommufd = vfio_iommufd_emulated_unbind,		\
	.attach_ioas = vfio_iommufd_emulated_attach_ioas,
#else
#define MIG_VFIO_IOMMUFD_OPS
#endif

#ifdef HAVE_VFIO_DETACH_IOAS
#define MIG_VFIO_DETACH_OP	.detach_ioas = vfio_iommufd_emulated_detach_ioas,
#else
#define MIG_VFIO_DETACH_OP
#endif

/* With this op, the core keeps VFIO_DEVICE_GET_REGION_INFO from the driver's ioctl. */
#ifdef HAVE_VFIO_REGION_INFO_OP
#define MIG_VFIO_REGION_OP	.get_region_info_caps = mig_region_info,
#else
#define MIG_VFIO_REGION_OP
#endif

#ifdef HAVE_VFIO_DATA_SIZE
#define MIG_VFIO_DATA_SIZE_OP	.migration_get_data_size = mig_get_data_size,
#else
#define MIG_VFIO_DATA_SIZE_OP
#endif

/* Without its bitmaps, VFIO would start a dirty log and then fail every report. */
#ifdef HAVE_OPTIONAL_IOVA_BITMAP
#define MIG_CAN_LOG		IS_ENABLED(CONFIG_IOMMUFD_DRIVER)
#else
#define MIG_CAN_LOG		true
#endif

#ifdef HAVE_EVENTFD_SIGNAL_COUNT
#define eventfd_signal(ctx)	eventfd_signal(ctx, 1)
#endif

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef HAVE_VFS_MMAP
#define vfs_mmap		call_mmap
#endif

#ifdef HAVE_SHMEM_VMA_FLAGS
#define MIG_SHMEM_NORESERVE	mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define MIG_SHMEM_NORESERVE	VM_NORESERVE
#endif

#ifndef HAVE_GENL_INFO_DUMP
#define genl_info_dump		genl_dumpit_info
#endif

#ifndef HAVE_GENL_SPLIT_OPS
#define genl_split_ops		genl_ops
#endif

#ifndef GENL_MCAST_CAP_NET_ADMIN
#define GENL_MCAST_CAP_NET_ADMIN	GENL_UNS_ADMIN_PERM
#endif

#endif /* _MIG_COMPAT_H */
