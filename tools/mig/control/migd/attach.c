// SPDX-License-Identifier: MIT
#include <err.h>
#include <fcntl.h>
#include <linux/mig_channel.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attach.h"

#define CONTROL	"/dev/mig-mdev"

/* Kept open, it would keep the module loaded. */
static int control(unsigned long request, void *arg)
{
	int fd = open(CONTROL, O_RDWR | O_CLOEXEC), ret;

	if (fd < 0)
		err(EXIT_FAILURE, CONTROL);
	ret = ioctl(fd, request, arg);
	ret = ret < 0 ? -errno : ret;
	close(fd);
	return ret;
}

bool module_is_old(void)
{
	/* No lease has the id 0. */
	struct mig_worker_attach arg = { .argsz = sizeof(arg) };

	return control(MIG_WORKER_ATTACH, &arg) == -ENOTTY;
}

int attach_self(const struct mig_channel *channel, char instance[MIG_MDEV_UUID_SIZE])
{
	struct mig_channel_attach arg = { .lease = channel->lease, .index = channel->index };
	int ret = control(MIG_CHANNEL_ATTACH, &arg);

	copy_string(instance, arg.instance, MIG_MDEV_UUID_SIZE);
	return ret;
}

int attach_child(const struct mig_channel *channel, pid_t pid, const char *instance)
{
	struct mig_worker_attach arg = {
		.argsz = sizeof(arg),
		.flags = MIG_ATTACH_PID | MIG_ATTACH_INSTANCE,
		.lease = channel->lease,
		.index = channel->index,
		.pid = pid,
	};

	copy_string(arg.instance, instance, sizeof(arg.instance));
	return control(MIG_WORKER_ATTACH, &arg);
}
