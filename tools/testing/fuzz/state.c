// SPDX-License-Identifier: GPL-2.0
/*
 * A worker's restore, of a state whose checksums are good. An input is what follows its stage.
 * What has been restored is saved again, since that walks all of it.
 *
 * A worker is restored only once, so each input gets a child, which hands back its coverage.
 */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "forward/wire/call.h"
#include "forward/wire/zone.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/driver.h"
#include "forward/worker/core/role.h"
#include "forward/worker/core/steer.h"
#include "forward/worker/core/threads.h"
#include "forward/worker/move/state.h"
#include "fuzzer.h"

/* A forged command may wait for ever, as a guest's may. The kernel ends such a restore. */
#define PATIENCE_US	1000000
/* In the input, after the device's name. */
#define CHANNEL_AT	80

static const uint8_t *input;
static size_t nr_left;
static char *handed_back;

static void take(struct transfer *transfer, void *bytes, size_t size)
{
	if (!transfer_require(transfer, size <= nr_left, "cut short"))
		return;
	memcpy(bytes, input, size);
	input += size;
	nr_left -= size;
}

static void discard(struct transfer *transfer, void *bytes, size_t size)
{
	(void)bytes_are_zero(bytes, size);
}

#define USE_SIMULATOR(symbol, since) driver.symbol = symbol;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	CUDA_FUNCTIONS(USE_SIMULATOR)
	setenv("MIG_SIM_KERNEL_TIMEOUT_MS", "0", 1);
	handed_back = mmap(NULL, counters_end - counters, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert(handed_back != MAP_FAILED);
	return 0;
}

/* As main.c and orders.c do, with a window like the one that the input was saved with. */
static void prepare(void)
{
	uint64_t saved[4];

	memcpy(saved, input + CHANNEL_AT, sizeof(saved));
	channel.movable = true;
	channel.doorbell.fd = eventfd(0, 0);
	channel.size = PROTO_MIN_CHANNEL + (saved[1] - PROTO_MIN_CHANNEL) % BIT(28);
	channel.window = mmap((void *)WINDOWS_START, channel.size, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert(channel.window != MAP_FAILED && !cuInit(0));
	channel.has_zone = saved[2];
	channel.zone = saved[3] % MAX_SLICES;
	steer_start();
	threads_prepare();
	role_enter();
	threads_limit(SERVE_NOTHING);
}

static __noreturn void restore(void)
{
	struct transfer in = { .restoring = true, .move = take }, out = { .move = discard };

	signal(SIGALRM, SIG_DFL);
	ualarm(PATIENCE_US - 1, 0);
	prepare();
	state_transfer(&in);
	if (transfer_is_good(&in))
		state_check(&out);
	if (transfer_is_good(&in) && transfer_is_good(&out))
		state_transfer(&out);
	memcpy(handed_back, counters, counters_end - counters);
	_exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int status;
	pid_t pid;

	if (size < CHANNEL_AT + 4 * sizeof(uint64_t))
		return -1;
	input = data;
	nr_left = size;
	pid = fork();
	if (!pid)
		restore();
	assert(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		return -1;
	assert(!status);
	memcpy(counters, handed_back, counters_end - counters);
	return 0;
}
