/* SPDX-License-Identifier: MIT */
/* The one message from migd to a spare worker, on a socket of type SOCK_SEQPACKET. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What ps shows for a worker that has no channel yet. */
#define SPARE_NAME	"mig-spare"

struct handover {
	uint32_t index;
	/* Descriptors: the channel, and its lease's file of lib/activity.h. */
	int channel, activity;
};

/* Never waits. */
bool handover_send(int socket, const struct handover *handover);
/* Waits. Returns false if the socket has been closed or shut down with no message in it. */
bool handover_receive(int socket, struct handover *handover);
