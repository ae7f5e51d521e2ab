// SPDX-License-Identifier: GPL-2.0
/*
 * In a guest: uses /dev/mig-guest0 as a process would, and checks what mig_channel.h promises.
 * Two channels stand for two processes.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/mig_channel.h>
#include <linux/mig_pci.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda_api.h"
#include "lib/util.h"

#define EXTENT	MIG_EXTENT_SIZE
#define PAGE	4096
#define MIB	(1UL << 20)
#define RW	(PROT_READ | PROT_WRITE)

#define CHECK(condition) \
	((condition) ? (void)0 : die("line %d: not true: %s (%m)", __LINE__, #condition))
#define FAILS(error, call)	CHECK((long)(call) == -1 && errno == (error))

struct user {
	int channel, extents;
};

static int open_channel(void)
{
	int fd;

	while ((fd = open("/dev/mig-guest0", O_RDWR)) < 0)
		CHECK(errno == EAGAIN);
	return fd;
}

static struct user open_user(void)
{
	struct user user = { .channel = open_channel() };

	user.extents = ioctl(user.channel, MIG_CHANNEL_OPEN_EXTENTS);
	CHECK(user.extents >= 0);
	return user;
}

static void close_user(struct user user)
{
	CHECK(!close(user.extents) && !close(user.channel));
}

static uint32_t total(struct user user)
{
	return lseek(user.extents, 0, SEEK_END) / EXTENT;
}

static int try_alloc(struct user user, struct mig_extent_run *run)
{
	int ret;

	do
		ret = ioctl(user.extents, MIG_EXTENTS_ALLOC, run);
	while (ret && errno == EAGAIN);
	return ret;
}

static struct mig_extent_run alloc(struct user user, uint32_t count)
{
	struct mig_extent_run run = { .count = count };

	CHECK(!try_alloc(user, &run));
	return run;
}

static int release(struct user user, uint32_t first, uint32_t count)
{
	return ioctl(user.extents, MIG_EXTENTS_RELEASE, &(struct mig_extent_run){ first, count });
}

static char *try_map(struct user user, uint32_t first, uint32_t count)
{
	return mmap(NULL, count * EXTENT, RW, MAP_SHARED, user.extents, first * EXTENT);
}

static char *map(struct user user, struct mig_extent_run run)
{
	char *memory = try_map(user, run.first, run.count);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static char *map_window(struct user user)
{
	char *window = mmap(NULL, PAGE, RW, MAP_SHARED, user.channel, 0);

	CHECK(window != MAP_FAILED);
	return window;
}

/* The kernel touches it, so a fault is an error and not a signal. */
static bool reaches(const char *address)
{
	int ends[2];
	bool done;

	CHECK(!pipe(ends));
	done = write(ends[1], address, 1) == 1;
	close(ends[0]);
	close(ends[1]);
	return done;
}

/* Returns the signal that ends a child that reads there, or 0. */
static int child_reads(const volatile char *address)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(*address & 0);
	CHECK(waitpid(child, &status, 0) == child);
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void refusals(struct user a)
{
	FAILS(EBUSY, ioctl(a.channel, MIG_CHANNEL_OPEN_EXTENTS));
	CHECK(fcntl(a.extents, F_GETFD) == FD_CLOEXEC);
	FAILS(EINVAL, ioctl(a.extents, MIG_EXTENTS_ALLOC, &(struct mig_extent_run){}));
	FAILS(EFAULT, ioctl(a.extents, MIG_EXTENTS_ALLOC, NULL));
	FAILS(ENOTTY, ioctl(a.extents, MIG_EXTENTS_HOLD, &(struct mig_extent_run){ 0, 1 }));
	FAILS(EINVAL, mmap(NULL, PAGE, RW, MAP_PRIVATE, a.extents, 0));
	FAILS(EACCES, try_map(a, 0, 1));
	FAILS(EACCES, try_map(a, total(a), 1));
	FAILS(EACCES, release(a, 0, 1));
	FAILS(EACCES, release(a, UINT32_MAX, 2));
}

/* Each has its own extents, and no way to the other's. */
static void own(char **args)
{
	struct user a = open_user(), b = open_user();
	uint32_t all = total(a);
	struct mig_extent_run run;
	char *mine, *theirs, *part;

	refusals(a);
	mine = map(a, alloc(a, 2));
	run = alloc(b, 1);
	CHECK(run.first == 2 && run.count == 1);
	theirs = map(b, run);
	mine[0] = 'a';
	mine[2 * EXTENT - 1] = 'z';
	CHECK(!theirs[0]);
	theirs[0] = 'b';
	part = mmap(NULL, PAGE, RW, MAP_SHARED, a.extents, 2 * EXTENT - PAGE);
	CHECK(part != MAP_FAILED && part[PAGE - 1] == 'z');

	FAILS(EACCES, try_map(a, 1, 2));
	FAILS(EACCES, release(a, 1, 2));
	CHECK(mremap(part, PAGE, 2 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
	CHECK(remap_file_pages(part, PAGE, 0, 2 * EXTENT / PAGE, 0));
	CHECK(child_reads(mine) == SIGSEGV && mine[0] == 'a');

	/* What is released leaves every mapping, and comes back empty. */
	CHECK(!release(a, 0, 1) && !reaches(mine) && mine[2 * EXTENT - 1] == 'z');
	run = alloc(b, all);
	CHECK(run.first == 3 && run.count == all - 3);
	run = alloc(b, all);
	CHECK(run.first == 0 && run.count == 1 && !*map(b, run) && !reaches(mine));
	FAILS(ENOSPC, try_alloc(a, &run));

	/* A mapping keeps what it maps, and the last one gives it back. */
	close_user(a);
	FAILS(ENOSPC, try_alloc(b, &run));
	CHECK(mine[2 * EXTENT - 1] == 'z' && !munmap(mine, 2 * EXTENT) && !munmap(part, PAGE));
	run = alloc(b, 1);
	CHECK(run.first == 1 && !map(b, run)[EXTENT - 1] && theirs[0] == 'b');
}

/* Returns the pipe's end that lets go of @page when it is read. */
static int hold_in_pipe(char *page)
{
	int ends[2];

	CHECK(!pipe(ends) && vmsplice(ends[1], &(struct iovec){ page, 1 }, 1, 0) == 1);
	return ends[0];
}

/* Returns the ring, or -1 before Linux 6.5, which takes no device's memory as a buffer. */
static int hold_in_ring(char *page, struct io_uring_params *params)
{
	struct iovec buffer = { page, PAGE };
	int ring = syscall(SYS_io_uring_setup, 1, params);

	CHECK(ring >= 0);
	if (!syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1))
		return ring;
	CHECK(errno == EOPNOTSUPP);
	return -1;
}

/* Reads some bytes into the held page, which need not be mapped any more. */
static void finish_io(int ring, struct io_uring_params *params, char *page)
{
	struct io_uring_sqe *request = mmap(NULL, PAGE, RW, MAP_SHARED, ring, IORING_OFF_SQES);
	char *queues = mmap(NULL, params->sq_off.array + sizeof(uint32_t), RW, MAP_SHARED, ring,
			    IORING_OFF_SQ_RING);
	int ends[2];

	CHECK(request != MAP_FAILED && queues != MAP_FAILED);
	CHECK(!pipe(ends) && write(ends[1], "secret", 6) == 6);
	*request = (struct io_uring_sqe){
		.opcode = IORING_OP_READ_FIXED, .fd = ends[0], .addr = (uintptr_t)page, .len = 6,
	};
	*(uint32_t *)(queues + params->sq_off.tail) = 1;
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
	CHECK(((struct io_uring_cqe *)(queues + params->cq_off.cqes))->res == 6);
	CHECK(!syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0));
}

/* I/O that outlasts its channel keeps its extent from the next, and leaves nothing in it. */
static void late_io(char **args)
{
	struct user a = open_user(), b = open_user();
	char *memory = map(a, alloc(a, 2));
	struct io_uring_params params = {};
	int reader = hold_in_pipe(memory + EXTENT), ring = hold_in_ring(memory + EXTENT, &params);
	struct mig_extent_run run;
	char byte;

	CHECK(!munmap(memory, 2 * EXTENT));
	close_user(a);
	run = alloc(b, total(b));
	CHECK(run.first == 2 && run.count == total(b) - 2);
	run = alloc(b, 2);
	CHECK(run.first == 0 && run.count == 1);
	FAILS(ENOSPC, try_alloc(b, &run));

	CHECK(read(reader, &byte, 1) == 1);
	if (ring >= 0)
		finish_io(ring, &params, memory + EXTENT);
	run = alloc(b, 1);
	CHECK(run.first == 1 && !*map(b, run));
}

/* Waits for the channel to end, says why, and uses its memory again. With "io", holds a page. */
static void outlive(char **args)
{
	struct user user = open_user();
	struct mig_extent_run run = alloc(user, 2);
	char *memory = map(user, run), *window = map_window(user);
	uint64_t one = 1;
	int error;

	memory[0] = 1;
	window[0] = 1;
	if (args[0])
		hold_in_pipe(memory);
	puts("holding");
	CHECK(poll(&(struct pollfd){ .fd = user.channel }, 1, -1) == 1);
	CHECK(write(user.channel, &one, sizeof(one)) < 0);
	error = errno;
	FAILS(error, try_alloc(user, &run));
	memory[0] = 2;
	memory[2 * EXTENT - 1] = 2;
	window[0] = 2;
	printf("ended: %s\n", strerrorname_np(error));
	CHECK(getchar() == '\n');
	CHECK(!release(user, 0, 1) && !reaches(memory) && reaches(memory + EXTENT));
}

/* Takes all that it can get, which must be empty, and reaches both ends of each run. */
static void take(char **args)
{
	struct user user = open_user();
	struct mig_extent_run run = { .count = total(user) };
	uint32_t count = 0;

	CHECK(!*map_window(user));
	for (; !try_alloc(user, &run); run.count = total(user)) {
		char *memory = map(user, run), *last = memory + run.count * EXTENT - 1;

		CHECK(!*memory && !*last);
		*last = 1;
		count += run.count;
	}
	CHECK(errno == ENOSPC);
	printf("took %lu MiB\n", count * EXTENT / MIB);
}

/* Stays on the CPU with both kinds of memory mapped, for the hypervisor to look at. */
static void spin(char **args)
{
	struct user user = open_user();
	volatile char *memory = map(user, alloc(user, 1)), *window = map_window(user);

	printf("mapped %lx %lx\n", (uintptr_t)window + *window, (uintptr_t)memory + *memory);
	while (poll(&(struct pollfd){ .events = POLLIN }, 1, 0) == 0)
		;
	CHECK(getchar() == '\n');
}

static void no_extents(char **args)
{
	FAILS(EOPNOTSUPP, ioctl(open_channel(), MIG_CHANNEL_OPEN_EXTENTS));
}

/* Reads 1 MiB of a file with O_DIRECT into memory from cuMemHostAlloc, and says what came of it. */
static void direct(char **args)
{
	int fd = open(args[0], O_RDONLY | O_DIRECT);
	char *plain = aligned_alloc(PAGE, MIB);
	CUcontext context;
	void *pinned;

	CHECK(fd >= 0 && pread(fd, plain, MIB, 0) == MIB);
	CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
	CHECK(!cuMemHostAlloc(&pinned, MIB, CU_MEMHOSTALLOC_DEVICEMAP));
	if (pread(fd, pinned, MIB, 0) < 0)
		printf("direct: %s\n", strerrorname_np(errno));
	else
		printf("direct: %s\n", memcmp(pinned, plain, MIB) ? "wrong" : "right");
	free(plain);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **args);
	} checks[] = {
		{ "own", own }, { "late-io", late_io }, { "outlive", outlive }, { "take", take },
		{ "spin", spin }, { "no-extents", no_extents }, { "direct", direct },
	};

	setlinebuf(stdout);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(checks); i++) {
		if (!strcmp(argv[1], checks[i].name)) {
			checks[i].run(argv + 2);
			return EXIT_SUCCESS;
		}
	}
	die("usage: try-driver own|late-io|outlive [io]|take|spin|no-extents|direct FILE");
}
