// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "engine.h"
#include "memory.h"
#include "method.h"

#include <class/clc56f.h>

/* The doorbell is a plain store, which nothing can trap. So the thread looks, less and less. */
#define SHORTEST_NAP_US	20
#define LONGEST_NAP_US	2000

struct channel {
	LIST_ENTRY(channel) link;
	struct memory *control_memory;
	Nvc56fControl *control;
	uint64_t ring;
	uint32_t nr_entries, get;
	/* What is left of the segment that the last entry named. */
	uint64_t address, words;
	/* The header whose data comes next. */
	uint32_t opcode, subchannel, method, count;
	struct engines engines;
};

static LIST_HEAD(, channel) channels;

static void take_header(struct channel *c, uint32_t word)
{
	c->opcode = FIELD(word, NVC56F_DMA_SEC_OP);
	c->subchannel = FIELD(word, NVC56F_DMA_METHOD_SUBCHANNEL);
	c->method = 4 * FIELD(word, NVC56F_DMA_METHOD_ADDRESS);
	c->count = FIELD(word, NVC56F_DMA_METHOD_COUNT);
}

/* Returns false if the channel must wait at this word. */
static bool take_word(struct channel *c, uint32_t word)
{
	uint32_t value;

	if (c->count) {
		if (!method_run(&c->engines, c->subchannel, c->method, word))
			return false;
		c->count--;
		c->method += c->opcode == NVC56F_DMA_SEC_OP_NON_INC_METHOD ? 0 : 4;
		if (c->opcode == NVC56F_DMA_SEC_OP_ONE_INC)
			c->opcode = NVC56F_DMA_SEC_OP_NON_INC_METHOD;
		return true;
	}
	take_header(c, word);
	if (c->opcode != NVC56F_DMA_SEC_OP_IMMD_DATA_METHOD)
		return true;
	value = c->count;
	c->count = 0;
	return method_run(&c->engines, c->subchannel, c->method, value);
}

static bool take_entry(struct channel *c)
{
	const uint32_t *entry;

	c->control->GPGet = c->get;
	if (c->get == c->control->GPPut)
		return false;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	entry = gpu_word(c->ring + (uint64_t)c->get * NVC56F_GP_ENTRY__SIZE);
	c->address = (entry[0] & ~3U) | (uint64_t)FIELD(entry[1], NVC56F_GP_ENTRY1_GET_HI) << 32;
	c->words = FIELD(entry[1], NVC56F_GP_ENTRY1_LENGTH);
	c->get = (c->get + 1) % c->nr_entries;
	return true;
}

/* Runs at most one segment. Returns whether it got anywhere. */
static bool advance(struct channel *c)
{
	bool progress = !c->words && take_entry(c);

	for (; c->words && take_word(c, *gpu_word(c->address)); progress = true) {
		c->address += 4;
		c->words--;
	}
	return progress;
}

static void *run(void *unused)
{
	unsigned int nap = SHORTEST_NAP_US;

	prctl(PR_SET_NAME, "stand-in");
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;) {
		struct channel *channel;
		bool progress = false;

		pthread_mutex_lock(&standin_lock);
		LIST_FOREACH(channel, &channels, link)
			progress |= advance(channel);
		pthread_mutex_unlock(&standin_lock);
		nap = progress ? SHORTEST_NAP_US : MIN(nap + nap / 8, LONGEST_NAP_US);
		if (!progress)
			usleep(nap);
	}
	return NULL;
}

static void start(void)
{
	sigset_t all, old;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (pthread_create(&thread, NULL, run, NULL))
		shortfall("cannot start the engine's thread");
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

struct channel *channel_new(struct memory *control, uint64_t offset, uint64_t ring,
			    uint32_t nr_entries)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct channel *channel = xcalloc(1, sizeof(*channel));

	channel->control_memory = memory_get(control);
	channel->control = (Nvc56fControl *)(control->bytes + offset);
	channel->control->GPPut = 0;
	channel->ring = ring;
	channel->nr_entries = nr_entries;
	LIST_INSERT_HEAD(&channels, channel, link);
	pthread_once(&once, start);
	return channel;
}

void channel_free(struct channel *channel)
{
	if (!channel)
		return;
	LIST_REMOVE(channel, link);
	memory_put(channel->control_memory);
	free(channel);
}
