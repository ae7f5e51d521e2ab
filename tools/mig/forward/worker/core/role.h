/* SPDX-License-Identifier: MIT */
/*
 * Whichever thread has the dispatcher's role takes commands from the ring and runs them. The role
 * is the lock for all of the worker, unless a comment says otherwise. A thread gives it up around
 * a call that is likely to block, and lends it around one that seldom does.
 */
#pragma once

#include <semaphore.h>

#include "forward/wire/layout.h"

/* Threads that are back from a blocking call. The dispatcher makes way for them. */
extern atomic_uint role_returning;

/* A thread that leaves while @has_work() writes to @kick_fd. A loan starts @timer_fd. */
void role_init(bool (*has_work)(void), int kick_fd, int timer_fd);
/* For threads.c, which calls role_seize() when the timer expires. */
bool role_try(void);
bool role_seize(void);
void role_drop(void);

void role_leave(void);
void role_enter(void);
/* Sleeps without the role until @semaphore is posted, which takes the role and the second. */
void role_wait(sem_t *semaphore);
void role_wake(sem_t *semaphore);
/* How many threads are in role_wait(), or -1 if any thread but the caller can go on. */
int role_count_sleepers(void);
/* Between these two, another thread takes the role if the library keeps this one waiting. */
uint64_t role_lend(void);
void role_reclaim(uint64_t loan);
/* The next loan is seized only if it alone lasts a whole tick, however slowly loans follow. */
void role_count_as_brisk(void);

/* How many threads are in a library and no longer have the role, which guards this. */
extern unsigned int role_calls_out;

/* These give the value of a call of a library, during which other commands can run. */
#define BLOCKING(expression) ({ \
	role_calls_out++; \
	role_leave(); \
	__auto_type result_ = (expression); \
	role_enter(); \
	role_calls_out--; \
	result_; \
})
#define SELDOM_BLOCKING(expression) ({ \
	uint64_t loan_ = role_lend(); \
	__auto_type result_ = (expression); \
	role_reclaim(loan_); \
	result_; \
})
