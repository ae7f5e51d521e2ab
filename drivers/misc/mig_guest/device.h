/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_DEVICE_H
#define _MIG_GUEST_DEVICE_H

#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/pci.h>
#include <linux/rwsem.h>
#include <linux/slab.h>

#include "pages.h"

/**
 * struct mig_guest - one slice
 * @ref: held by the driver's binding and by each channel
 * @misc: /dev/mig-guestN
 * @name: of that node
 * @id: its N
 * @pdev: the PCI function
 * @regs: its register BAR
 * @features: the host's MIG_FEATURE_ bits
 * @channel_size: of each channel's part of the window
 * @lock: for writing, guards the members up to @channels; for reading, keeps the
 *	device present and its BARs in place
 * @gone: unplugged, unbound or shut down; @pdev and @regs may not be used
 * @has_vectors: MSI-X is on
 * @nr_channels: at most as many as have a vector
 * @nr_extents: 0 if there are none, or their BAR has no address
 * @mapped: the BARs that mig_guest_bars_map() has mapped, by number
 * @channels: those that a file holds
 * @owners_lock: guards @owners
 * @owners: of each extent, once a process has asked for extents; see extent.c
 * @pages: the extents' struct pages
 */
struct mig_guest {
	struct kref ref;
	struct miscdevice misc;
	char name[24];
	int id;
	struct pci_dev *pdev;
	void __iomem *regs;
	u32 features;
	u32 channel_size;

	struct rw_semaphore lock;
	bool gone;
	bool has_vectors;
	u32 nr_channels;
	u32 nr_extents;
	void *mapped[PCI_STD_NUM_BARS];
	struct list_head channels;

	struct mutex owners_lock;	/* see above */
	u16 *owners;
	struct mig_guest_pages pages;
};

static inline void mig_guest_free(struct kref *ref)
{
	struct mig_guest *guest = container_of(ref, struct mig_guest, ref);

	kvfree(guest->owners);
	kfree(guest);
}

static inline void mig_guest_put(struct mig_guest *guest)
{
	kref_put(&guest->ref, mig_guest_free);
}

#endif /* _MIG_GUEST_DEVICE_H */
