// SPDX-License-Identifier: MIT
/* Allocations that other processes open. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "current.h"
#include "lock.h"
#include "memory.h"
#include "queue.h"
#include "sharing.h"

static CUresult offer(struct region *region)
{
	if (!region->offer)
		queue_wait_for_lull();
	if (region->object.destroyed || region->offer)
		return require(!region->object.destroyed);
	return shared_offer(&region->offer, KIND_REGION, region->range.size,
			    shared_file_of(region->range.data, region->range.size));
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
	locked_result ret = lock_library();
	struct region *region = region_in_use(address);

	ret = ret ?: require(handle && region && region->type == REGION_DEVICE);
	if (ret)
		return ret;
	ret = offer(object_get(region));
	if (!ret)
		memcpy(handle, &region->offer->ticket, sizeof(*handle));
	object_put(region);
	return ret;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned int flags)
{
	locked_result ret = lock_context() ?:
			    require(address && flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
	struct region *region;
	uint64_t size;
	int fd;

	ret = ret ?: shared_fetch(&handle, KIND_REGION, true, &size, &fd);
	if (ret)
		return ret;
	ret = region_import(current_context(), REGION_IMPORTED, fd, size, &region);
	close(fd);
	return ret ?: GIVE(address, region->range.address);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
	locked_result ret = lock_context();
	struct region *region = region_in_use(address);

	ret = ret ?: require(region && region->type == REGION_IMPORTED &&
			     region->range.address == address);
	if (ret || region->nr_opens == 1)
		return ret ?: region_free(address, REGION_IMPORTED);
	region->nr_opens--;
	return CUDA_SUCCESS;
}
