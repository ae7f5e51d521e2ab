// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "handover.h"

struct message {
	struct msghdr header;
	struct iovec data;
	uint32_t index;
	int fds[2];
	union {
		char bytes[CMSG_SPACE(sizeof(int[2]))];
		size_t alignment;
	} control;
};

static void prepare(struct message *message)
{
	message->data = (struct iovec){ &message->index, sizeof(message->index) };
	message->header = (struct msghdr){
		.msg_iov = &message->data,
		.msg_iovlen = 1,
		.msg_control = &message->control,
		.msg_controllen = sizeof(message->control),
	};
}

bool handover_send(int socket, const struct handover *handover)
{
	struct message message = {
		.index = handover->index,
		.fds = { handover->channel, handover->activity },
	};
	struct cmsghdr *rights;

	prepare(&message);
	rights = CMSG_FIRSTHDR(&message.header);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(message.fds));
	memcpy(CMSG_DATA(rights), message.fds, sizeof(message.fds));
	return sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool handover_receive(int socket, struct handover *handover)
{
	struct message message = {};
	const struct cmsghdr *rights;

	prepare(&message);
	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, 0)) != sizeof(message.index))
		return false;
	rights = CMSG_FIRSTHDR(&message.header);
	if (!rights || rights->cmsg_len != CMSG_LEN(sizeof(message.fds)))
		return false;
	memcpy(message.fds, CMSG_DATA(rights), sizeof(message.fds));
	*handover = (struct handover){ message.index, message.fds[0], message.fds[1] };
	return true;
}
