// SPDX-License-Identifier: GPL-2.0
/* The descriptor through which a worker is parked, saved and restored. It is not trusted. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "state_file.h"

/**
 * struct state_file - guarded by nothing, since it never changes
 * @channel_file: keeps @set, and keeps the channel from passing to another guest process
 * @set: the lease's channels
 * @channel: the worker's
 */
struct state_file {
	struct file *channel_file;
	struct mig_channels *set;
	struct mig_channel *channel;
};

/* A message on its way in or out. */
struct message {
	struct mig_state_message head;
	struct mig_chunk *chunk;
};

/* The type of the message that a read would give, or 0. */
static u32 next_type(const struct mig_parking *parking)
{
	if (parking->unread)
		return parking->order;
	if (parking->order != MIG_STATE_RESTORE || parking->answer)
		return 0;
	if (parking->chunk)
		return MIG_STATE_DATA;
	return parking->last && !parking->told_last ? MIG_STATE_DONE : 0;
}

static bool is_full(const struct mig_parking *parking)
{
	return parking->order == MIG_STATE_SAVE && parking->chunk && !parking->answer;
}

static int take(struct mig_parking *parking, struct message *message)
{
	message->head = (struct mig_state_message){ next_type(parking), parking->serial };
	if (!message->head.type)
		return -EAGAIN;
	if (message->head.type == MIG_STATE_DATA)
		swap(message->chunk, parking->chunk);
	parking->told_last |= message->head.type == MIG_STATE_DONE;
	parking->unread = false;
	return 0;
}

static bool is_called_for(const struct mig_parking *parking, const struct message *message)
{
	if (parking->answer || parking->unread || !parking->order ||
	    parking->order == MIG_STATE_RUN)
		return false;
	switch (message->head.type) {
	case MIG_STATE_DATA:
		return parking->order == MIG_STATE_SAVE && message->chunk->size;
	case MIG_STATE_DONE:
		return !message->chunk->size &&
		       (parking->order != MIG_STATE_RESTORE || parking->told_last);
	default:
		return message->head.type == MIG_STATE_REFUSE;
	}
}

static int give(struct mig_parking *parking, struct message *message)
{
	u32 type = message->head.type;

	if (message->head.serial != parking->serial)
		return 0;
	if (!is_called_for(parking, message))
		return -EPROTO;
	if (type == MIG_STATE_DATA && is_full(parking))
		return -EAGAIN;
	if (type != MIG_STATE_DONE)
		swap(message->chunk, parking->chunk);
	if (type != MIG_STATE_DATA)
		parking->answer = type;
	return 0;
}

/* Repeats @step while it gives EAGAIN, if the file may wait. */
static int exchange(struct file *file, int (*step)(struct mig_parking *, struct message *),
		    struct message *message)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct state_file *sf = file->private_data;
	struct mig_parking *parking = &sf->channel->parking;
	int ret;

	add_wait_queue(&parking->wait, &wait);
	for (;;) {
		mutex_lock(&sf->set->lock);
		ret = sf->channel->ended ? -EPIPE : step(parking, message);
		mutex_unlock(&sf->set->lock);
		if (ret != -EAGAIN || file->f_flags & O_NONBLOCK)
			break;
		ret = -ERESTARTSYS;
		if (signal_pending(current))
			break;
		wait_woken(&wait, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	}
	remove_wait_queue(&parking->wait, &wait);
	if (!ret)
		wake_up_all(&sf->set->changed);
	return ret;
}

static ssize_t state_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct message message = {};
	ssize_t ret;

	if (count < sizeof(message.head) + MIG_STATE_MAX_DATA)
		return -EINVAL;
	ret = exchange(file, take, &message);
	if (ret)
		return ret == -EPIPE ? 0 : ret;
	ret = sizeof(message.head) + (message.chunk ? message.chunk->size : 0);
	if (copy_to_user(buf, &message.head, sizeof(message.head)) ||
	    (message.chunk &&
	     copy_to_user(buf + sizeof(message.head), message.chunk->data, message.chunk->size)))
		ret = -EFAULT;
	kvfree(message.chunk);
	return ret;
}

static ssize_t state_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct message message;
	int ret = -EFAULT;

	if (count < sizeof(message.head))
		return -EINVAL;
	if (count > sizeof(message.head) + MIG_STATE_MAX_DATA)
		return -EMSGSIZE;
	message.chunk = mig_chunk_alloc(count - sizeof(message.head));
	if (!message.chunk)
		return -ENOMEM;
	if (!copy_from_user(&message.head, buf, sizeof(message.head)) &&
	    !copy_from_user(message.chunk->data, buf + sizeof(message.head), message.chunk->size))
		ret = exchange(file, give, &message);
	kvfree(message.chunk);
	return ret ?: (ssize_t)count;
}

static __poll_t state_poll(struct file *file, poll_table *wait)
{
	struct state_file *sf = file->private_data;
	struct mig_parking *parking = &sf->channel->parking;
	__poll_t events = 0;

	poll_wait(file, &parking->wait, wait);
	mutex_lock(&sf->set->lock);
	if (sf->channel->ended)
		events |= EPOLLHUP;
	if (sf->channel->ended || next_type(parking))
		events |= EPOLLIN | EPOLLRDNORM;
	if (sf->channel->ended || !is_full(parking))
		events |= EPOLLOUT | EPOLLWRNORM;
	mutex_unlock(&sf->set->lock);
	return events;
}

static void state_file_free(struct state_file *sf)
{
	mutex_lock(&sf->set->lock);
	sf->channel->parking.has_file = false;
	mutex_unlock(&sf->set->lock);
	fput(sf->channel_file);
	kfree(sf);
}

static int state_release(struct inode *inode, struct file *file)
{
	state_file_free(file->private_data);
	return 0;
}

static const struct file_operations state_fops = {
	.owner = THIS_MODULE,
	.read = state_read,
	.write = state_write,
	.poll = state_poll,
	.release = state_release,
};

/* Returns a descriptor. */
int mig_state_file_open(struct file *channel_file, struct mig_channels *set, u32 index)
{
	struct mig_channel *channel = &set->channel[index];
	struct state_file *sf;
	bool busy;
	int fd;

	if (!set->movable)
		return -EOPNOTSUPP;
	sf = kzalloc(sizeof(*sf), GFP_KERNEL_ACCOUNT);
	if (!sf)
		return -ENOMEM;
	mutex_lock(&set->lock);
	busy = channel->parking.has_file;
	channel->parking.has_file = true;
	mutex_unlock(&set->lock);
	if (busy) {
		kfree(sf);
		return -EBUSY;
	}
	*sf = (struct state_file){ get_file(channel_file), set, channel };
	fd = anon_inode_getfd("[mig-state]", &state_fops, sf, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		state_file_free(sf);
	return fd;
}
