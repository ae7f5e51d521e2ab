// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "forward/worker/core/activity.h"
#include "link.h"

struct message {
	struct mig_state_message head;
	char data[MIG_STATE_MAX_DATA];
};

int link_fd = -1;
static struct message in, out;
/* It has been read, and not yet taken. */
static struct mig_state_message order;
static unsigned int serial;

/* Returns the size of its data. */
static size_t read_message(void)
{
	ssize_t size = TEMP_FAILURE_RETRY(read(link_fd, &in, sizeof(in)));

	if (size < (ssize_t)sizeof(in.head))
		activity_end();
	if (in.head.type >= MIG_STATE_PARK && in.head.type <= MIG_STATE_RUN)
		order = in.head;
	return size - sizeof(in.head);
}

unsigned int link_next_order(void)
{
	unsigned int type;

	while (!order.type)
		read_message();
	type = order.type;
	serial = order.serial;
	order.type = 0;
	return type;
}

bool link_has_order(void)
{
	while (!order.type && poll(&(struct pollfd){ link_fd, POLLIN, 0 }, 1, 0) > 0)
		read_message();
	return order.type;
}

void link_send(unsigned int type, const void *bytes, size_t size)
{
	out.head = (struct mig_state_message){ type, serial };
	memcpy(out.data, bytes, size);
	if (TEMP_FAILURE_RETRY(write(link_fd, &out, sizeof(out.head) + size)) < 0 && errno == EPIPE)
		activity_end();
}

size_t link_receive(void *bytes)
{
	size_t size = order.type ? 0 : read_message();

	if (order.type || in.head.type != MIG_STATE_DATA)
		return 0;
	memcpy(bytes, in.data, size);
	return size;
}
