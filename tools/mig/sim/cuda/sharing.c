// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "instance.h"
#include "lock.h"
#include "sharing.h"

#define SEALS	(F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define PAGE	4096

/* In the bytes of the goods. */
struct origin {
	CUuuid instance;
	pid_t pid;
};

static void __attribute__((__constructor__)) name_sockets(void)
{
	offers_init("/dev/shm/simulated-cuda.");
}

int shared_file(size_t size)
{
	int fd = memfd_create("simulated-cuda", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || (!ftruncate(fd, (off_t)size) && !fcntl(fd, F_ADD_SEALS, SEALS)))
		return fd;
	close(fd);
	return -1;
}

/* Pages that were never written stay holes. */
static bool fill(int fd, const char *data, size_t size)
{
	static const char zeros[PAGE];

	for (size_t at = 0, length; at < size; at += length) {
		length = MIN(PAGE, size - at);
		if (memcmp(data + at, zeros, length) != 0 &&
		    pwrite(fd, data + at, length, (off_t)at) < 0)
			return false;
	}
	return true;
}

int shared_file_of(void *data, size_t size)
{
	int fd = shared_file(size);

	if (fd < 0 ||
	    (fill(fd, data, size) &&
	     mmap(data, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == data))
		return fd;
	close(fd);
	return -1;
}

size_t shared_file_size(int fd)
{
	struct stat status;

	return fcntl(fd, F_GET_SEALS) == SEALS && !fstat(fd, &status) ? status.st_size : 0;
}

CUresult shared_give_copy(int *copy, int fd)
{
	*copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return *copy < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

CUresult shared_offer(struct offer **offer, uint64_t type, uint64_t number, int fd)
{
	const struct origin origin = { instance.uuid, getpid() };
	struct goods goods = { .type = type, .size = number };

	memcpy(goods.bytes, &origin, sizeof(origin));
	*offer = fd < 0 ? NULL : offer_make(&goods, fd);
	if (!*offer)
		explain("cannot share with other processes: %m");
	return *offer ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult shared_fetch(const void *ticket, uint64_t type, bool foreign, uint64_t *number, int *fd)
{
	struct origin origin;
	struct ticket aligned;
	struct goods goods;
	bool stands, is_own;

	memcpy(&aligned, ticket, sizeof(aligned));
	sim_unlock();
	stands = offer_fetch(&aligned, type, &goods, fd);
	sim_lock();
	if (!stands)
		return aligned.server ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
	memcpy(&origin, goods.bytes, sizeof(origin));
	is_own = foreign && origin.pid == getpid();
	if (!is_own && !memcmp(&origin.instance, &instance.uuid, sizeof(instance.uuid)))
		return GIVE(number, goods.size);
	close(*fd);
	return is_own ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
}
