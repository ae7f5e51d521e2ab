// SPDX-License-Identifier: GPL-2.0
/*
 * The worker's commands, from the ring down to the simulator, on one thread. An input is what
 * a guest writes to the ring. Handles and device addresses differ from run to run, so a word
 * whose top 16 bits are RESULT stands for the value in the Nth reply (bits 32 to 39), plus the
 * low 32 bits. The word TICKET, with the seven after it, stands for the latest ticket. The guest
 * starts with all of the extents but the last.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "../local/table.h"
#include "cuda_worker.h"
#include "cusolver_calls.h"
#include "forward/wire/extents.h"
#include "forward/worker/core/backlog.h"
#include "forward/worker/core/callback.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/progress.h"
#include "forward/worker/core/ring.h"
#include "forward/worker/core/role.h"
#include "forward/worker/core/slot.h"
#include "forward/worker/cuda/sharing.h"
#include "forward/worker/library/host.h"
#include "fuzzer.h"
#include "lib/paths.h"
#include "sample_calls.h"

#define RESULT		0xd0d0
#define TICKET		0x7e7e7e7e7e7e7e7e
#define MAX_COMMAND	(16 << 10)
#define MAX_REPLIES	256
#define NR_EXTENTS	4
#define CHANNEL		1

static uint64_t results[MAX_REPLIES];
/* The sample library's handles, which may have no reply and no context. */
static uint64_t chosen[MAX_REPLIES];
static unsigned int nr_results, nr_chosen;
static int extents_fd;
static struct ticket ticket;

unsigned int role_calls_out;

void role_leave(void)
{
}

void role_enter(void)
{
}

uint64_t role_lend(void)
{
	return 0;
}

void role_reclaim(uint64_t loan)
{
}

void role_count_as_brisk(void)
{
}

void role_wake(sem_t *semaphore)
{
	sem_post(semaphore);
}

int extents_open(struct extents *extents, int channel_fd)
{
	*extents = (struct extents){ extents_fd, -1, NR_EXTENTS * MIG_EXTENT_SIZE };
	return 0;
}

int extents_open_socket(struct extents *extents, int socket)
{
	abort();
}

int extents_ask(const struct extents *extents, uint32_t request, struct mig_extent_run *run)
{
	int error = table_ioctl(CHANNEL, WORKER, request, run);

	assert(!error || request == MIG_EXTENTS_HOLD);
	return error;
}

static void take_extents(void)
{
	struct mig_extent_run run = { .count = NR_EXTENTS - 1 };

	assert(table_count_free() == NR_EXTENTS);
	assert(!table_ioctl(CHANNEL, GUEST, MIG_EXTENTS_ALLOC, &run));
}

/* Does what other threads would: runs the jobs, and lifts each fence that they reach. */
static void finish_jobs(void)
{
	for (struct command *head = NULL;;) {
		struct command other = {};

		while (backlog_has_job()) {
			backlog_serve();
			head = NULL;
		}
		head = backlog_next_head(head);
		if (!head)
			return;
		if (head->state == FENCE_REACHED)
			fence_await(&other, &(uint64_t){ 0 });
		else if (head->state == FENCE_OPEN)
			backlog_finish(head);
		else
			continue;
		head = NULL;
	}
}

void role_wait(sem_t *semaphore)
{
	if (!sem_trywait(semaphore))
		return;
	finish_jobs();
	assert(!sem_trywait(semaphore));
}

/* With no fence on its way, this call would wait for ever. */
static bool awaits_nothing(const struct proto_command *command)
{
	struct command *head = NULL;

	if (command->call != CALL_fence_await)
		return false;
	while (backlog_has_job())
		backlog_serve();
	do
		head = backlog_next_head(head);
	while (head && head->state != FENCE_REACHED);
	return !head;
}

#define USE_SIMULATOR(symbol, since) driver.symbol = symbol;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	CUDA_FUNCTIONS(USE_SIMULATOR)
	/* The echoes of the other libraries touch every byte that the real ones may. */
	host_libraries_find("", ALL_LIBRARIES);
	assert(cublas_directory(&cublas_places, CUBLAS_OLDEST));
	setenv("MIG_SIM_KERNEL_TIMEOUT_MS", "0", 1);
	sharing_start(sim_dir());
	channel.doorbell.fd = -1;
	channel.wants_progress = true;
	channel.size = PROTO_MIN_CHANNEL;
	channel.window = aligned_alloc(4096, channel.size);
	assert(channel.window && !cuInit(0));
	memset(channel.window, 0, channel.size);
	extents_fd = table_create(NR_EXTENTS);
	take_extents();
	return 0;
}

static void write_ring(const uint64_t *words, size_t size)
{
	for (size_t i = 0; i < size; i += 8)
		memcpy(channel.window->ring + (ring_position() + i) % PROTO_RING_SIZE, words++, 8);
}

/* Returns false where a worker would end. */
static bool serve(uint64_t *words, size_t size)
{
	struct proto_command *command = (struct proto_command *)words;
	const struct proto_slot *slots = channel.window->slots;
	uint32_t head = ring_position() + size;
	bool replied = false, served;

	if (awaits_nothing(command))
		return true;
	write_ring(words, size);
	channel.window->head.value = head;
	/* Callbacks are answered before they are asked. */
	channel.window->callback.returned.value = callbacks_returned() + BIT(30);
	served = serve_next_command(&replied);
	progress_look_at_all();
	progress_publish(true);
	if (served && command->call == CALL_sampleCreate && size > sizeof(*command))
		chosen[nr_chosen++] = *(uint64_t *)(command + 1);
	/* Another library's first result is its status. */
	if (served && replied)
		results[nr_results++ % MAX_REPLIES] =
			slots[command->slot].reply.out[!!library_of_call(command->call)];
	if (served && replied && slots[command->slot].reply.data_size == sizeof(ticket))
		memcpy(&ticket, slots[command->slot].data, sizeof(ticket));
	if (ring_position() == head)
		return served;

	/* This one goes on, so it needs something to get past. */
	*command = (struct proto_command){
		.call = CALL_upload, .slot = PROTO_NO_SLOT, .payload_size = size - sizeof(*command),
	};
	assert(!served && serve(words, size));
	return false;
}

static void call(uint16_t number, uint8_t slot, uint64_t context, uint64_t first,
		 uint64_t second)
{
	struct {
		struct proto_command command;
		uint64_t args[PROTO_MAX_ARGS];
	} whole = {
		{ number, slot, library_handler(number)->call->nr_words, .context = context },
		{ first, second },
	};

	assert(serve((uint64_t *)&whole, command_size(&whole.command)));
}

/* @value is the result of some call, and perhaps memory that would outlast every context. */
static void release_memory(uint64_t value)
{
	struct object *mapping;

	while ((mapping = object_find_overlap(value, 1ULL << 32)) && mapping->kind == KIND_MAPPING)
		call(CALL_cuMemUnmap, 0, 0, mapping->address, mapping->size);
	if (object_find_start(value, KIND_POOLED))
		call(CALL_cuMemFree_v2, 0, 0, value, 0);
	else if (object_find(value, KIND_PHYSICAL))
		call(CALL_cuMemRelease, 0, 0, value, 0);
	else if (object_find(value, KIND_POOL))
		call(CALL_cuMemPoolDestroy, 0, 0, value, 0);
}

/* The default pool and graphs' memory stay for good, and no reply has a reservation's size. */
static bool may_remain(uint16_t kind)
{
	/* No call frees these. */
	if (kind == KIND_DEVICE_RESOURCE || kind == KIND_PARTITION)
		return true;
	return kind == KIND_POOL || kind == KIND_GRAPH_MEMORY || kind == KIND_RESERVATION;
}

static void clean_up(void)
{
	unsigned int count = nr_results;

	finish_jobs();
	for (unsigned int i = 0; i < count; i++) {
		uint64_t id = results[i];

		nr_results = i;
		if (object_find(id, KIND_CONTEXT))
			call(CALL_cuCtxDestroy_v2, 0, 0, id, 0);
		else if (object_find(id, KIND_LIBRARY))
			call(CALL_cuLibraryUnload, 0, 0, id, 0);
		else if (object_find(id, KIND_LINKER))
			call(CALL_cuLinkDestroy, 0, 0, id, 0);
		/* These may belong to no context. */
		else if (object_find(id, KIND_GRAPH))
			call(CALL_cuGraphDestroy, 0, 0, id, 0);
		else if (object_find(id, KIND_EXEC))
			call(CALL_cuGraphExecDestroy, 0, 0, id, 0);
		else if (object_find(id, KIND_SOLVER_PARAMS))
			call(CALL_cusolverDnDestroyParams, 0, 0, id, 0);
		else if (object_find(id, KIND_SYEVJ))
			call(CALL_cusolverDnDestroySyevjInfo, 0, 0, id, 0);
		else if (object_find(id, KIND_GESVDJ))
			call(CALL_cusolverDnDestroyGesvdjInfo, 0, 0, id, 0);
		else
			release_memory(id);
	}
	while (nr_chosen)
		call(CALL_sampleDestroy, PROTO_NO_SLOT, 0, chosen[--nr_chosen], 0);
	call(CALL_cuDevicePrimaryCtxReset_v2, 0, 0, 0, 0);
	/* A reply drops what was uploaded to its slot. */
	for (uint8_t slot = 0; slot < PROTO_SLOTS; slot++)
		call(CALL_read_output, slot, 0, 1 + slot % 2, 0);
	for (uint16_t kind = 1; kind < 4096; kind++)
		assert(!object_count(kind) || may_remain(kind));
	assert(bytes_are_zero((void *)channel.window->pending, PROTO_CELLS));
	table_close(CHANNEL, GUEST);
	take_extents();
	memset(results, 0, sizeof(results));
	ticket = (struct ticket){};
	nr_results = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t words[MAX_COMMAND / 8];
	struct proto_command command;

	for (size_t length; size >= sizeof(command) && nr_results + nr_chosen < MAX_REPLIES;
	     size -= length) {
		memcpy(&command, data, sizeof(command));
		length = MIN(MIN(command_size(&command), MAX_COMMAND), size & ~7UL);
		length = MAX(length, sizeof(command));
		memcpy(words, data, length);
		data += length;
		/* The header's first word says how long the command is. */
		for (size_t i = 1; i < length / 8; i++) {
			if (words[i] >> 48 == RESULT)
				words[i] = results[(uint8_t)(words[i] >> 32)] + (uint32_t)words[i];
			else if (words[i] == TICKET && 8 * i + sizeof(ticket) <= length)
				memcpy(&words[i], &ticket, sizeof(ticket));
		}
		if (!serve(words, length))
			break;
	}
	clean_up();
	return 0;
}
