// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "engine.h"
#include "memory.h"
#include "method.h"

#include <class/clc361.h>
#include <class/clc56f.h>

/* The doorbell is a plain store, which nothing can trap. So the thread looks, less and less. */
#define SHORTEST_NAP_US	20
#define LONGEST_NAP_US	2000
#define MAX_DOORBELLS	16
#define NOT_RUNG	UINT32_MAX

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
static bool at_once;
static _Atomic uint32_t *doorbells[MAX_DOORBELLS];
static atomic_uint nr_doorbells;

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

	while (c->words) {
		uint64_t size = c->words * 4;
		const uint32_t *word = gpu_bytes(c->address, &size);

		for (; size; size -= 4, progress = true) {
			if (!take_word(c, *word++))
				return progress;
			c->address += 4;
			c->words--;
		}
	}
	return progress;
}

static bool advance_all(void)
{
	struct channel *channel;
	bool progress = false;

	LIST_FOREACH(channel, &channels, link)
		progress |= advance(channel);
	return progress;
}

static void *run(void *unused)
{
	unsigned int nap = SHORTEST_NAP_US;

	prctl(PR_SET_NAME, "stand-in");
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;) {
		bool progress;

		pthread_mutex_lock(&standin_lock);
		progress = advance_all();
		pthread_mutex_unlock(&standin_lock);
		nap = progress ? SHORTEST_NAP_US : MIN(nap + nap / 8, LONGEST_NAP_US);
		if (!progress)
			usleep(nap);
	}
	return NULL;
}

void engine_add_doorbell(struct memory *registers)
{
	if (at_once && nr_doorbells < MAX_DOORBELLS) {
		doorbells[nr_doorbells] =
			(void *)(memory_get(registers)->bytes + NVC361_NOTIFY_CHANNEL_PENDING);
		*doorbells[nr_doorbells] = NOT_RUNG;
		nr_doorbells++;
	}
}

void engine_answer_doorbells(void)
{
	for (unsigned int i = 0; i < nr_doorbells; i++) {
		if (*doorbells[i] == NOT_RUNG || pthread_mutex_trylock(&standin_lock))
			continue;
		*doorbells[i] = NOT_RUNG;
		while (advance_all())
			;
		pthread_mutex_unlock(&standin_lock);
	}
}

/* Before main(), as a worker's environment may change. */
__attribute__((constructor)) static void read_setting(void)
{
	at_once = getenv("MIG_STANDIN_AT_ONCE");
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
