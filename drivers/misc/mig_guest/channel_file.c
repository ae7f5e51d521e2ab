// SPDX-License-Identifier: GPL-2.0
/* Each open of /dev/mig-guestN is a channel. See <uapi/linux/mig_channel.h>. */
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <uapi/linux/mig_channel.h>

#include "channel.h"
#include "channel_file.h"
#include "extent_file.h"
#include "window.h"

/* misc_deregister() waits for open(), so the binding's reference is still there. */
static int channel_open(struct inode *inode, struct file *file)
{
	struct mig_guest *guest = container_of(file->private_data, struct mig_guest, misc);

	file->private_data = mig_guest_channel_open(guest, file);
	return PTR_ERR_OR_ZERO(file->private_data);
}

static int channel_release(struct inode *inode, struct file *file)
{
	mig_guest_channel_close(file->private_data);
	return 0;
}

static bool wait_is_over(struct mig_guest_channel *channel)
{
	mig_guest_channel_watch(channel);
	return atomic_read(&channel->rung) || atomic_read(&channel->error);
}

static ssize_t channel_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct mig_guest_channel *channel = file->private_data;
	u64 one = 1;

	if (count < sizeof(one))
		return -EINVAL;
	while (!atomic_read(&channel->error)) {
		if (atomic_xchg(&channel->rung, 0))
			return copy_to_user(buf, &one, sizeof(one)) ? -EFAULT : sizeof(one);
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(channel->wait, wait_is_over(channel)))
			return -ERESTARTSYS;
	}
	return atomic_read(&channel->error);
}

static ssize_t channel_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	if (count < sizeof(u64))
		return -EINVAL;
	return mig_guest_channel_ring(file->private_data) ?: (ssize_t)sizeof(u64);
}

static __poll_t channel_poll(struct file *file, poll_table *wait)
{
	struct mig_guest_channel *channel = file->private_data;

	poll_wait(file, &channel->wait, wait);
	/* Be on the queue before looking, or an interrupt in between wakes nobody. */
	smp_mb();
	mig_guest_channel_watch(channel);
	if (atomic_read(&channel->error))
		return EPOLLHUP | EPOLLIN | EPOLLRDNORM;
	return atomic_read(&channel->rung) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int set_memory(struct mig_guest_channel *channel, u64 __user *arg)
{
	u64 bytes;

	if (copy_from_user(&bytes, arg, sizeof(bytes)))
		return -EFAULT;
	if (bytes > MIG_CHANNEL_MAX_MEMORY)
		return -ERANGE;
	WRITE_ONCE(channel->memory_mib, DIV_ROUND_UP_ULL(bytes, SZ_1M));
	return 0;
}

static long channel_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case MIG_CHANNEL_SET_MEMORY:
		return set_memory(file->private_data, (void __user *)arg);
	case MIG_CHANNEL_OPEN_EXTENTS:
		return mig_guest_extent_file_open(file->private_data);
	}
	return -ENOTTY;
}

/* Only tells the size; the position means nothing. */
static loff_t channel_llseek(struct file *file, loff_t offset, int whence)
{
	struct mig_guest_channel *channel = file->private_data;

	if (offset)
		return -EINVAL;
	return whence == SEEK_END ? channel->guest->channel_size : 0;
}

const struct file_operations mig_guest_fops = {
	.owner = THIS_MODULE,
	.open = channel_open,
	.release = channel_release,
	.read = channel_read,
	.write = channel_write,
	.poll = channel_poll,
	.unlocked_ioctl = channel_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.llseek = channel_llseek,
	.mmap = mig_guest_window_mmap,
};
