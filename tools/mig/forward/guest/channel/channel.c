// SPDX-License-Identifier: MIT
/* Opens a channel and greets its worker. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mig_channel.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "channel.h"
#include "log.h"
#include "nvidia/result.h"
#include "visible.h"

#define DEFAULT_TIMEOUT	60
#define RETRY_US	10000

struct slice_channel channel_of[MAX_SLICES];
int nr_slices = 1;
_Atomic bool several_slices;
/* The program has only asked for the version, and may have no use for a GPU. */
static __thread bool silent;

#define refuse(...) (silent ? (void)0 : complain(__VA_ARGS__))

__attribute__((constructor)) static void start(void)
{
	for (int i = 0; i < MAX_SLICES; i++) {
		channel_of[i].doorbell.fd = -1;
		channel_of[i].guestd = -1;
	}
}

static const struct reason {
	int error;
	CUresult result;
	const char *text;
} reasons[] = {
	{ EPIPE, CUDA_ERROR_DEVICE_UNAVAILABLE,
	  "the host ended this process's channel: its worker died or the device was reset" },
	{ EIO, CUDA_ERROR_DEVICE_UNAVAILABLE, "the slice has failed: ask the host's operator" },
	{ EKEYREVOKED, CUDA_ERROR_NOT_PERMITTED, "the host's operator has revoked the lease" },
	{ ENODEV, CUDA_ERROR_NO_DEVICE, "the slice was unplugged" },
	{ ENXIO, CUDA_ERROR_NO_DEVICE, "the slice was unplugged" },
	{ ENOENT, CUDA_ERROR_NO_DEVICE, "the slice was unplugged" },
	{ EBUSY, CUDA_ERROR_DEVICE_UNAVAILABLE,
	  "every channel is in use: wait until another CUDA process exits" },
	{ EACCES, CUDA_ERROR_NOT_PERMITTED, "permission denied: check the node's mode and owner" },
	{ EPERM, CUDA_ERROR_NOT_PERMITTED, "not permitted: allow the device in this container" },
	{ ETIMEDOUT, CUDA_ERROR_SYSTEM_NOT_READY,
	  "no worker came in time: check migd on the host, or raise MIG_INIT_TIMEOUT" },
	{ ECONNREFUSED, CUDA_ERROR_NO_DEVICE, "nothing listens there: start mig-guestd again" },
	{ ETXTBSY, CUDA_ERROR_DEVICE_UNAVAILABLE,
	  "processes that have lost their channels still have the window: end them" },
	{ ENOMEM, CUDA_ERROR_OUT_OF_MEMORY, "out of memory" },
};

static const struct reason *reason_for(int error)
{
	static const struct reason other = { .result = CUDA_ERROR_OPERATING_SYSTEM };

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (reasons[i].error == -error)
			return &reasons[i];
	}
	return &other;
}

/* A connection to mig-bridge only ends, and does not say why. */
static int find_cause(int error)
{
	struct slice_facts facts;

	if (!channel.slice.bridged || (error != -EPIPE && error != -ENOTCONN))
		return error;
	if (!slice_read_facts(&channel.slice, &facts))
		return -ENODEV;
	if (!strcmp(facts.status, "revoked"))
		return -EKEYREVOKED;
	return strcmp(facts.status, "failed") != 0 ? -EPIPE : -EIO;
}

static CUresult explain(int error)
{
	refuse("%s: %s", channel.slice.node, reason_for(error)->text ?: strerror(-error));
	return reason_for(error)->result;
}

CUresult channel_fail(int error)
{
	CUresult first = CUDA_SUCCESS;
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	error = find_cause(error);
	pthread_setcancelstate(cancel, NULL);
	if (atomic_compare_exchange_strong(&channel.failure, &first, reason_for(error)->result))
		return explain(error);
	return first;
}

static CUresult refuse_choice(const struct visible *visible)
{
	if (visible->end == VISIBLE_REPEATED) {
		refuse("CUDA_VISIBLE_DEVICES=%s names a slice twice: name it once", visible->text);
		return CUDA_ERROR_INVALID_DEVICE;
	}
	if (visible->end == VISIBLE_AMBIGUOUS)
		refuse("CUDA_VISIBLE_DEVICES=%s fits several slices: give more of the UUID",
		       visible->text);
	else if (visible->end == VISIBLE_UNKNOWN)
		refuse("CUDA_VISIBLE_DEVICES=%s names none of this guest's slices: %s",
		       visible->text, "mig-smi lists them");
	else if (visible->end == VISIBLE_COMPLETE)
		refuse(NO_SLICES);
	return CUDA_ERROR_NO_DEVICE;
}

/* Even when silent, since cuInit may go on to use this choice. */
static void explain_choice(const struct visible *visible)
{
	if (visible->usable == visible->count || !is_first_time(__func__))
		return;
	if (visible->usable > 1)
		complain("a process can use %d slices, so it gets the first %d of these %d: %s",
			 MAX_SLICES, MAX_SLICES, visible->count, "set CUDA_VISIBLE_DEVICES");
	else
		complain("mig-mdev on the host, or mig_guest, is too old for %d slices in one "
			 "process, so it gets slice %d: upgrade, or set CUDA_VISIBLE_DEVICES",
			 visible->count, visible->indexes[0]);
}

CUresult channels_choose(bool quiet)
{
	struct slice *slices;
	int count = slices_list(&slices);
	struct visible visible = {};
	CUresult ret;

	if (count > 0)
		visible = visible_slices(slices, count);
	for (int i = 0; i < visible.usable; i++)
		channel_of[i].slice = slices[visible.indexes[i]];
	nr_slices = visible.usable ?: 1;
	explain_choice(&visible);
	free(slices);
	if (count == -ENOMEM)
		return CUDA_ERROR_OUT_OF_MEMORY;
	silent = quiet;
	ret = visible.count ? CUDA_SUCCESS : refuse_choice(&visible);
	silent = false;
	return ret;
}

/* This, open_socket() and open_channel() return the descriptor to map, or -errno. */
static int open_device(void)
{
	channel.doorbell.fd = open(channel.slice.node, O_RDWR | O_CLOEXEC);
	return channel.doorbell.fd < 0 ? -errno : channel.doorbell.fd;
}

static int wait_readable(uint64_t deadline)
{
	struct pollfd poller = { .fd = channel.doorbell.fd, .events = POLLIN };

	for (uint64_t now = monotonic_ms(); now < deadline; now = monotonic_ms()) {
		if (poll(&poller, 1, (int)(deadline - now)) > 0)
			return 0;
	}
	return -ETIMEDOUT;
}

/*
 * A connection is answered with an errno, and if that is 0 with a file. mig-guestd sends a
 * doorbell too. With mig-local, the connection is the doorbell.
 */
static int open_socket(uint64_t deadline)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char control[CMSG_SPACE(sizeof(int[2]))] __aligned(8);
	const struct cmsghdr *rights = (struct cmsghdr *)control;
	int answer = EPIPE, fds[2], ret;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &answer, sizeof(answer) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	if (!copy_string(address.sun_path, channel.slice.node, sizeof(address.sun_path)))
		return -ENAMETOOLONG;
	channel.doorbell.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (channel.doorbell.fd < 0 || connect(channel.doorbell.fd, &address, sizeof(address)))
		return -errno;
	ret = wait_readable(deadline);
	if (ret)
		return ret;
	if (recvmsg(channel.doorbell.fd, &message, MSG_CMSG_CLOEXEC) < 0)
		return -errno;
	if (answer || !CMSG_FIRSTHDR(&message))
		return answer > 0 ? -answer : -EPROTO;
	memcpy(fds, CMSG_DATA(rights), sizeof(fds));
	if (message.msg_flags & MSG_CTRUNC) {
		close(fds[0]);
		return -EMFILE;
	}
	if (rights->cmsg_len == CMSG_LEN(sizeof(fds))) {
		channel.guestd = channel.doorbell.fd;
		channel.doorbell.fd = fds[1];
	}
	return fds[0];
}

static int open_channel(uint64_t deadline)
{
	for (;;) {
		int fd = channel.slice.local ? open_socket(deadline) : open_device();

		if (fd != -EAGAIN && fd != -EINTR)
			return fd;
		channel_close_descriptors();
		if (monotonic_ms() >= deadline)
			return -ETIMEDOUT;
		usleep(RETRY_US);
	}
}

static void *map(int fd, uint64_t address)
{
	void *window = mmap((void *)address, channel.size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    fd, 0);

	if (window == MAP_FAILED)
		return NULL;
	madvise(window, channel.size, MADV_DONTFORK);
	return window;
}

static int greet(int fd, uint64_t deadline)
{
	struct proto_greeting *greeting;
	off_t size = lseek(fd, 0, SEEK_END);
	int ret;

	if (size < PROTO_MIN_CHANNEL)
		return size < 0 ? -errno : -ENOBUFS;
	channel.size = size;
	channel.window = map(fd, 0);
	if (!channel.window)
		return -errno;
	greeting = &channel.window->greeting;
	channel.window->wants_progress = 1;
	channel.window->wants_zone = nr_slices > 1 ? current_device + 1 : 0;
	greeting->magic = PROTO_MAGIC;
	greeting->oldest = PROTO_OLDEST;
	greeting->newest = PROTO_NEWEST;
	atomic_store(&greeting->answered.sleep, PROTO_ASLEEP);
	ret = doorbell_ring(&channel.doorbell);
	while (!ret && !signal_reached(&greeting->answered, 1))
		ret = wait_readable(deadline) ?: doorbell_wait(&channel.doorbell);
	return ret;
}

static CUresult read_answer(int fd)
{
	const struct proto_greeting *greeting = &channel.window->greeting;
	uint64_t address = greeting->address;
	struct proto_window *moved;

	if (!greeting->version) {
		refuse("the guest speaks protocol %d to %d, the host %u to %u: upgrade the %s",
		       PROTO_OLDEST, PROTO_NEWEST, greeting->worker_oldest, greeting->worker_newest,
		       greeting->worker_oldest > PROTO_NEWEST ? "guest" : "host");
		return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
	}
	if (greeting->result) {
		refuse("%s: the host's CUDA driver did not start (%s): see the host's log",
		       channel.slice.node, result_name(greeting->result));
		return greeting->result;
	}
	channel.version = greeting->version;
	channel.driver_version = (int)greeting->driver_version;
	channel.has_zone = channel.window->has_zone;
	/* Any other worker has the address that is the first slice's. */
	moved = channel.has_zone || !current_device ? map(fd, address) : NULL;
	if (moved) {
		munmap(channel.window, channel.size);
		channel.window = moved;
	}
	channel.at_workers_address = (uintptr_t)channel.window == address;
	return CUDA_SUCCESS;
}

static uint64_t timeout_ms(void)
{
	const char *text = getenv("MIG_INIT_TIMEOUT");
	uint64_t seconds = DEFAULT_TIMEOUT;

	if (text && (!parse_number(text, INT_MAX / 1000, &seconds) || !seconds)) {
		complain("MIG_INIT_TIMEOUT=%s is not a number of seconds from 1 to %d: using %d",
			 text, INT_MAX / 1000, DEFAULT_TIMEOUT);
		seconds = DEFAULT_TIMEOUT;
	}
	return seconds * 1000;
}

void channel_close_descriptors(void)
{
	if (channel.doorbell.fd >= 0)
		close(channel.doorbell.fd);
	if (channel.guestd >= 0)
		close(channel.guestd);
	channel.doorbell.fd = -1;
	channel.guestd = -1;
}

void channel_disconnect(void)
{
	if (channel.window)
		munmap(channel.window, channel.size);
	channel.window = NULL;
	channel_close_descriptors();
}

void channel_count_memory(int64_t bytes)
{
	static uint64_t totals[MAX_SLICES];
	uint64_t total = totals[current_device] += bytes;
	int cancel;

	/* mig-local asks the worker instead, and an older driver has no such ioctl. */
	if (!channel.slice.local)
		ioctl(channel.doorbell.fd, MIG_CHANNEL_SET_MEMORY, &total);
	if (channel.guestd < 0)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	TEMP_FAILURE_RETRY(send(channel.guestd, &total, sizeof(total), MSG_NOSIGNAL));
	pthread_setcancelstate(cancel, NULL);
}

CUresult channel_connect(bool quiet)
{
	uint64_t deadline = monotonic_ms() + timeout_ms();
	CUresult ret;
	int fd, error;

	silent = quiet;

	channel.doorbell.socket = channel.slice.local;
	fd = open_channel(deadline);
	error = fd < 0 ? fd : greet(fd, deadline);
	ret = error ? explain(find_cause(error)) : read_answer(fd);
	if (fd >= 0 && channel.slice.local)
		close(fd);
	/* A later cuInit starts afresh. */
	if (ret)
		channel_disconnect();
	else
		channel_count_memory(0);
	silent = false;
	return ret;
}
