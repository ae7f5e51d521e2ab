// SPDX-License-Identifier: MIT
/* Memory pools, and stream-ordered allocations. */
#include <string.h>

#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/log.h"
#include "graph_mirror.h"
#include "hooks.h"
#include "memory.h"
#include "stream.h"

/* Such a graph is refused while the memory of its last launch has not been freed. */
static CUresult note_capture(uint64_t stream)
{
	guard_mirrors();
	return !capture_of(stream) || graph_make_launches_wait(capture_of(stream)) ?
	       CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult pool_allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
	struct device_range range = { { KIND_POOLED, .size = size } };
	bool in_graph = false;
	CUresult ret = FORWARD(pool_allocate, address, &in_graph, &range.pool, size, pool, stream);

	if (ret || !size)
		return ret;
	if (in_graph)
		return memory_add_for_graph(*address, size) ?: note_capture(stream_id(stream));
	range.object.address = *address;
	ret = memory_add_device(&range);
	if (ret)
		FORWARD(cuMemFreeAsync, *address, stream);
	return ret ? CUDA_ERROR_OUT_OF_MEMORY : ret;
}

/* The worker can give the address out again as soon as it has freed it, so it goes first here. */
CUresult pool_free(CUdeviceptr address, CUstream stream)
{
	struct request request = { CALL(cuMemFreeAsync, address, stream) };

	/* A capture can free only what a graph allocates, and a bad stream frees nothing. */
	request.wait = !stream_takes_work(stream) || !memory_forget_allocation(address);
	return request_run(&request);
}

static size_t attribute_size(CUmemPool_attribute attribute)
{
	bool counts_bytes = (attribute >= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
			     attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH) ||
			    attribute == CU_MEMPOOL_ATTR_MAX_POOL_SIZE;

	return counts_bytes ? sizeof(uint64_t) : sizeof(int);
}

CUresult pool_get(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
	uint64_t word;
	CUresult ret = value ? FORWARD(pool_get, &word, pool, attribute) : CUDA_ERROR_INVALID_VALUE;

	if (!ret)
		memcpy(value, &word, attribute_size(attribute));
	return ret;
}

CUresult pool_set(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
	uint64_t word = 0;

	if (!value)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(&word, value, attribute_size(attribute));
	return FORWARD(pool_set, pool, attribute, word);
}

CUresult pool_check_location(const CUmemLocation *location, CUmemAllocationType type)
{
	if (!location || !location->type || location->type > CU_MEM_LOCATION_TYPE_HOST_NUMA ||
	    !type || type > CU_MEM_ALLOCATION_TYPE_MANAGED)
		return CUDA_ERROR_INVALID_VALUE;
	if (location->type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED)
		return unsupported("a pool can hold only device memory: use cuMemHostAlloc or "
				   "cuMemAllocManaged for the rest");
	return CUDA_SUCCESS;
}
