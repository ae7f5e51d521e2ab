// SPDX-License-Identifier: GPL-2.0
/* Takes one measure of whichever libcuda.so.1 the loader finds, and prints it. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cuda_api.h"
#include "lib/util.h"

/* Long enough for the worker to fall asleep. */
#define PAUSE_US	50000
/* The same, if it has no work in flight. */
#define SHORT_PAUSE_US	5000
#define FINISH_US	500000
#define BURST		500
#define POLLS_PER_YIELD	10000

#define CHECK(call) check(call, #call)

static const char ptx[] =
	".version 7.0\n.target sm_52\n.address_size 64\n"
	".visible .entry tally(.param .u64 total) {\n"
	".reg .u64 %a; ld.param.u64 %a, [total]; red.add.u32 [%a], 1; ret; }\n";

static unsigned int count;
static CUfunction tally;
static CUdeviceptr device;
static CUevent event;
static int connection;
static clockid_t timer = CLOCK_MONOTONIC;
static double uncounted;
static struct turn {
	_Atomic unsigned int number __aligned(128);
} turns[2];

static void check(CUresult result, const char *call)
{
	const char *name;

	if (result)
		errx(EXIT_FAILURE, "%s: %s", call, cuGetErrorName(result, &name) ? "?" : name);
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(timer, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NSEC_PER_SEC;
}

static void launch(void)
{
	CHECK(cuLaunchKernel(tally, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){ &device }, NULL));
}

static void synchronise(void)
{
	CHECK(cuCtxSynchronize());
}

static void launch_and_wait(void)
{
	launch();
	CHECK(cuStreamSynchronize(NULL));
}

/* Only the launches count, and they start on an idle GPU. */
static void burst(void)
{
	double start;

	for (int i = 0; i < BURST; i++)
		launch();
	start = seconds();
	synchronise();
	uncounted += seconds() - start;
}

/* A call that only the worker can answer, and that the driver answers at once. */
static void ask(void)
{
	CHECK(cuCtxGetCacheConfig(&(CUfunc_cache){ 0 }));
}

static void allocate(size_t size)
{
	CUdeviceptr pointer;

	CHECK(cuMemAlloc_v2(&pointer, size));
	CHECK(cuMemFree_v2(pointer));
}

static void allocate_small(void)
{
	allocate(4 << 10);
}

static void allocate_large(void)
{
	allocate(8 << 20);
}

static void launch_after_pause(void)
{
	usleep(PAUSE_US);
	launch();
}

/* In turn, the five calls that tell whether work is done. The worker is asleep for each. */
static void observe_after_pause(void)
{
	static unsigned int turn;

	usleep(SHORT_PAUSE_US);
	switch (turn++ % 5) {
	case 0:
		return CHECK(cuStreamQuery(NULL));
	case 1:
		return CHECK(cuStreamSynchronize(NULL));
	case 2:
		return CHECK(cuEventQuery(event));
	case 3:
		return CHECK(cuEventSynchronize(event));
	default:
		return synchronise();
	}
}

static void ask_after_pause(void)
{
	usleep(SHORT_PAUSE_US);
	ask();
}

static bool pass_message(bool sending)
{
	char message[64] = "";

	if (sending)
		return send(connection, message, sizeof(message), 0) == sizeof(message);
	return recv(connection, message, sizeof(message), MSG_WAITALL) == sizeof(message);
}

static void round_trip(void)
{
	if (!pass_message(true) || !pass_message(false))
		err(EXIT_FAILURE, "loopback");
}

static void start_echo(void)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	socklen_t length = sizeof(address);
	pid_t pid;

	if (listener < 0 || bind(listener, &address, length) || listen(listener, 1) ||
	    getsockname(listener, &address, &length))
		err(EXIT_FAILURE, "loopback");
	pid = fork();
	connection = pid ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
	if (pid < 0 || connection < 0 || (pid && connect(connection, &address, length)) ||
	    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(EXIT_FAILURE, "loopback");
	while (!pid) {
		if (!pass_message(false) || !pass_message(true))
			_exit(EXIT_SUCCESS);
	}
}

static void await_turn(struct turn *turn, unsigned int number)
{
	for (unsigned int polls = 1; turn->number != number; polls++) {
		if (!(polls % POLLS_PER_YIELD))
			sched_yield();
	}
}

/* The least that any exchange with a worker can take: a word goes to another CPU and one back. */
static void bounce(void)
{
	await_turn(&turns[1], ++turns[0].number);
}

static void *bounce_back(void *unused)
{
	for (unsigned int number = 1;; number++) {
		await_turn(&turns[0], number);
		turns[1].number = number;
	}
	return NULL;
}

static void start_bouncing(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, bounce_back, NULL))
		errx(EXIT_FAILURE, "cannot start a thread");
}

static void start_plain(void)
{
	CUcontext context;
	CUmodule module;

	CHECK(cuInit(0));
	CHECK(cuDevicePrimaryCtxRetain(&context, 0));
	CHECK(cuCtxSetCurrent(context));
	CHECK(cuModuleLoadData(&module, ptx));
	CHECK(cuModuleGetFunction(&tally, module, "tally"));
	CHECK(cuMemAlloc_v2(&device, sizeof(count)));
	CHECK(cuMemsetD8_v2(device, 0, sizeof(count)));
}

static void start_on_cpu_time(void)
{
	timer = CLOCK_THREAD_CPUTIME_ID;
	start_plain();
}

/* The last piece of work ends with nobody waiting for it. */
static void start_finished(void)
{
	start_plain();
	CHECK(cuEventCreate(&event, 0));
	launch_and_wait();
	launch();
	CHECK(cuEventRecord(event, NULL));
	usleep(FINISH_US);
}

static void check_launches(void)
{
	unsigned int total;

	CHECK(cuMemcpyDtoH_v2(&total, device, sizeof(total)));
	if (total != count + 1 && !getenv("MIG_KERNELS_DO_NOT_RUN"))
		errx(EXIT_FAILURE, "%u of %u launches ran", total, count + 1);
}

static const struct measure {
	const char *name;
	void (*start)(void);
	void (*step)(void);
	void (*finish)(void);
} measures[] = {
	{ "tcp", start_echo, round_trip, NULL },
	{ "bounce", start_bouncing, bounce, NULL },
	{ "call", start_plain, ask, NULL },
	{ "burst", start_plain, burst, NULL },
	{ "burst-cpu", start_on_cpu_time, burst, NULL },
	{ "launch-and-wait", start_plain, launch_and_wait, NULL },
	{ "launch", start_plain, launch, check_launches },
	{ "allocate-small", start_plain, allocate_small, NULL },
	{ "allocate-large", start_plain, allocate_large, NULL },
	{ "paused-launch", start_plain, launch_after_pause, check_launches },
	{ "paused-call", start_plain, ask_after_pause, NULL },
	{ "paused-observe", start_finished, observe_after_pause, NULL },
};

/* In a guest, each of this process's write() calls rings the doorbell, which is one VM exit. */
static unsigned long writes(void)
{
	char text[512];
	const char *field = read_text("/proc/self/io", text, sizeof(text)) ? NULL :
			    strstr(text, "syscw:");

	return field ? strtoul(field + strlen("syscw:"), NULL, 10) : 0;
}

static void take(const struct measure *measure)
{
	unsigned long before;
	double start;

	measure->start();
	measure->step();
	uncounted = 0;
	before = writes();
	start = seconds();
	for (unsigned int i = 0; i < count; i++)
		measure->step();
	if (measure->finish)
		measure->finish();
	printf("{\"seconds\": %.9g, \"writes\": %lu}\n",
	       (seconds() - start - uncounted) / count, writes() - before);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(measures); i++) {
		if (strcmp(argv[1], measures[i].name) != 0)
			continue;
		count = number_option("COUNT", argv[2], 1, INT32_MAX);
		take(&measures[i]);
		return EXIT_SUCCESS;
	}
	fputs("usage: datapath MEASURE COUNT\nmeasures:", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		fprintf(stderr, " %s", measures[i].name);
	fputs("\n", stderr);
	return EXIT_USAGE;
}
