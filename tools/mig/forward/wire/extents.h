/* SPDX-License-Identifier: MIT */
/* How either end of a channel reaches the slice's extents. linux/mig_channel.h has the rules. */
#pragma once

#include <linux/mig_channel.h>
#include <linux/mig_pci.h>

#include "lib/util.h"

struct extents {
	/* What is mapped. */
	int fd;
	/* In the memfd transport, a socket to mig-local, which keeps the table. Otherwise -1. */
	int socket;
	/* Of all of them. It is 0 until they are open. */
	uint64_t size;
};

/* On that socket, stands for an ioctl and for its answer. The first answer brings the memfd. */
struct extents_message {
	uint32_t request;
	int32_t error;
	struct mig_extent_run run;
};

/* These return 0 or -errno. */
int extents_open(struct extents *extents, int channel_fd);
int extents_open_socket(struct extents *extents, int socket);
/* @request is one of the MIG_EXTENTS_ ioctls. */
int extents_ask(const struct extents *extents, uint32_t request, struct mig_extent_run *run);
