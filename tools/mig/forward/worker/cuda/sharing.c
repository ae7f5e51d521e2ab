// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "hooks.h"
#include "sharing.h"

_Static_assert(sizeof(struct ticket) == CU_IPC_HANDLE_SIZE, "a ticket is a guest's handle");

static bool started;

/* The filter allows no signal to another process, not even 0. */
static bool has_ended(pid_t pid)
{
	errno = 0;
	getpriority(PRIO_PROCESS, pid);
	return errno == ESRCH || pid == getpid();
}

/* NVIDIA's library keeps events in files, which a worker that is killed leaves behind. */
static void remove_leftovers(const char *directory)
{
	DIR *dir = opendir(directory);
	struct dirent *entry;
	unsigned int pid;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		if (sscanf(entry->d_name, "cuda.shm.%*x.%x.", &pid) == 1 && has_ended((pid_t)pid))
			unlinkat(dirfd(dir), entry->d_name, 0);
	}
	closedir(dir);
}

void sharing_start(const char *directory)
{
	remove_leftovers(directory);
	offers_init(xasprintf("%s/mig-worker.", directory));
	started = true;
}

CUresult sharing_status(void)
{
	return started ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult sharing_offer(struct handle *handle, struct goods *goods, int fd, void *ticket)
{
	goods->type = handle->object.kind;
	if (!handle->offer)
		handle->offer = offer_make(goods, fd);
	else if (fd >= 0)
		close(fd);
	if (!handle->offer)
		return CUDA_ERROR_OPERATING_SYSTEM;
	memcpy(ticket, &handle->offer->ticket, sizeof(struct ticket));
	return CUDA_SUCCESS;
}

CUresult sharing_fetch(const void *ticket, uint16_t kind, struct goods *goods, int *fd)
{
	struct ticket aligned;

	if (!started)
		return CUDA_ERROR_NOT_SUPPORTED;
	memcpy(&aligned, ticket, sizeof(aligned));
	if (BLOCKING(offer_fetch(&aligned, kind, goods, fd)))
		return CUDA_SUCCESS;
	/* As NVIDIA's library answers for a handle that is stale, and for one that is blank. */
	return aligned.server ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
}

CUresult sharing_confirm(const void *ticket, uint16_t kind)
{
	struct goods goods;

	return sharing_fetch(ticket, kind, &goods, NULL);
}
