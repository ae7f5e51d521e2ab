// SPDX-License-Identifier: MIT
/*
 * Passes the dispatcher's role between threads. A call that blocks runs on the thread that
 * took it from the ring, which costs no switch. That thread gives the role up and asks for
 * the doorbell, so another one, which is always listening, steps in if a command follows.
 *
 * Whoever gives the role up sets the sleep word, and looks at the ring again once it has
 * done both. So a listener that finds the role taken can just go back to listening.
 *
 * That is too dear for a launch, which blocks only when its stream's queue is full. There the
 * thread keeps the role on loan, and a timer has the listener seize it if the call is slow.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "activity.h"
#include "backlog.h"
#include "callback.h"
#include "channel.h"
#include "pace.h"
#include "progress.h"
#include "ring.h"
#include "role.h"
#include "slot.h"
#include "threads.h"

/* One in each slot's call, and one for each stream that is full or that a fence waits for. */
#define MAX_THREADS	(PROTO_SLOTS + 448)
/* A guest that rings this often for nothing is heard only now and then. */
#define FALSE_ALARMS	16
#define DEAF_US		10000
/* While jobs are ready, so many commands are taken from the ring for each. */
#define COMMANDS_PER_JOB 64
/* And so many for each look at the work in flight. */
#define COMMANDS_PER_LOOK 64
/* The kernel would let each nap run 50 us over. */
#define TIMER_SLACK_NS	1000

static atomic_uint listeners;
static int epoll_fd, kick_fd, loan_timer, look_timer;
/* Counts the times that a thread has gone to rest. Only the last to do so looks again. */
static atomic_uint rests;
static _Atomic enum serving serving;
/* The role guards this. */
static unsigned int nr_threads;

/* A timer wakes one thread each time that it is set, and need not be read. */
static void arm(int operation, int fd)
{
	bool is_timer = fd == loan_timer || fd == look_timer;
	struct epoll_event event = { EPOLLIN | (is_timer ? EPOLLET : EPOLLONESHOT), .data.fd = fd };

	if ((!is_timer || operation == EPOLL_CTL_ADD) && epoll_ctl(epoll_fd, operation, fd, &event))
		die("epoll_ctl: %m");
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

static bool may_take_command(void)
{
	return ring_has_command() && !backlog_is_full() && serving == SERVE_ALL;
}

static bool has_work(void)
{
	return (backlog_has_job() && serving != SERVE_NOTHING) || may_take_command();
}

static bool is_wanted(void)
{
	return role_returning || has_work();
}

static void serve_one(void)
{
	static unsigned int count;
	bool replied = false;

	count++;
	if (backlog_has_job() && (!(count % COMMANDS_PER_JOB) || !may_take_command()))
		backlog_serve();
	else if (!serve_next_command(&replied))
		die("the guest broke the protocol: ending its channel");
	pace_note(replied);
	if (!(count % COMMANDS_PER_LOOK) && has_work()) {
		progress_look();
		progress_publish(false);
	}
}

static void serve_all(void)
{
	if (has_work())
		channel_set_sleep(PROTO_AWAKE);
	while (!role_returning) {
		if (has_work())
			serve_one();
		else if (!pace_spin(is_wanted))
			break;
	}
}

/* Gives the role up. Returns whether this thread should take it again. */
static bool rest(void)
{
	struct itimerspec once = {};
	uint64_t look_in_ns;
	enum proto_sleep depth = pace_rest(&look_in_ns);
	unsigned int mine = ++rests;

	once.it_value.tv_nsec = (long)look_in_ns;
	if (look_in_ns)
		timerfd_settime(look_timer, 0, &once, NULL);
	channel_set_sleep(depth);
	role_drop();
	if (has_work())
		return true;
	if (depth == PROTO_ASLEEP)
		return false;
	usleep(NAP_US);
	return mine == rests;
}

static void take_over(bool seized)
{
	do {
		if (!seized && !role_try())
			return;
		seized = false;
		keep_a_listener();
		serve_all();
		if (role_returning) {
			role_drop();
			return;
		}
	} while (rest());
}

/* Only the thread that the one-shot event woke is here. */
static void answer_doorbell(void)
{
	static _Atomic uint32_t last_progress, false_alarms;
	uint32_t progress = ring_position() + callbacks_returned();

	if (doorbell_wait(&channel.doorbell))
		activity_end();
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
		bool seized = false;

		if (TEMP_FAILURE_RETRY(epoll_wait(epoll_fd, &event, 1, -1)) != 1)
			die("epoll_wait: %m");
		if (event.data.fd == kick_fd)
			eventfd_read(kick_fd, &kicks);
		else if (event.data.fd == loan_timer)
			seized = role_seize();
		else if (event.data.fd != look_timer)
			answer_doorbell();
		arm(EPOLL_CTL_MOD, event.data.fd);
		if (event.data.fd == loan_timer && !seized)
			continue;
		listeners--;
		take_over(seized);
		listeners++;
	}
	return NULL;
}

void threads_limit(enum serving what)
{
	serving = what;
}

void threads_prepare(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	kick_fd = eventfd(1, EFD_CLOEXEC);
	loan_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	look_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (epoll_fd < 0 || kick_fd < 0 || loan_timer < 0 || look_timer < 0)
		die("cannot make descriptors: %m");
	arm(EPOLL_CTL_ADD, channel.doorbell.fd);
	arm(EPOLL_CTL_ADD, kick_fd);
	arm(EPOLL_CTL_ADD, loan_timer);
	arm(EPOLL_CTL_ADD, look_timer);
	/* The other threads inherit it. */
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	role_init(has_work, kick_fd, loan_timer);
}

void threads_serve(void)
{
	nr_threads = 1;
	listeners = 1;
	thread_main(NULL);
}
