// SPDX-License-Identifier: MIT
/*
 * The C library's functions that reach a driver. Each makes the real system call first, so that
 * missing nodes, permissions and a worker's filter have their say.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <dlfcn.h>

#include "engine.h"
#include "escape.h"
#include "files.h"
#include "machine.h"
#include "memory.h"
#include "node.h"

#define MAX_FDS		4096
#define MAX_PERMITS	32
#define EXPORTED	__attribute__((__visibility__("default")))

pthread_mutex_t standin_lock = PTHREAD_MUTEX_INITIALIZER;
static struct node nodes[MAX_FDS];
static int highest_fd;
static bool tracing;
static typeof(poll) *plain_poll;

static __printf(1, 0) void print(const char *fmt, va_list args)
{
	char line[512];

	vsnprintf(line, sizeof(line), fmt, args);
	dprintf(STDERR_FILENO, "stand-in: %s\n", line);
}

void trace(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	if (tracing)
		print(fmt, args);
	va_end(args);
}

void shortfall(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print(fmt, args);
	va_end(args);
}

/* Before main(), because a worker's sandbox has no path to the machine's file. */
__attribute__((constructor)) static void start(void)
{
	tracing = getenv("MIG_STANDIN_LOG");
	plain_poll = dlsym(RTLD_NEXT, "poll");
	machine_open(NULL, 0);
}

static void identify(int fd)
{
	struct stat st = {};

	fstat(fd, &st);
	nodes[fd].filesystem = st.st_dev;
	nodes[fd].inode = st.st_ino;
}

struct node *node_find(int fd)
{
	struct stat st;

	if (fd < 0 || fd >= MAX_FDS || !nodes[fd].device || fstat(fd, &st) ||
	    st.st_dev != nodes[fd].filesystem || st.st_ino != nodes[fd].inode)
		return NULL;
	return &nodes[fd];
}

static bool is_ours(dev_t device)
{
	if (major(device) == NVIDIA_MAJOR)
		return minor(device) == CONTROL_MINOR || minor(device) < machine->nr_gpus;
	return major(device) == UVM_MAJOR || major(device) == CAPS_MAJOR;
}

/*
 * No driver has our majors, so opening a node that is there and is allowed gives ENXIO. But first
 * the kernel runs modprobe, and NVML opens nodes in every call. So a thread asks once for each.
 */
static bool may_open(const char *path, int flags, const struct stat *st)
{
	static __thread struct permit {
		dev_t filesystem;
		ino_t inode;
		mode_t mode;
		uid_t owner, user;
		int flags;
	} permits[MAX_PERMITS];
	static __thread unsigned int count;
	const struct permit wanted = {
		st->st_dev, st->st_ino, st->st_mode, st->st_uid, geteuid(), flags,
	};
	int fd;

	for (unsigned int i = 0; i < MAX_PERMITS; i++)
		if (!memcmp(&permits[i], &wanted, sizeof(wanted)))
			return true;
	fd = (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 || errno != ENXIO)
		return false;
	permits[count++ % MAX_PERMITS] = wanted;
	return true;
}

static int open_node(const char *path, int flags, mode_t mode)
{
	struct stat st;
	int fd;

	if (!strstr(path, "nvidia") || stat(path, &st) || !is_ours(st.st_rdev) ||
	    !may_open(path, flags, &st))
		return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
	fd = memfd_create(basename(path), flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd < 0 || fd >= MAX_FDS)
		return fd;
	pthread_mutex_lock(&standin_lock);
	if (nodes[fd].interrupt_fd)
		close(nodes[fd].interrupt_fd);
	nodes[fd] = (struct node){ .device = st.st_rdev };
	identify(fd);
	highest_fd = fd > highest_fd ? fd : highest_fd;
	pthread_mutex_unlock(&standin_lock);
	trace("open %s = %d", path, fd);
	return fd;
}

EXPORTED int open(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = va_arg(args, mode_t);
	va_end(args);
	return open_node(path, flags, mode);
}

EXPORTED typeof(open) open64 __attribute__((__alias__("open")));

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	struct node *node;
	va_list args;
	void *arg;
	int ret;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	node = node_find(fd);
	/* A file answers some of UVM's small numbers itself, and would write to the argument. */
	ret = (int)syscall(SYS_ioctl, node ? -1 : fd, request, arg);
	if (!node || errno != EBADF)
		return ret;

	pthread_mutex_lock(&standin_lock);
	ret = major(node->device) == UVM_MAJOR ? uvm_ioctl(request, arg) : escape(request, arg);
	pthread_mutex_unlock(&standin_lock);
	errno = -ret;
	return ret ? -1 : 0;
}

void *plain_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	struct node *node = flags & MAP_ANONYMOUS ? NULL : node_find(fd);

	if (!node)
		return plain_mmap(address, size, protection, flags, fd, offset);
	address = plain_mmap(address, size, protection, flags | MAP_ANONYMOUS, -1, 0);
	if (address == MAP_FAILED)
		return address;
	pthread_mutex_lock(&standin_lock);
	if (major(node->device) == UVM_MAJOR)
		uvm_map_managed(address, size);
	else if (node->memory)
		address = memory_show(node->memory, node->offset, address, size);
	node->memory = NULL;
	pthread_mutex_unlock(&standin_lock);
	trace("mmap %d, %#zx bytes = %p", fd, size, address);
	return address;
}

EXPORTED typeof(mmap) mmap64 __attribute__((__alias__("mmap")));

NV_STATUS node_report_events(int fd)
{
	struct node *node = node_find(fd);
	int ends[2];

	if (!node)
		return NV_ERR_INVALID_ARGUMENT;
	if (node->interrupt_fd)
		return NV_OK;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return NV_ERR_OPERATING_SYSTEM;
	dup3(ends[0], fd, O_CLOEXEC);
	close(ends[0]);
	identify(fd);
	node->interrupt_fd = ends[1];
	return NV_OK;
}

void nodes_interrupt(void)
{
	for (int fd = 0; fd <= highest_fd; fd++)
		if (nodes[fd].interrupt_fd && nodes[fd].wants_interrupts)
			send(nodes[fd].interrupt_fd, "", 1, MSG_NOSIGNAL);
}

/* The library polls a duplicate of the descriptor. */
static bool reports_events(int fd)
{
	struct stat st;

	if (fstat(fd, &st))
		return false;
	for (int i = 0; i <= highest_fd; i++)
		if (nodes[i].interrupt_fd && nodes[i].filesystem == st.st_dev &&
		    nodes[i].inode == st.st_ino)
			return true;
	return false;
}

/* As with NVIDIA's driver, an event that has no data is over once poll() has reported it. */
EXPORTED int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	int ret = plain_poll(fds, count, timeout);
	char pending[512];

	for (nfds_t i = 0; ret > 0 && i < count; i++) {
		if (fds[i].revents && reports_events(fds[i].fd) &&
		    read(fds[i].fd, pending, sizeof(pending)) > 0)
			fds[i].revents = (short)(fds[i].events & (POLLIN | POLLPRI));
	}
	return ret;
}

/* Nothing can trap the store that rings a doorbell, but the library lets go of a lock after it. */
EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	static typeof(pthread_mutex_unlock) *_Atomic plain_unlock;

	if (!plain_unlock)
		plain_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
	if (mutex != &standin_lock)
		engine_answer_doorbells();
	return plain_unlock(mutex);
}
