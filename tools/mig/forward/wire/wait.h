/* SPDX-License-Identifier: MIT */
/* How one end of a channel waits for the other: it spins briefly, then sleeps until rung. */
#pragma once

#include "layout.h"

/* A channel's descriptor, or in the memfd transport a socket that stands in for it. */
struct doorbell {
	int fd;
	bool socket;
};

/* These return 0, or the -errno that says why the channel has ended. */
int doorbell_ring(const struct doorbell *doorbell);
int doorbell_wait(const struct doorbell *doorbell);

/* Longer than the guest takes to wake up, or to fill one staging buffer. */
#define WORKER_SPIN_NS	100000
/* Longer than a copy of all its pinned memory. This time is the guest's own, and waking is dear. */
#define GUEST_SPIN_NS	500000

/* Remembers whether spinning has paid. It does not when both ends share a CPU. */
struct spinner {
	unsigned int ns;
	unsigned int misses;
	unsigned int skips;
};

/* Returns true as soon as @signal reaches @value, or @stop (which may be NULL) is not 0. */
bool spin_for(struct spinner *spinner, struct proto_signal *signal, uint32_t value,
	      const atomic_uint *stop);
