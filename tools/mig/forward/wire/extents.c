// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "extents.h"
#include "lib/guard.h"

static int adopt(struct extents *extents, int fd, int socket)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size <= 0) {
		close(fd);
		return -EOPNOTSUPP;
	}
	*extents = (struct extents){ fd, socket, size };
	return 0;
}

int extents_open(struct extents *extents, int channel_fd)
{
	int fd = TEMP_FAILURE_RETRY(ioctl(channel_fd, MIG_CHANNEL_OPEN_EXTENTS));

	return fd < 0 ? -errno : adopt(extents, fd, -1);
}

int extents_open_socket(struct extents *extents, int socket)
{
	char control[CMSG_SPACE(sizeof(int))] __aligned(8);
	struct extents_message answer;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &answer, sizeof(answer) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	int fd;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0)
		return -errno;
	if (!CMSG_FIRSTHDR(&message))
		return -EPIPE;
	memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(fd));
	return adopt(extents, fd, socket);
}

static int ask_socket(int socket, uint32_t request, struct mig_extent_run *run)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct extents_message message = { .request = request, .run = *run };

	guard_mutex(&lock);
	if (TEMP_FAILURE_RETRY(send(socket, &message, sizeof(message), MSG_NOSIGNAL)) < 0 ||
	    TEMP_FAILURE_RETRY(recv(socket, &message, sizeof(message), 0)) != sizeof(message))
		return -EPIPE;
	*run = message.run;
	return -message.error;
}

int extents_ask(const struct extents *extents, uint32_t request, struct mig_extent_run *run)
{
	if (extents->socket >= 0)
		return ask_socket(extents->socket, request, run);
	return TEMP_FAILURE_RETRY(ioctl(extents->fd, request, run)) ? -errno : 0;
}

int extents_map(const struct extents *extents, uint64_t address, const struct mig_extent_run *runs,
		size_t nr_runs)
{
	for (const struct mig_extent_run *run = runs; run < runs + nr_runs; run++) {
		size_t size = run->count * MIG_EXTENT_SIZE;

		if (mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			 extents->fd, (off_t)(run->first * MIG_EXTENT_SIZE)) == MAP_FAILED)
			return -errno;
		address += size;
	}
	return 0;
}

void extents_release(const struct extents *extents, struct mig_extent_run *runs, size_t nr_runs)
{
	while (nr_runs)
		extents_ask(extents, MIG_EXTENTS_RELEASE, &runs[--nr_runs]);
}
