// SPDX-License-Identifier: GPL-2.0
/* /dev/mig-mdev, and the descriptor through which a worker holds its channel. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <uapi/linux/mig_channel.h>

#include "channel_file.h"
#include "compat.h"
#include "extent_file.h"
#include "lease.h"
#include "state_file.h"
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

	if (count < sizeof(one))
		return -EINVAL;
	while (!READ_ONCE(channel->ended)) {
		if (mig_channel_answer(channel))
			return copy_to_user(buf, &one, sizeof(one)) ? -EFAULT : sizeof(one);
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(channel->wait, mig_channel_is_rung(channel) ||
					     READ_ONCE(channel->ended)))
			return -ERESTARTSYS;
	}
	return -EPIPE;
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

	poll_wait(file, &cf->channel->wait, wait);
	/* Be on the queue before looking. Pairs with wq_has_sleeper() in mig_channel_ring(). */
	smp_mb();
	if (READ_ONCE(cf->channel->ended))
		return EPOLLHUP | EPOLLIN | EPOLLRDNORM;
	return mig_channel_is_rung(cf->channel) ? EPOLLIN | EPOLLRDNORM : 0;
}

static long channel_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct channel_file *cf = file->private_data;

	if (cmd == MIG_CHANNEL_OPEN_STATE)
		return mig_state_file_open(file, cf->set, cf->index);
	if (cmd != MIG_CHANNEL_OPEN_EXTENTS)
		return -ENOTTY;
	return mig_extent_file_open(file, cf->set, cf->index);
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
	return (MIG_WINDOW_HEADER_SIZE + (u64)cf->index * cf->set->size) >> PAGE_SHIFT;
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
	.unlocked_ioctl = channel_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.llseek = channel_llseek,
	.mmap = channel_mmap,
	.release = channel_release,
};

static struct pid *get_worker(const struct mig_worker_attach *arg)
{
	struct pid *pid;

	if (!(arg->flags & MIG_ATTACH_PID))
		return get_pid(task_tgid(current));
	pid = find_get_pid(arg->pid);
	if (pid && pid_has_task(pid, PIDTYPE_TGID))
		return pid;
	put_pid(pid);
	return NULL;
}

static int attach(struct file *file, struct mig_worker_attach *arg)
{
	struct channel_file *cf = file->private_data;
	struct pid *worker = get_worker(arg);
	struct mig_lease *lease;

	if (!worker)
		return -ESRCH;
	lease = mig_lease_attach(arg, worker);
	put_pid(worker);
	if (IS_ERR(lease))
		return PTR_ERR(lease);

	cf->lease = lease;
	cf->set = &lease->channels;
	cf->channel = &cf->set->channel[arg->index];
	cf->index = arg->index;
	file->f_mapping = cf->set->window->f_mapping;
	arg->window_bytes = (u64)cf->set->count * cf->set->size;
	arg->pinned_bytes = cf->set->extents.count * MIG_EXTENT_SIZE;
	return 0;
}

static int worker_attach(struct file *file, struct mig_worker_attach __user *uarg)
{
	struct mig_worker_attach arg;
	u32 size;
	int ret;

	if (get_user(size, &uarg->argsz))
		return -EFAULT;
	if (size < offsetofend(struct mig_worker_attach, pinned_bytes))
		return -EINVAL;
	ret = size > PAGE_SIZE ? -E2BIG : copy_struct_from_user(&arg, sizeof(arg), uarg, size);
	if (ret)
		return ret;
	if (arg.flags & ~(MIG_ATTACH_PID | MIG_ATTACH_INSTANCE))
		return -EINVAL;
	ret = attach(file, &arg);
	if (ret)
		return ret;
	return copy_to_user(uarg, &arg, min_t(size_t, size, sizeof(arg))) ? -EFAULT : 0;
}

/* The older ioctl, whose argument cannot grow. */
static int channel_attach(struct file *file, struct mig_channel_attach __user *uarg)
{
	struct mig_worker_attach arg = {};
	struct mig_channel_attach old;
	int ret;

	if (copy_from_user(&old, uarg, sizeof(old)))
		return -EFAULT;
	if (old.flags)
		return -EINVAL;
	arg.lease = old.lease;
	arg.index = old.index;
	ret = attach(file, &arg);
	if (ret)
		return ret;
	return copy_to_user(uarg->instance, arg.instance, sizeof(arg.instance)) ? -EFAULT : 0;
}

static long control_ioctl(struct file *control, unsigned int cmd, unsigned long arg)
{
	struct channel_file *cf;
	struct file *file;
	int fd, ret;

	if (cmd != MIG_WORKER_ATTACH && cmd != MIG_CHANNEL_ATTACH)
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
	if (cmd == MIG_WORKER_ATTACH)
		ret = worker_attach(file, (void __user *)arg);
	else
		ret = channel_attach(file, (void __user *)arg);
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
