/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_IRQ_H
#define _MIG_IRQ_H

#include <linux/bitmap.h>
#include <linux/spinlock.h>
#include <linux/vfio.h>
#include <uapi/linux/mig_mdev.h>
#include <uapi/linux/mig_pci.h>

/* The interrupts of all VFIO indexes, numbered in one row. */
#define MIG_IRQ_ERR		0
#define MIG_IRQ_REQ		1
#define MIG_IRQ_MSIX(vector)	(2 + (vector))
#define MIG_IRQ_MAX		MIG_IRQ_MSIX(MIG_VECTOR_CHANNEL(MIG_MDEV_MAX_CHANNELS))

/**
 * struct mig_irqs - the interrupts of a lease
 * @lock: guards @triggers' entries, @latched and @pending
 * @vectors: size of the MSI-X table
 * @triggers: an eventfd or NULL for each interrupt
 * @latched: the device is stopped, so its MSI-X interrupts wait
 * @pending: raised while there was no eventfd, or while latched
 */
struct mig_irqs {
	spinlock_t lock; /* see above */
	u32 vectors;
	struct eventfd_ctx **triggers;
	bool latched;
	DECLARE_BITMAP(pending, MIG_IRQ_MAX);
};

int mig_irqs_init(struct mig_irqs *irqs, u32 vectors);
void mig_irqs_destroy(struct mig_irqs *irqs);
void mig_irqs_disable(struct mig_irqs *irqs);
void mig_irqs_reset(struct mig_irqs *irqs);
void mig_irqs_latch(struct mig_irqs *irqs, bool latched);
u32 mig_irqs_count(const struct mig_irqs *irqs, u32 index);
int mig_irqs_set(struct mig_irqs *irqs, const struct vfio_irq_set *set, const void *data);
void mig_irq_raise(struct mig_irqs *irqs, u32 irq);
u32 mig_irqs_pba(struct mig_irqs *irqs, u32 word);

#endif /* _MIG_IRQ_H */
