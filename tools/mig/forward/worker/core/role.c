// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "channel.h"
#include "role.h"

/* A loan is seized if one was out at the last tick too, and fewer than this came between. */
#define TICK_NS		2000000
#define BRISK_LOANS	64

/* Not a mutex, because the thread that seizes a loan is the one that gives the role up. */
static sem_t role;
/* The number of the last loan, times two, plus one while it is out. */
static _Atomic uint64_t loans;
static atomic_bool ticking;
atomic_uint role_returning;
unsigned int role_calls_out;
struct sleeper {
	sem_t *semaphore;
	bool is_woken;

	LIST_ENTRY(sleeper) link;
};

static LIST_HEAD(, sleeper) sleepers;
static bool (*has_work)(void);
static int kick_fd, timer_fd;

void role_init(bool (*work)(void), int kick, int timer)
{
	has_work = work;
	kick_fd = kick;
	timer_fd = timer;
	sem_init(&role, 0, 1);
}

bool role_try(void)
{
	return !sem_trywait(&role);
}

void role_drop(void)
{
	sem_post(&role);
}

void role_leave(void)
{
	sem_post(&role);
	if (role_returning)
		return;
	channel_set_sleep(PROTO_ASLEEP);
	if (has_work())
		eventfd_write(kick_fd, 1);
}

void role_enter(void)
{
	role_returning++;
	TEMP_FAILURE_RETRY(sem_wait(&role));
	role_returning--;
	channel_set_sleep(PROTO_AWAKE);
}

void role_wait(sem_t *semaphore)
{
	struct sleeper me = { .semaphore = semaphore };

	if (!sem_trywait(semaphore))
		return;
	LIST_INSERT_HEAD(&sleepers, &me, link);
	role_leave();
	TEMP_FAILURE_RETRY(sem_wait(semaphore));
	role_enter();
	LIST_REMOVE(&me, link);
}

void role_wake(sem_t *semaphore)
{
	struct sleeper *each;

	LIST_FOREACH(each, &sleepers, link)
		each->is_woken |= each->semaphore == semaphore;
	sem_post(semaphore);
}

int role_count_sleepers(void)
{
	const struct sleeper *each;
	int count = 0;

	LIST_FOREACH(each, &sleepers, link) {
		if (each->is_woken)
			return -1;
		count++;
	}
	return role_calls_out || role_returning ? -1 : count;
}

static void start_tick(void)
{
	const struct itimerspec once = { .it_value.tv_nsec = TICK_NS };

	if (!ticking && !atomic_exchange(&ticking, true))
		timerfd_settime(timer_fd, 0, &once, NULL);
}

uint64_t role_lend(void)
{
	uint64_t loan = ++loans;

	start_tick();
	return loan;
}

void role_count_as_brisk(void)
{
	loans += 2 * BRISK_LOANS;
}

/* Whoever ends a loan has the role. */
static bool end_loan(uint64_t loan)
{
	return atomic_compare_exchange_strong(&loans, &loan, loan + 1);
}

void role_reclaim(uint64_t loan)
{
	if (end_loan(loan))
		return;
	role_enter();
	role_calls_out--;
}

/* Only the thread that the timer woke is here. */
bool role_seize(void)
{
	static _Atomic uint64_t at_last_tick;
	uint64_t now, before;

	ticking = false;
	now = loans;
	before = atomic_exchange(&at_last_tick, now);
	if (now % 2 && before % 2 && now - before < 2 * BRISK_LOANS && end_loan(now)) {
		role_calls_out++;
		return true;
	}
	if (now != before)
		start_tick();
	return false;
}
