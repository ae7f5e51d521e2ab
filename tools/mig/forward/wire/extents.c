// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "extents.h"
#include "lib/guard.h"

static int adopt(struct extents *extents, int fd, int socket)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size <= 0) {
		close(fd);
		return -EOPNOTSUPP;
	}
	*extents = (struct extents){ fd, socket, size };
	return 0;
}

int extents_open(struct extents *extents, int channel_fd)
{
	int fd = TEMP_FAILURE_RETRY(ioctl(channel_fd, MIG_CHANNEL_OPEN_EXTENTS));

	return fd < 0 ? -errno : adopt(extents, fd, -1);
}

int extents_open_socket(struct extents *extents, int socket)
{
	char control[CMSG_SPACE(sizeof(int))] __aligned(8);
	struct extents_message answer;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &answer, sizeof(answer) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	int fd;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0)
		return -errno;
	if (!CMSG_FIRSTHDR(&message))
		return -EPIPE;
	memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(fd));
	return adopt(extents, fd, socket);
}

static int ask_socket(int socket, uint32_t request, struct mig_extent_run *run)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct extents_message message = { .request = request, .run = *run };

	guard_mutex(&lock);
	if (TEMP_FAILURE_RETRY(send(socket, &message, sizeof(message), MSG_NOSIGNAL)) < 0 ||
	    TEMP_FAILURE_RETRY(recv(socket, &message, sizeof(message), 0)) != sizeof(message))
		return -EPIPE;
	*run = message.run;
	return -message.error;
}

int extents_ask(const struct extents *extents, uint32_t request, struct mig_extent_run *run)
{
	if (extents->socket >= 0)
		return ask_socket(extents->socket, request, run);
	return TEMP_FAILURE_RETRY(ioctl(extents->fd, request, run)) ? -errno : 0;
}
