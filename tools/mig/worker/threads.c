// SPDX-License-Identifier: MIT
/*
 * Passes the dispatcher's role between threads. A call that blocks runs on the thread that
 * took it from the ring, which costs no switch. That thread gives the role up and asks for
 * the doorbell, so another one, which is always listening, steps in if a command follows.
 *
 * Whoever gives the role up sets the sleep word afterwards and then looks at the ring
 * again. So a listener that finds the role taken can just go back to listening.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "worker.h"

/* One in each slot's call, a dispatcher, a listener, and some that are dozing. */
#define MAX_THREADS	(PROTO_SLOTS + 4)
/*
 * After this many commands in a row with no reply, more are likely. The worker then looks
 * for them by the clock for a while, so that a slow guest need not ring for each.
 */
#define STREAK		8
#define NAP_US		100
#define NAPS		50
/* A guest that rings this often for nothing is heard only now and then. */
#define FALSE_ALARMS	16
#define DEAF_US		10000

static pthread_mutex_t role = PTHREAD_MUTEX_INITIALIZER;
/* Threads that are back from a blocking call. The dispatcher makes way for them. */
static atomic_uint returning;
static atomic_uint listeners;
static int epoll_fd, kick_fd;
/* The role guards these. */
static unsigned int nr_threads, streak;
static struct spinner spinner = { .ns = WORKER_SPIN_NS };

static __noreturn void fail(const char *what)
{
	say("%s: %s", what, strerror(errno));
	_exit(EXIT_FAILURE);
}

static void set_sleep(enum proto_sleep depth)
{
	atomic_store(&channel.window->head.sleep, depth);
}

static void arm(int operation, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.fd = fd };

	if (epoll_ctl(epoll_fd, operation, fd, &event))
		fail("epoll_ctl");
}

static void *thread_main(void *unused);

/* Without a listener, a blocking call holds up the guest's other threads. No worse. */
static void keep_a_listener(void)
{
	pthread_t thread;

	if (listeners || nr_threads == MAX_THREADS)
		return;
	listeners++;
	if (pthread_create(&thread, NULL, thread_main, NULL)) {
		listeners--;
		return;
	}
	pthread_detach(thread);
	nr_threads++;
}

void role_leave(void)
{
	pthread_mutex_unlock(&role);
	if (returning)
		return;
	set_sleep(PROTO_ASLEEP);
	if (ring_has_command())
		eventfd_write(kick_fd, 1);
}

void role_enter(void)
{
	returning++;
	pthread_mutex_lock(&role);
	returning--;
	set_sleep(PROTO_AWAKE);
}

static void dispatch(void)
{
	bool replied;

	set_sleep(PROTO_AWAKE);
	while (!returning && ring_has_command()) {
		if (!ring_serve(&replied)) {
			say("the guest broke the protocol: ending its channel");
			_exit(EXIT_FAILURE);
		}
		streak = replied ? 0 : streak + 1;
		if (!ring_has_command())
			spin_for(&spinner, &channel.window->head, ring_position() + 1, &returning);
	}
}

/* Returns true if a command came before the worker fell asleep. */
static bool doze(unsigned int naps)
{
	uint32_t position = ring_position();

	for (; naps; naps--) {
		set_sleep(PROTO_DOZING);
		if (ring_has_command())
			return true;
		usleep(NAP_US);
		/* The doorbell has brought another thread in. */
		if (ring_position() != position)
			break;
	}
	set_sleep(PROTO_ASLEEP);
	return ring_has_command();
}

static void take_over(void)
{
	unsigned int naps;

	do {
		if (pthread_mutex_trylock(&role))
			return;
		keep_a_listener();
		naps = ring_has_command() ? NAPS : 0;
		dispatch();
		if (streak < STREAK)
			naps = 0;
		pthread_mutex_unlock(&role);
	} while (!returning && doze(naps));
}

/* Only the thread that the one-shot event woke is here. */
static void answer_doorbell(void)
{
	static _Atomic uint32_t last_progress, false_alarms;
	uint32_t progress = ring_position() + callbacks_returned();

	if (doorbell_wait(&channel.doorbell))
		_exit(EXIT_SUCCESS);
	callbacks_poke();
	if (atomic_exchange(&last_progress, progress) != progress)
		false_alarms = 0;
	else if (false_alarms < FALSE_ALARMS)
		false_alarms++;
	else
		usleep(DEAF_US);
}

static void *thread_main(void *unused)
{
	struct epoll_event event;
	eventfd_t kicks;

	for (;;) {
		if (TEMP_FAILURE_RETRY(epoll_wait(epoll_fd, &event, 1, -1)) != 1)
			fail("epoll_wait");
		if (event.data.fd == kick_fd)
			eventfd_read(kick_fd, &kicks);
		else
			answer_doorbell();
		arm(EPOLL_CTL_MOD, event.data.fd);
		listeners--;
		take_over();
		listeners++;
	}
	return NULL;
}

void threads_serve(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	kick_fd = eventfd(1, EFD_CLOEXEC);
	if (epoll_fd < 0 || kick_fd < 0)
		fail("cannot make descriptors");
	arm(EPOLL_CTL_ADD, channel.doorbell.fd);
	arm(EPOLL_CTL_ADD, kick_fd);
	nr_threads = 1;
	listeners = 1;
	thread_main(NULL);
}
