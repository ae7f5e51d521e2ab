// SPDX-License-Identifier: GPL-2.0
/* A channel's life: its number, its registers and its interrupts. */
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/sched/signal.h>
#include <uapi/linux/mig_pci.h>

#include "bars.h"
#include "blank.h"
#include "channel.h"

#define WATCH_PERIOD	(5 * HZ)

static void __iomem *channel_reg(struct mig_guest *guest, u32 index, u32 reg)
{
	return guest->regs + MIG_REG_CHANNEL(index) + reg;
}

static int status_error(struct mig_guest *guest)
{
	switch (readl(guest->regs + MIG_REG_STATUS)) {
	case MIG_STATUS_PENDING:
	case MIG_STATUS_READY:
		return 0;
	case MIG_STATUS_REVOKED:
		return -EKEYREVOKED;
	case U32_MAX:
		return -ENODEV;
	default:
		return -EIO;
	}
}

static void end(struct mig_guest_channel *channel, int error)
{
	atomic_cmpxchg(&channel->error, 0, error);
	wake_up_all(&channel->wait);
}

/* Asks the host, and returns why the channel has ended or 0. The caller keeps the device. */
int mig_guest_channel_check(struct mig_guest_channel *channel)
{
	struct mig_guest *guest = channel->guest;

	if (!atomic_read(&channel->error) &&
	    readl(channel_reg(guest, channel->index, MIG_CHANNEL_STATE)) != MIG_CHANNEL_OPEN)
		end(channel, status_error(guest) ?: -EPIPE);
	return atomic_read(&channel->error);
}

/* Join the wait queue first, or a watch that is just ending may be the last. */
void mig_guest_channel_watch(struct mig_guest_channel *channel)
{
	queue_delayed_work(system_freezable_wq, &channel->watch, WATCH_PERIOD);
}

/* No interrupt tells a VM that it was restored from a snapshot, without its channels. */
static void watch(struct work_struct *work)
{
	struct mig_guest_channel *channel = container_of(work, typeof(*channel), watch.work);

	if (!wq_has_sleeper(&channel->wait))
		return;
	down_read(&channel->guest->lock);
	if (!mig_guest_channel_check(channel))
		mig_guest_channel_watch(channel);
	up_read(&channel->guest->lock);
}

static irqreturn_t status_interrupt(int irq, void *channel)
{
	mig_guest_channel_check(channel);
	return IRQ_HANDLED;
}

static irqreturn_t doorbell_interrupt(int irq, void *arg)
{
	struct mig_guest_channel *channel = arg;

	atomic_set_release(&channel->rung, 1);
	wake_up_all(&channel->wait);
	return IRQ_HANDLED;
}

static int irq_of(struct mig_guest_channel *channel, u32 vector)
{
	return pci_irq_vector(channel->guest->pdev, vector);
}

/* Each vector costs the hypervisor work, so this waits for the first open. */
static int enable_vectors(struct mig_guest *guest)
{
	int vectors;

	if (guest->has_vectors)
		return 0;
	vectors = pci_alloc_irq_vectors(guest->pdev, MIG_VECTOR_CHANNEL(1),
					MIG_VECTOR_CHANNEL(guest->nr_channels), PCI_IRQ_MSIX);
	if (vectors < 0)
		return vectors;
	pci_set_master(guest->pdev);
	WRITE_ONCE(guest->nr_channels, vectors - MIG_VECTOR_CHANNEL(0));
	guest->has_vectors = true;
	return 0;
}

static bool is_held(struct mig_guest *guest, u32 index)
{
	struct mig_guest_channel *channel;

	lockdep_assert_held(&guest->lock);

	list_for_each_entry(channel, &guest->channels, node)
		if (channel->index >= index)
			return channel->index == index;
	return false;
}

static bool is_free(struct mig_guest *guest, u32 index)
{
	return readl(channel_reg(guest, index, MIG_CHANNEL_STATE)) == MIG_CHANNEL_FREE;
}

/* Whether a channel that has been closed still waits for its worker to go. */
bool mig_guest_channels_draining(struct mig_guest *guest)
{
	u32 i;

	for (i = 0; i < guest->nr_channels; i++)
		if (!is_held(guest, i) && !is_free(guest, i))
			return true;
	return false;
}

/* Gives @channel the lowest free number, and lists it. */
static int claim(struct mig_guest *guest, struct mig_guest_channel *channel)
{
	struct list_head *next = guest->channels.next;
	int ret = -EBUSY;
	u32 i;

	for (i = 0; i < guest->nr_channels; i++) {
		if (next != &guest->channels &&
		    list_entry(next, struct mig_guest_channel, node)->index == i) {
			next = next->next;
			continue;
		}
		if (is_free(guest, i)) {
			channel->index = i;
			list_add_tail(&channel->node, next);
			return 0;
		}
		ret = -EAGAIN;
	}
	return ret;
}

static int connect(struct mig_guest *guest, struct mig_guest_channel *channel)
{
	int ret;

	lockdep_assert_held_write(&guest->lock);

	if (guest->gone)
		return -ENODEV;
	ret = status_error(guest) ?: mig_guest_bars_map(guest) ?: enable_vectors(guest) ?:
	      claim(guest, channel);
	if (ret)
		return ret;
	writel(MIG_CONTROL_OPEN, channel_reg(guest, channel->index, MIG_CHANNEL_CONTROL));

	ret = request_irq(irq_of(channel, MIG_VECTOR_CHANNEL(channel->index)), doorbell_interrupt,
			  0, guest->name, channel);
	if (ret)
		goto err_close;
	ret = request_irq(irq_of(channel, MIG_VECTOR_STATUS), status_interrupt, IRQF_SHARED,
			  guest->name, channel);
	if (ret)
		goto err_doorbell;
	/* The host may have refused or ended it before the handler was there. */
	mig_guest_channel_check(channel);
	return 0;

err_doorbell:
	free_irq(irq_of(channel, MIG_VECTOR_CHANNEL(channel->index)), channel);
err_close:
	writel(MIG_CONTROL_CLOSE, channel_reg(guest, channel->index, MIG_CHANNEL_CONTROL));
	list_del(&channel->node);
	return ret;
}

/* The channel has no mapping left. The host takes back its extents too. */
static void disconnect(struct mig_guest_channel *channel)
{
	struct mig_guest *guest = channel->guest;
	void __iomem *control = channel_reg(guest, channel->index, MIG_CHANNEL_CONTROL);

	lockdep_assert_held_write(&guest->lock);

	free_irq(irq_of(channel, MIG_VECTOR_STATUS), channel);
	free_irq(irq_of(channel, MIG_VECTOR_CHANNEL(channel->index)), channel);
	/* After a restore the host takes it for free, and would not empty what was written. */
	if (is_free(guest, channel->index))
		writel(MIG_CONTROL_OPEN, control);
	writel(MIG_CONTROL_CLOSE, control);
	list_del(&channel->node);
}

/* The caller keeps @guest from being freed meanwhile. */
struct mig_guest_channel *mig_guest_channel_open(struct mig_guest *guest, struct file *file)
{
	struct mig_guest_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!channel)
		return ERR_PTR(-ENOMEM);
	channel->guest = guest;
	channel->file = file;
	channel->owner = get_pid(task_tgid(current));
	channel->memory_mib = -1;
	init_waitqueue_head(&channel->wait);
	INIT_DELAYED_WORK(&channel->watch, watch);
	mutex_init(&channel->run_lock);
	xa_init(&channel->blanks);

	down_write(&guest->lock);
	ret = connect(guest, channel);
	up_write(&guest->lock);
	if (ret) {
		put_pid(channel->owner);
		kfree(channel);
		return ERR_PTR(ret);
	}
	kref_get(&guest->ref);
	return channel;
}

void mig_guest_channel_close(struct mig_guest_channel *channel)
{
	struct mig_guest *guest = channel->guest;

	cancel_delayed_work_sync(&channel->watch);
	down_write(&guest->lock);
	if (!guest->gone)
		disconnect(channel);
	up_write(&guest->lock);

	mig_guest_blanks_free(&channel->blanks);
	put_pid(channel->owner);
	kfree(channel);
	mig_guest_put(guest);
}

/* Takes no lock: mig_guest_channels_end() waits for those who have not seen the error. */
int mig_guest_channel_ring(struct mig_guest_channel *channel)
{
	int error;

	rcu_read_lock();
	error = atomic_read(&channel->error);
	if (!error)
		writel(1, channel_reg(channel->guest, channel->index, MIG_CHANNEL_DOORBELL));
	rcu_read_unlock();
	return error;
}

/* Closes what the kernel before a kexec left open, with its workers and their GPU memory. */
void mig_guest_channels_reset(struct mig_guest *guest)
{
	u32 i;

	if (guest->features & MIG_FEATURE_RESET) {
		writel(1, guest->regs + MIG_REG_RESET);
		return;
	}
	for (i = 0; i < guest->nr_channels; i++)
		writel(MIG_CONTROL_CLOSE, channel_reg(guest, i, MIG_CHANNEL_CONTROL));
}

/* Ends every channel for good. None touches the device after this. */
void mig_guest_channels_end(struct mig_guest *guest)
{
	struct mig_guest_channel *channel, *next;
	bool any;

	down_write(&guest->lock);
	guest->gone = true;
	any = !list_empty(&guest->channels);
	list_for_each_entry_safe(channel, next, &guest->channels, node) {
		end(channel, -ENODEV);
		unmap_mapping_range(channel->file->f_mapping, 0, 0, 1);
		disconnect(channel);
	}
	if (guest->has_vectors)
		pci_free_irq_vectors(guest->pdev);
	guest->has_vectors = false;
	up_write(&guest->lock);
	if (any)
		synchronize_rcu();
}

/* Even 256 of the longest lines fit a page. */
ssize_t mig_guest_channels_show(struct mig_guest *guest, char *buf)
{
	struct mig_guest_channel *channel;
	int len = 0;

	down_read(&guest->lock);
	list_for_each_entry(channel, &guest->channels, node) {
		int mib = READ_ONCE(channel->memory_mib);
		pid_t pid = pid_vnr(channel->owner);

		/* Its worker has gone, and its memory with it. */
		if (atomic_read(&channel->error))
			continue;
		len += mib < 0 ? sysfs_emit_at(buf, len, "%d -\n", pid) :
				 sysfs_emit_at(buf, len, "%d %d\n", pid, mib);
	}
	up_read(&guest->lock);
	return len;
}
