// SPDX-License-Identifier: GPL-2.0
/*
 * Struct pages for extents, without which O_DIRECT and the like give EFAULT.
 *
 * They take 1/64 of what they describe, and the BAR can be far larger than guest RAM. So a chunk
 * of it gets them when it is first allocated, and keeps them until the device goes.
 */
#include <linux/delay.h>
#include <linux/memremap.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <uapi/linux/mig_pci.h>

#include "pages.h"

/* On x86 the kernel allocates struct pages for this much at a time anyway. */
#define CHUNK_SIZE	SZ_128M
#define CHUNK_EXTENTS	(CHUNK_SIZE >> MIG_EXTENT_SHIFT)
#define CHUNK_COST	(CHUNK_SIZE / PAGE_SIZE * sizeof(struct page))
/* No process is charged for them, so all slices together may take only this part of RAM. */
#define RAM_SHARE	8

/*
 * Pages let a process hand an extent to any device, and nothing here can tell whether that one
 * reaches a BAR. Most virtio devices do not: they hang, or report a read that they have not done.
 */
static bool direct_io;
module_param(direct_io, bool, 0644);
MODULE_PARM_DESC(direct_io, "Allow O_DIRECT on new pinned memory; unsafe with most virtio devices");

static atomic_long_t total_cost;

void mig_guest_pages_init(struct mig_guest_pages *pages, struct pci_dev *pdev)
{
	pages->pdev = pdev;
	mutex_init(&pages->lock);
	xa_init(&pages->chunks);
}

static u32 last_chunk(struct mig_extent_run run)
{
	return (run.first + run.count - 1) / CHUNK_EXTENTS;
}

static int add_chunk(struct mig_guest_pages *pages, u32 chunk)
{
	struct resource *bar = &pages->pdev->resource[MIG_PCI_BAR_EXTENTS];
	struct dev_pagemap *pgmap = kzalloc(sizeof(*pgmap), GFP_KERNEL);
	int ret;

	if (!pgmap)
		return -ENOMEM;
	pgmap->type = MEMORY_DEVICE_GENERIC;
	pgmap->nr_range = 1;
	pgmap->range.start = bar->start + (u64)chunk * CHUNK_SIZE;
	pgmap->range.end = min_t(u64, pgmap->range.start + CHUNK_SIZE - 1, bar->end);

	ret = -ENOMEM;
	if (atomic_long_add_return(CHUNK_COST, &total_cost) >
	    totalram_pages() / RAM_SHARE * PAGE_SIZE)
		goto err_cost;
	ret = PTR_ERR_OR_ZERO(memremap_pages(pgmap, dev_to_node(&pages->pdev->dev)));
	if (ret)
		goto err_cost;
	ret = xa_insert(&pages->chunks, chunk, pgmap, GFP_KERNEL);
	if (ret)
		goto err_pages;
	return 0;

err_pages:
	memunmap_pages(pgmap);
err_cost:
	atomic_long_sub(CHUNK_COST, &total_cost);
	kfree(pgmap);
	return ret;
}

/* An extent that gets none is still good for everything else. */
void mig_guest_pages_add(struct mig_guest_pages *pages, struct mig_extent_run run)
{
	u32 chunk = run.first / CHUNK_EXTENTS;
	int ret = 0;

	if (!READ_ONCE(direct_io))
		return;
	mutex_lock(&pages->lock);
	for (; chunk <= last_chunk(run) && !ret && !pages->dead; chunk++)
		if (!xa_load(&pages->chunks, chunk) && !fatal_signal_pending(current))
			ret = add_chunk(pages, chunk);
	if (ret)
		dev_warn_once(&pages->pdev->dev, "no O_DIRECT on some pinned memory: %s\n",
			      ret == -ENOMEM ? "its struct pages need more guest RAM" :
			      "its BAR is beyond the kernel's linear mapping");
	mutex_unlock(&pages->lock);
}

/* Whether to map @run by its pages. If so, they last as long as the device. */
bool mig_guest_pages_cover(struct mig_guest_pages *pages, struct mig_extent_run run)
{
	u32 chunk;

	for (chunk = run.first / CHUNK_EXTENTS; chunk <= last_chunk(run); chunk++)
		if (!xa_load(&pages->chunks, chunk))
			return false;
	return READ_ONCE(direct_io);
}

/* A page that nothing uses has one reference, which is never dropped. */
static bool any_in_use(u64 start, u64 size)
{
	unsigned long pfn;

	for (pfn = PHYS_PFN(start); pfn < PHYS_PFN(start + size); pfn++)
		if (page_ref_count(pfn_to_page(pfn)) > 1)
			return true;
	return false;
}

/* Whether I/O still holds an extent that is mapped nowhere. The caller keeps the device. */
bool mig_guest_pages_busy(struct mig_guest_pages *pages, u32 extent)
{
	struct dev_pagemap *pgmap = xa_load(&pages->chunks, extent / CHUNK_EXTENTS);

	return pgmap && any_in_use(pgmap->range.start + extent % CHUNK_EXTENTS * MIG_EXTENT_SIZE,
				   MIG_EXTENT_SIZE);
}

/* The next device may get the same addresses, so this waits for I/O that still holds pages. */
void mig_guest_pages_destroy(struct mig_guest_pages *pages)
{
	struct dev_pagemap *pgmap;
	unsigned int waits = 0;
	unsigned long chunk;

	mutex_lock(&pages->lock);
	pages->dead = true;
	mutex_unlock(&pages->lock);

	xa_for_each(&pages->chunks, chunk, pgmap) {
		while (any_in_use(pgmap->range.start, range_len(&pgmap->range))) {
			if (++waits % 100 == 10)
				pci_warn(pages->pdev, "waiting for I/O on pinned memory; %s\n",
					 "end the programs that used the slice");
			msleep(100);
		}
		xa_erase(&pages->chunks, chunk);
		memunmap_pages(pgmap);
		atomic_long_sub(CHUNK_COST, &total_cost);
		kfree(pgmap);
	}
}
