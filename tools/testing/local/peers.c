// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <linux/mig_mdev.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "forward/wire/extents.h"
#include "lib/rights.h"
#include "peers.h"

struct peer {
	int socket;
	uint64_t channel;
	enum end end;

	LIST_ENTRY(peer) link;
};

static LIST_HEAD(, peer) peers;
static int memory, poller;

int peers_start(uint32_t nr_extents)
{
	memory = table_create(nr_extents);
	poller = epoll_create1(EPOLL_CLOEXEC);
	if (poller < 0)
		err(EXIT_FAILURE, "epoll_create1");
	return poller;
}

void peers_add(int socket, uint64_t channel, enum end end)
{
	struct peer *peer = xcalloc(1, sizeof(*peer));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = peer };
	struct extents_message hello = { .request = MIG_CHANNEL_OPEN_EXTENTS };

	*peer = (struct peer){ .socket = socket, channel, end };
	LIST_INSERT_HEAD(&peers, peer, link);
	if (epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event))
		err(EXIT_FAILURE, "epoll_ctl");
	send_with_fd(socket, &hello, sizeof(hello), memory);
}

static void answer(const struct peer *peer)
{
	struct extents_message message = {};

	if (recv(peer->socket, &message, sizeof(message), MSG_DONTWAIT) <= 0)
		return;
	message.error = -table_ioctl(peer->channel, peer->end, message.request, &message.run);
	send_with_fd(peer->socket, &message, sizeof(message), -1);
}

static void part_with(struct peer *peer)
{
	const struct peer *heir;

	/* During a move, two workers hold the same extents. */
	LIST_REMOVE(peer, link);
	LIST_FOREACH(heir, &peers, link) {
		if (peer->end == WORKER && heir->end == WORKER && heir->channel == peer->channel)
			break;
	}
	if (!heir)
		table_close(peer->channel, peer->end);
	epoll_ctl(poller, EPOLL_CTL_DEL, peer->socket, NULL);
	close(peer->socket);
	free(peer);
}

/* Those that have gone come first, as a process has closed its files before the next starts. */
void peers_serve(void)
{
	struct epoll_event events[2 * MIG_MDEV_MAX_CHANNELS];
	int count = epoll_wait(poller, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].events & EPOLLHUP)
			part_with(events[i].data.ptr);
	}
	for (int i = 0; i < count; i++) {
		if (!(events[i].events & EPOLLHUP))
			answer(events[i].data.ptr);
	}
}
