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
/* This neither waits nor leaves the guest. */
bool doorbell_has_ended(const struct doorbell *doorbell);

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

#define POLLS_PER_CLOCK	64

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#define CACHE_LINE	64

/* Starts to take a cache line from the other end's CPU, which can need 250 ns. */
static inline void prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

uint64_t now_ns(void);
/* Whether to spin this time, and afterwards whether that paid. */
bool spinner_tries(struct spinner *spinner);
void spinner_learn(struct spinner *spinner, bool paid);
/* Returns true as soon as @signal reaches @value. */
bool spin_for(struct spinner *spinner, struct proto_signal *signal, uint32_t value);
