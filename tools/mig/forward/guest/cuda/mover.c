// SPDX-License-Identifier: MIT
/*
 * Asynchronous copies of memory that the worker cannot see. Each is a fence in its stream, and a
 * thread for each slice makes the copy when the worker says that the fence has been reached.
 * That thread runs none of the program's code and waits for no stream in particular.
 */
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "callback.h"
#include "forward/guest/channel/channel.h"
#include "hooks.h"
#include "lib/guard.h"
#include "memory.h"
#include "mover.h"
#include "staging.h"

/* Guards all but @placed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static uint64_t last_serial;
static struct mover {
	LIST_HEAD(, move) moves;
	/* These two are those of the one that the thread is running. */
	uint64_t serial;
	uint32_t owners;
	bool started;
	/* Posted for each move that the thread is to run. */
	sem_t placed;
} movers[MAX_SLICES];

/* With NULL, any of a channel that has ended. */
static struct move *take(struct move *move)
{
	struct mover *mover = &movers[current_device];

	guard_mutex(&lock);
	move = move ?: LIST_FIRST(&mover->moves);
	if (!move)
		return NULL;
	LIST_REMOVE(move, link);
	mover->owners = move->owners;
	mover->serial = move->serial;
	return move;
}

static void finish(struct move *move, CUresult status)
{
	if (!move)
		return;
	move->run(move, status);
	pending_host_work--;
	guard_mutex(&lock);
	if (in_mover)
		movers[current_device].owners = 0;
	pthread_cond_broadcast(&finished);
}

static void *thread_main(void *unused)
{
	in_mover = true;
	while (!TEMP_FAILURE_RETRY(sem_wait(&movers[current_device].placed))) {
		uint64_t fence = 0;
		CUresult ret = FORWARD(fence_await, &fence);

		finish(take((struct move *)fence), ret);
	}
	return NULL;
}

static bool enlist(struct move *move)
{
	struct mover *mover = &movers[current_device];

	guard_mutex(&lock);
	mover->started = mover->started ||
			 (!sem_init(&mover->placed, 0, 0) && !thread_start(thread_main));
	pending_host_work++;
	move->serial = ++last_serial;
	LIST_INSERT_HEAD(&mover->moves, move, link);
	return mover->started;
}

/* Once the channel has ended, the thread may have taken it. */
static bool take_back(struct move *move)
{
	guard_mutex(&lock);
	if (channel.failure && movers[current_device].started)
		return false;
	LIST_REMOVE(move, link);
	return true;
}

CUresult mover_place(struct move *move, CUstream stream)
{
	CUresult ret = enlist(move) ? FORWARD(fence_place, stream, id_of(move)) :
				      CUDA_ERROR_OUT_OF_MEMORY;

	if (ret && take_back(move))
		finish(move, ret);
	else
		sem_post(&movers[current_device].placed);
	return ret;
}

uint32_t mover_owner_of(const struct proto_place *place)
{
	struct memory memory = memory_look_up(place->address);

	return place->space == PROTO_ARRAY || memory.place == IN_PAGEABLE ? 0 : BIT(memory.device);
}

static bool copies_from_here(const struct mover *mover, uint64_t last)
{
	const struct move *move;

	LIST_FOREACH(move, &mover->moves, link) {
		if (move->owners & BIT(current_device) && move->serial <= last)
			return true;
	}
	return mover->owners & BIT(current_device) && mover->serial <= last;
}

void mover_await_others(void)
{
	guard_mutex(&lock);
	uint64_t last = last_serial;
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	for_each_device(device) {
		while (device != current_device && copies_from_here(&movers[device], last))
			pthread_cond_wait(&finished, &lock);
	}
	pthread_setcancelstate(cancel, NULL);
}

/* The worker keeps a failure for the next call that waits. */
static void run_copy(struct move *move, CUresult status)
{
	if (!status)
		copy_fenced(&move->copy);
	free(move);
}

CUresult mover_queue(const struct proto_copy *copy, CUstream stream)
{
	struct move *move = malloc(sizeof(*move));

	if (!move)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*move = (struct move){ *copy, run_copy };
	if (several_slices)
		move->owners = mover_owner_of(&copy->dst) | mover_owner_of(&copy->src);
	return mover_place(move, stream);
}
