// SPDX-License-Identifier: GPL-2.0
/* /dev/mig-mdev, and the descriptor through which a worker holds its channel. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <uapi/linux/mig_channel.h>

#include "channel_file.h"
#include "compat.h"
#include "lease.h"
#include "window.h"

struct channel_file {
	struct mig_lease *lease;
	struct mig_channels *set;
	struct mig_channel *channel;
	u32 index;
};

static ssize_t channel_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct channel_file *cf = file->private_data;
	struct mig_channel *channel = cf->channel;
	u64 one = 1;
	int ret;

	if (count < sizeof(one))
		return -EINVAL;
	for (;;) {
		mutex_lock(&cf->set->lock);
		ret = channel->ended ? -EPIPE : channel->rung ? 0 : -EAGAIN;
		WRITE_ONCE(channel->rung, false);
		mutex_unlock(&cf->set->lock);
		if (ret != -EAGAIN || file->f_flags & O_NONBLOCK)
			break;
		if (wait_event_interruptible(channel->wait,
					     READ_ONCE(channel->rung) || READ_ONCE(channel->ended)))
			return -ERESTARTSYS;
	}
	if (ret)
		return ret;
	return copy_to_user(buf, &one, sizeof(one)) ? -EFAULT : sizeof(one);
}

static ssize_t channel_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct channel_file *cf = file->private_data;

	if (count < sizeof(u64))
		return -EINVAL;
	/* While this file exists, the channel cannot pass to another guest process. */
	if (READ_ONCE(cf->channel->ended))
		return -EPIPE;
	mig_irq_raise(&cf->set->irqs, MIG_IRQ_MSIX(MIG_VECTOR_CHANNEL(cf->index)));
	return sizeof(u64);
}

static __poll_t channel_poll(struct file *file, poll_table *wait)
{
	struct channel_file *cf = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &cf->channel->wait, wait);
	mutex_lock(&cf->set->lock);
	if (cf->channel->ended)
		events = EPOLLHUP | EPOLLIN | EPOLLRDNORM;
	else if (cf->channel->rung)
		events = EPOLLIN | EPOLLRDNORM;
	mutex_unlock(&cf->set->lock);
	return events;
}

/* Only tells the size; the position means nothing. */
static loff_t channel_llseek(struct file *file, loff_t offset, int whence)
{
	struct channel_file *cf = file->private_data;

	if (offset)
		return -EINVAL;
	return whence == SEEK_END ? cf->set->size : 0;
}

static pgoff_t first_page(const struct channel_file *cf)
{
	return ((u64)cf->index * cf->set->size) >> PAGE_SHIFT;
}

static vm_fault_t channel_fault(struct vm_fault *vmf)
{
	struct channel_file *cf = vmf->vma->vm_file->private_data;

	if (vmf->pgoff - first_page(cf) >= cf->set->size >> PAGE_SHIFT)
		return VM_FAULT_SIGBUS;
	return mig_window_fault(cf->set->window, vmf);
}

static const struct vm_operations_struct channel_vm_ops = {
	.fault = channel_fault,
};

/*
 * The mapping keeps this file, not the window's, so remap_file_pages() comes
 * back through these checks. Its offset becomes the window's, because reclaim
 * and truncation find it through the shared f_mapping.
 */
static int channel_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct channel_file *cf = file->private_data;
	int ret = mig_window_check_mmap(vma, vma->vm_pgoff, cf->set->size);

	if (ret)
		return ret;
	if (READ_ONCE(cf->channel->ended))
		return -EPIPE;
	if (!READ_ONCE(cf->channel->opened))
		return -EAGAIN;
	vma->vm_pgoff += first_page(cf);
	vma->vm_ops = &channel_vm_ops;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

static int channel_release(struct inode *inode, struct file *file)
{
	struct channel_file *cf = file->private_data;

	if (cf->lease) {
		mutex_lock(&cf->set->lock);
		mig_channel_drop_file(cf->set, cf->index);
		mutex_unlock(&cf->set->lock);
		mig_lease_put(cf->lease);
	}
	kfree(cf);
	return 0;
}

static const struct file_operations channel_fops = {
	.owner = THIS_MODULE,
	.read = channel_read,
	.write = channel_write,
	.poll = channel_poll,
	.llseek = channel_llseek,
	.mmap = channel_mmap,
	.release = channel_release,
};

static int attach(struct file *file, struct mig_channel_attach __user *uarg)
{
	struct channel_file *cf = file->private_data;
	struct mig_channel_attach arg;
	struct mig_lease *lease;

	BUILD_BUG_ON(sizeof(arg.instance) != sizeof(lease->instance));
	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags)
		return -EINVAL;
	lease = mig_lease_attach(arg.lease, arg.index, arg.instance);
	if (IS_ERR(lease))
		return PTR_ERR(lease);

	cf->lease = lease;
	cf->set = &lease->channels;
	cf->channel = &cf->set->channel[arg.index];
	cf->index = arg.index;
	file->f_mapping = cf->set->window->f_mapping;
	return copy_to_user(uarg, &arg, sizeof(arg)) ? -EFAULT : 0;
}

static long control_ioctl(struct file *control, unsigned int cmd, unsigned long arg)
{
	struct channel_file *cf;
	struct file *file;
	int fd, ret;

	if (cmd != MIG_CHANNEL_ATTACH)
		return -ENOTTY;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;

	cf = kzalloc(sizeof(*cf), GFP_KERNEL_ACCOUNT);
	if (!cf)
		return -ENOMEM;
	file = anon_inode_getfile("[mig-channel]", &channel_fops, cf, O_RDWR);
	if (IS_ERR(file)) {
		kfree(cf);
		return PTR_ERR(file);
	}
	fd = get_unused_fd_flags(O_CLOEXEC);
	ret = fd;
	if (fd < 0)
		goto err_file;
	ret = attach(file, (void __user *)arg);
	if (ret)
		goto err_fd;
	fd_install(fd, file);
	return fd;

err_fd:
	put_unused_fd(fd);
err_file:
	fput(file);
	return ret;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "mig-mdev",
	.fops = &control_fops,
};

int __init mig_channel_files_init(void)
{
	return misc_register(&control_device);
}

void mig_channel_files_exit(void)
{
	misc_deregister(&control_device);
}
