/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_PAGES_H
#define _MIG_GUEST_PAGES_H

#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/xarray.h>
#include <uapi/linux/mig_channel.h>

/**
 * struct mig_guest_pages - the struct pages of a slice's extents
 * @pdev: the slice's PCI function
 * @lock: guards @dead, and changes to @chunks
 * @dead: no more may be added
 * @chunks: a struct dev_pagemap for each part of the BAR that has pages
 */
struct mig_guest_pages {
	struct pci_dev *pdev;
	struct mutex lock;	/* see above */
	bool dead;
	struct xarray chunks;
};

#ifdef CONFIG_ZONE_DEVICE
void mig_guest_pages_init(struct mig_guest_pages *pages, struct pci_dev *pdev);
void mig_guest_pages_destroy(struct mig_guest_pages *pages);
void mig_guest_pages_add(struct mig_guest_pages *pages, struct mig_extent_run run);
bool mig_guest_pages_cover(struct mig_guest_pages *pages, struct mig_extent_run run);
bool mig_guest_pages_busy(struct mig_guest_pages *pages, u32 extent);
#else
static inline void mig_guest_pages_init(struct mig_guest_pages *pages, struct pci_dev *pdev) {}
static inline void mig_guest_pages_destroy(struct mig_guest_pages *pages) {}
static inline void mig_guest_pages_add(struct mig_guest_pages *pages, struct mig_extent_run run) {}

static inline bool mig_guest_pages_cover(struct mig_guest_pages *pages, struct mig_extent_run run)
{
	return false;
}

static inline bool mig_guest_pages_busy(struct mig_guest_pages *pages, u32 extent)
{
	return false;
}
#endif

#endif /* _MIG_GUEST_PAGES_H */
