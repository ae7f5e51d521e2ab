// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rights.h"
#include "util.h"

void send_with_fd(int socket, void *bytes, size_t size, int fd)
{
	char control[CMSG_SPACE(sizeof(fd))] __aligned(8) = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ bytes, size },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = fd < 0 ? 0 : sizeof(control),
	};
	struct cmsghdr *header = (struct cmsghdr *)control;

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool receive_with_fd(int socket, void *bytes, size_t size, int *fd)
{
	/* With no padding, there is no room for a second descriptor. */
	char control[CMSG_LEN(sizeof(*fd))] __aligned(8) = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ bytes, size },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
	const struct cmsghdr *header = (struct cmsghdr *)control;

	*fd = -1;
	if (header->cmsg_type == SCM_RIGHTS && header->cmsg_len == sizeof(control))
		memcpy(fd, CMSG_DATA(header), sizeof(*fd));
	if (length == (ssize_t)size && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		return true;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	return false;
}
