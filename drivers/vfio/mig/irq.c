// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts. The hypervisor emulates the MSI-X table and masks a vector by
 * changing its eventfd, so all that is kept here is eventfds and pending bits.
 */
#include <linux/slab.h>

#include "compat.h"
#include "irq.h"

int mig_irqs_init(struct mig_irqs *irqs, u32 vectors)
{
	spin_lock_init(&irqs->lock);
	irqs->vectors = vectors;
	irqs->triggers = kcalloc(MIG_IRQ_MSIX(vectors), sizeof(*irqs->triggers),
				 GFP_KERNEL_ACCOUNT);
	return irqs->triggers ? 0 : -ENOMEM;
}

void mig_irqs_destroy(struct mig_irqs *irqs)
{
	kfree(irqs->triggers);
}

static bool is_latched(const struct mig_irqs *irqs, u32 irq)
{
	return irqs->latched && irq >= MIG_IRQ_MSIX(0);
}

void mig_irqs_latch(struct mig_irqs *irqs, bool latched)
{
	u32 irq;

	spin_lock(&irqs->lock);
	irqs->latched = latched;
	for (irq = MIG_IRQ_MSIX(0); irq < MIG_IRQ_MSIX(irqs->vectors) && !latched; irq++)
		if (irqs->triggers[irq] && __test_and_clear_bit(irq, irqs->pending))
			eventfd_signal(irqs->triggers[irq]);
	spin_unlock(&irqs->lock);
}

void mig_irq_raise(struct mig_irqs *irqs, u32 irq)
{
	spin_lock(&irqs->lock);
	if (irqs->triggers[irq] && !is_latched(irqs, irq))
		eventfd_signal(irqs->triggers[irq]);
	else
		__set_bit(irq, irqs->pending);
	spin_unlock(&irqs->lock);
}

/* Takes over the reference to @trigger, which may be NULL. */
static void set_trigger(struct mig_irqs *irqs, u32 irq, struct eventfd_ctx *trigger)
{
	spin_lock(&irqs->lock);
	if (trigger && !is_latched(irqs, irq) && __test_and_clear_bit(irq, irqs->pending))
		eventfd_signal(trigger);
	swap(irqs->triggers[irq], trigger);
	spin_unlock(&irqs->lock);
	if (trigger)
		eventfd_ctx_put(trigger);
}

static void drop_triggers(struct mig_irqs *irqs, u32 first, u32 count)
{
	while (count--)
		set_trigger(irqs, first++, NULL);
}

void mig_irqs_disable(struct mig_irqs *irqs)
{
	drop_triggers(irqs, 0, MIG_IRQ_MSIX(irqs->vectors));
}

void mig_irqs_reset(struct mig_irqs *irqs)
{
	spin_lock(&irqs->lock);
	bitmap_clear(irqs->pending, MIG_IRQ_MSIX(0), irqs->vectors);
	spin_unlock(&irqs->lock);
}

u32 mig_irqs_count(const struct mig_irqs *irqs, u32 index)
{
	if (index == VFIO_PCI_MSIX_IRQ_INDEX)
		return irqs->vectors;
	return index == VFIO_PCI_ERR_IRQ_INDEX || index == VFIO_PCI_REQ_IRQ_INDEX;
}

static u32 first_irq(u32 index)
{
	if (index == VFIO_PCI_MSIX_IRQ_INDEX)
		return MIG_IRQ_MSIX(0);
	return index == VFIO_PCI_ERR_IRQ_INDEX ? MIG_IRQ_ERR : MIG_IRQ_REQ;
}

/* A bad descriptor anywhere in @fds changes nothing. */
static int set_eventfds(struct mig_irqs *irqs, u32 first, u32 count, const s32 *fds)
{
	struct eventfd_ctx **triggers;
	int ret = 0;
	u32 i;

	triggers = kcalloc(count, sizeof(*triggers), GFP_KERNEL_ACCOUNT);
	if (!triggers)
		return -ENOMEM;
	for (i = 0; i < count && !ret; i++) {
		if (fds[i] >= 0)
			triggers[i] = eventfd_ctx_fdget(fds[i]);
		ret = PTR_ERR_OR_ZERO(triggers[i]);
	}
	for (i = 0; i < count; i++) {
		if (!ret)
			set_trigger(irqs, first + i, triggers[i]);
		else if (!IS_ERR_OR_NULL(triggers[i]))
			eventfd_ctx_put(triggers[i]);
	}
	kfree(triggers);
	return ret;
}

/* @set has passed vfio_set_irqs_validate_and_prepare(). */
int mig_irqs_set(struct mig_irqs *irqs, const struct vfio_irq_set *set, const void *data)
{
	u32 i, first = first_irq(set->index);
	const u8 *chosen = data;

	if ((set->flags & VFIO_IRQ_SET_ACTION_TYPE_MASK) != VFIO_IRQ_SET_ACTION_TRIGGER)
		return -ENOTTY;
	if (set->flags & VFIO_IRQ_SET_DATA_EVENTFD)
		return set_eventfds(irqs, first + set->start, set->count, data);
	if (!set->count && set->flags & VFIO_IRQ_SET_DATA_NONE)
		drop_triggers(irqs, first, mig_irqs_count(irqs, set->index));
	for (i = 0; i < set->count; i++)
		if (!chosen || chosen[i])
			mig_irq_raise(irqs, first + set->start + i);
	return 0;
}

/* One 32-bit word of the pending bit array. */
u32 mig_irqs_pba(struct mig_irqs *irqs, u32 word)
{
	u32 bit, value = 0;

	spin_lock(&irqs->lock);
	for (bit = 0; bit < 32 && word * 32 + bit < irqs->vectors; bit++)
		if (test_bit(MIG_IRQ_MSIX(word * 32 + bit), irqs->pending))
			value |= BIT(bit);
	spin_unlock(&irqs->lock);
	return value;
}
