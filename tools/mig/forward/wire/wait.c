// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "wait.h"

#define POLLS_PER_CLOCK	64
#define FREE_MISSES	2
#define MAX_MISSES	(FREE_MISSES + 6)

int doorbell_ring(const struct doorbell *doorbell)
{
	uint64_t one = 1;
	ssize_t len;

	if (doorbell->socket)
		len = send(doorbell->fd, &one, sizeof(one), MSG_DONTWAIT | MSG_NOSIGNAL);
	else
		len = TEMP_FAILURE_RETRY(write(doorbell->fd, &one, sizeof(one)));
	/* A full socket is ringing already. */
	if (len >= 0 || errno == EAGAIN)
		return 0;
	return errno == ECONNRESET ? -EPIPE : -errno;
}

int doorbell_wait(const struct doorbell *doorbell)
{
	uint64_t rings[64];
	size_t size = doorbell->socket ? sizeof(rings) : sizeof(rings[0]);
	ssize_t len = TEMP_FAILURE_RETRY(read(doorbell->fd, rings, size));

	if (len > 0)
		return 0;
	return !len || errno == ECONNRESET ? -EPIPE : -errno;
}

static void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

bool spin_for(struct spinner *spinner, struct proto_signal *signal, uint32_t value,
	      const atomic_uint *stop)
{
	uint64_t deadline = 0, now;

	if (spinner->skips) {
		spinner->skips--;
		return signal_reached(signal, value);
	}
	do {
		for (int i = 0; i < POLLS_PER_CLOCK; i++) {
			if (signal_reached(signal, value) || (stop && *stop)) {
				/* What was there at the first look says nothing about spinning. */
				if (i || deadline)
					spinner->misses = 0;
				return true;
			}
			cpu_relax();
		}
		now = now_ns();
		deadline = deadline ?: now + spinner->ns;
	} while (now < deadline);

	if (spinner->misses < MAX_MISSES)
		spinner->misses++;
	if (spinner->misses > FREE_MISSES)
		spinner->skips = BIT(spinner->misses - FREE_MISSES);
	return false;
}
