/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The PCI function that a slice shows to a guest.
 * See Documentation/device.rst.
 */
#ifndef _UAPI_LINUX_MIG_PCI_H
#define _UAPI_LINUX_MIG_PCI_H

/* From the range set aside for experiments; both modules can override them. */
#define MIG_PCI_VENDOR_ID		0x1af4
#define MIG_PCI_DEVICE_ID		0x10f0

#define MIG_PCI_BAR_REGS		0
#define MIG_PCI_BAR_WINDOW		2
#define MIG_PCI_BAR_EXTENTS		4		/* with MIG_FEATURE_EXTENTS */

/* Regions of the register BAR are 64 KiB apart, the largest guest page. */
#define MIG_PCI_REGS_SIZE		0x40000
#define MIG_PCI_MSIX_TABLE		0x10000
#define MIG_PCI_MSIX_PBA		0x20000

/* Registers are 32 bits, little-endian. Unassigned ones read 0 and ignore writes. */
#define MIG_REG_MAGIC			0x00
#define  MIG_MAGIC			0x5347494d	/* "MIGS" */
#define MIG_REG_ABI			0x04
#define  MIG_ABI			1
#define MIG_REG_FEATURES		0x08		/* ignore unknown bits */
#define  MIG_FEATURE_FACTS		0x1
#define  MIG_FEATURE_EXTENTS		0x2
#define  MIG_FEATURE_RESET		0x4
#define MIG_REG_STATUS			0x0c
#define  MIG_STATUS_PENDING		0
#define  MIG_STATUS_READY		1
#define  MIG_STATUS_FAILED		2
#define  MIG_STATUS_REVOKED		3
#define MIG_REG_CHANNELS		0x10
#define MIG_REG_CHANNEL_SIZE		0x14
#define MIG_REG_EXTENTS			0x18		/* how many there are */
#define MIG_REG_FREE_EXTENTS		0x1c
#define MIG_REG_SLICE			0x20		/* UUID, in the order of its text */
#define  MIG_SLICE_BYTES		16
#define MIG_REG_PROFILE			0x30		/* name, padded with NULs */
#define  MIG_PROFILE_BYTES		32

/*
 * With MIG_FEATURE_FACTS: what the slice is. One that the host has not been told
 * reads 0, and any can change when the host's software is upgraded.
 */
#define MIG_REG_MEMORY_MIB		0x50
#define MIG_REG_SMS			0x54
#define MIG_REG_CAPABILITY		0x58		/* major << 16 | minor */
#define MIG_REG_CUDA_VERSION		0x5c		/* 1000 * major + 10 * minor */
#define MIG_REG_DRIVER_VERSION		0x60		/* text, padded with NULs */
#define  MIG_DRIVER_VERSION_BYTES	32
#define MIG_REG_MODEL			0x80		/* the GPU's name, padded with NULs */
#define  MIG_MODEL_BYTES		128

/* With MIG_FEATURE_RESET: writing 1 closes every channel, as after a kexec. */
#define MIG_REG_RESET			0x100

#define MIG_REG_CHANNEL_STRIDE		0x10
#define MIG_REG_CHANNEL(n)		(0x1000 + MIG_REG_CHANNEL_STRIDE * (n))
#define MIG_CHANNEL_STATE		0x0		/* read */
#define  MIG_CHANNEL_FREE		0
#define  MIG_CHANNEL_OPEN		1
#define  MIG_CHANNEL_DRAINING		2
#define MIG_CHANNEL_CONTROL		0x4		/* write */
#define  MIG_CONTROL_OPEN		1
#define  MIG_CONTROL_CLOSE		2
#define MIG_CHANNEL_DOORBELL		0x8		/* write any value */

/*
 * With MIG_FEATURE_EXTENTS: the slice's pinned memory, in extents that are numbered from the start
 * of their BAR. Each open channel has registers that name a run of them, and a command:
 *
 * ALLOC	Gives the channel the first free run of COUNT extents or, if there is none, the
 *		longest free run. FIRST and COUNT then name it. COUNT is 0 if none is free.
 * RELEASE	Gives back those extents of the run that are the channel's. Each is emptied and
 *		becomes free once the worker has released it too.
 */
#define MIG_EXTENT_SHIFT		21
#define MIG_EXTENT_SIZE			(1UL << MIG_EXTENT_SHIFT)
#define MIG_REG_RUN(n)			(0x8000 + MIG_REG_CHANNEL_STRIDE * (n))
#define MIG_RUN_FIRST			0x0
#define MIG_RUN_COUNT			0x4
#define MIG_RUN_COMMAND			0x8		/* write */
#define  MIG_RUN_ALLOC			1
#define  MIG_RUN_RELEASE		2

/* The status changed, or the host ended a channel. */
#define MIG_VECTOR_STATUS		0
#define MIG_VECTOR_CHANNEL(n)		(1 + (n))

#endif /* _UAPI_LINUX_MIG_PCI_H */
