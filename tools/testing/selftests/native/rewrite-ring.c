// SPDX-License-Identifier: GPL-2.0
/*
 * A guest that changes its commands while the worker reads them. Each round is a process
 * that makes ordinary calls, and then sends their commands again and again by hand. Until
 * each is answered it flips one word between the true value and a bad one, so a worker that
 * checked one reading and used another would show under AddressSanitizer.
 *
 * usage: rewrite-ring SEED SECONDS
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "forward/wire/call.h"
#include "forward/wire/wait.h"

#define MAX_COMMANDS	64
#define SENDS_PER_ROUND	5000
#define PATIENCE_MS	1000

#define CHECK(call) do { \
	if (call) \
		errx(EXIT_FAILURE, "%s failed", #call); \
} while (0)

static const char ptx[] =
	".version 7.0\n.target sm_52\n.address_size 64\n.visible .global .u32 word;\n"
	".visible .entry nothing(.param .u64 unused) { ret; }\n";

/* Over all rounds. */
static struct {
	unsigned long rounds, accepted, refused, ended;
} *totals;

static struct proto_window *window;
static struct doorbell doorbell = { .socket = true };
static struct proto_command *commands[MAX_COMMANDS];
static unsigned int nr_commands;
static uint32_t head, tag = 1 << 20;

/* Everything is left in place, so that the commands stay good. */
static void make_calls(void)
{
	static char bytes[4096], log[64];
	CUDA_MEMCPY3D copy = {
		.srcMemoryType = CU_MEMORYTYPE_HOST, .srcPitch = 32, .srcHeight = 4,
		.dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstPitch = 64, .dstHeight = 4,
		.WidthInBytes = 16, .Height = 3, .Depth = 2,
	};
	CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	CUgraphNode first, second;
	CUfunction function;
	CUcontext context;
	CUlinkState link;
	CUmodule module;
	CUgraph graph;
	void *pinned;

	CHECK(cuInit(0));
	CHECK(cuCtxCreate_v2(&context, 0, 0));
	CHECK(cuModuleLoadDataEx(&module, ptx, 2, options, (void *[]){ log, (void *)sizeof(log) }));
	CHECK(cuModuleGetFunction(&function, module, "nothing"));
	CHECK(cuModuleGetGlobal_v2(NULL, &(size_t){ 0 }, module, "word"));
	CHECK(cuLinkCreate_v2(0, NULL, NULL, &link));
	CHECK(cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, (void *)ptx, sizeof(ptx), "",
			       0, NULL, NULL));
	CHECK(cuMemAlloc_v2(&copy.dstDevice, sizeof(bytes)));
	CHECK(cuMemHostAlloc(&pinned, sizeof(bytes), 0));
	copy.srcHost = pinned;
	CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){ bytes }, NULL));
	CHECK(cuMemcpyHtoD_v2(copy.dstDevice, bytes, 64));
	CHECK(cuMemcpyDtoH_v2(bytes, copy.dstDevice, 64));
	CHECK(cuMemcpyDtoH_v2(bytes, copy.dstDevice, sizeof(bytes)));
	CHECK(cuMemcpy3D_v2(&copy));
	CHECK(cuMemsetD2D16_v2(copy.dstDevice, 64, 1, 8, 8));
	CHECK(cuGraphCreate(&graph, 0));
	CHECK(cuGraphAddEmptyNode(&first, graph, NULL, 0));
	CHECK(cuGraphAddMemcpyNode(&second, graph, &first, 1, &copy, context));

	/* The window starts on a boundary far larger than a channel. */
	window = (void *)((uintptr_t)pinned & -(1UL << 30));
	if (window->greeting.magic != PROTO_MAGIC)
		errx(EXIT_FAILURE, "cannot find the window");
}

static void record_commands(void)
{
	head = window->head.value;
	for (uint32_t at = 0, size; at < head && nr_commands < MAX_COMMANDS; at += size) {
		size = command_size((struct proto_command *)(window->ring + at));
		commands[nr_commands++] = memcpy(xcalloc(1, size), window->ring + at, size);
	}
}

static uint32_t bad_value(uint32_t good)
{
	const uint32_t values[] = {
		0, ~0U, 1U << random() % 32, good ^ 1U << random() % 32, good + 8, good * 64,
		good + random() % 4096, random(),
	};

	return values[random() % ARRAY_SIZE(values)];
}

static volatile uint32_t *ring_word(uint32_t position)
{
	return (volatile uint32_t *)(window->ring + position % PROTO_RING_SIZE);
}

/* The header's first two words end the channel when they are bad, so they get fewer turns. */
static volatile uint32_t *choose_word(uint32_t start, uint32_t size)
{
	if (random() % 500 == 0)
		return (volatile uint32_t *)&window->head.value;
	if (random() % 50 == 0)
		return ring_word(start + 4 * (random() % 2));
	return ring_word(start + 16 + 4 * (random() % (size / 4 - 4) % (random() % 2 ? 48 : size)));
}

/* Returns false if no answer comes. */
static bool send_unsteadily(struct proto_command *command)
{
	uint64_t deadline = monotonic_ms() + PATIENCE_MS;
	uint32_t size = command_size(command), good, bad;
	struct pollfd hangup = { .fd = doorbell.fd };
	struct proto_slot *slot = window->slots;
	volatile uint32_t *word;

	command->slot = 0;
	command->tag = ++tag;
	for (uint32_t i = 0; i < size / 4; i++)
		*ring_word(head + 4 * i) = ((uint32_t *)command)[i];
	word = choose_word(head, size);
	head += size;
	if (signal_post(&window->head, head, PROTO_DOZING))
		doorbell_ring(&doorbell);
	good = *word;
	bad = bad_value(good);
	while (slot->done.value != tag) {
		for (int i = 0; i < 1000; i++)
			*word = i % 2 ? good : bad;
		if (poll(&hangup, 1, 0) || monotonic_ms() > deadline)
			return false;
	}
	if (slot->reply.result)
		totals->refused++;
	else
		totals->accepted++;
	return true;
}

static __noreturn void run_round(uint64_t deadline)
{
	/* The library's socket gets the lowest free number. */
	doorbell.fd = dup(STDERR_FILENO);
	close(doorbell.fd);
	make_calls();
	record_commands();
	for (int i = 0; i < SENDS_PER_ROUND && monotonic_ms() < deadline; i++) {
		if (!send_unsteadily(commands[random() % nr_commands])) {
			totals->ended++;
			break;
		}
	}
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	uint64_t seed, deadline;
	int status = 0;

	if (argc != 3)
		errx(EXIT_USAGE, "usage: rewrite-ring SEED SECONDS");
	seed = number_option("SEED", argv[1], 0, UINT16_MAX);
	deadline = monotonic_ms() + 1000 * number_option("SECONDS", argv[2], 1, INT32_MAX);
	totals = mmap(NULL, sizeof(*totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (totals == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	for (; !status && monotonic_ms() < deadline; totals->rounds++) {
		srandom(seed << 16 | totals->rounds);
		if (!fork())
			run_round(deadline);
		if (wait(&status) < 0)
			err(EXIT_FAILURE, "wait");
	}
	printf("{\"rounds\": %lu, \"accepted\": %lu, \"refused\": %lu, \"ended\": %lu}\n",
	       totals->rounds, totals->accepted, totals->refused, totals->ended);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
