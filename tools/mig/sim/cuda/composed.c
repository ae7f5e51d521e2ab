// SPDX-License-Identifier: MIT
/* The calls that are made of others, in the same way as in a guest. */
#include "nvidia/batch.h"
#include "nvidia/dot.h"
#include "nvidia/logs.h"
#include "nvidia/peers.h"
#include "nvidia/result.h"

CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
			    CUmemcpyAttributes *attributes, size_t *starts, size_t nr_attributes,
			    size_t *failed, CUstream stream)
{
	return batch_copy(OWN_CALLS, dsts, srcs, sizes, count, attributes, starts, nr_attributes,
			  failed, stream);
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
			       CUmemcpyAttributes *attributes, size_t *starts, size_t nr_attributes,
			       CUstream stream)
{
	return batch_copy(OWN_CALLS, dsts, srcs, sizes, count, attributes, starts, nr_attributes,
			  NULL, stream);
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr dst, CUdeviceptr src, size_t size,
				     CUmemcpyAttributes *attributes, CUstream stream)
{
	return batch_copy(OWN_CALLS, &dst, &src, &size, 1, attributes, &(size_t){ 0 }, 1, NULL,
			  stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *ops, size_t *failed,
			      unsigned long long flags, CUstream stream)
{
	return batch_copy_3d(OWN_CALLS, count, ops, failed, flags, stream);
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *ops,
				 unsigned long long flags, CUstream stream)
{
	return batch_copy_3d(OWN_CALLS, count, ops, NULL, flags, stream);
}

CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *op, unsigned long long flags,
				       CUstream stream)
{
	return batch_copy_3d(OWN_CALLS, 1, op, NULL, flags, stream);
}

CUresult cuMemDiscardBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
				unsigned long long flags, CUstream stream)
{
	return batch_discard(OWN_CALLS, addresses, sizes, count, flags, stream);
}

CUresult cuMemPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
				 CUmemLocation *locations, size_t *starts, size_t nr_locations,
				 unsigned long long flags, CUstream stream)
{
	return batch_prefetch(OWN_CALLS, addresses, sizes, count, locations, starts, nr_locations,
			      flags, stream);
}

CUresult cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
					   CUmemLocation *locations, size_t *starts,
					   size_t nr_locations, unsigned long long flags,
					   CUstream stream)
{
	return batch_prefetch(OWN_CALLS, addresses, sizes, count, locations, starts, nr_locations,
			      flags, stream);
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, unsigned int flags)
{
	return dot_print(OWN_CALLS, graph, path, flags);
}

CUresult cuLogsCurrent(CUlogIterator *next, unsigned int flags)
{
	return logs_current(next, flags);
}

CUresult cuLogsDumpToMemory(CUlogIterator *next, char *buffer, size_t *size, unsigned int flags)
{
	return logs_to_memory(next, buffer, size, flags);
}

CUresult cuLogsDumpToFile(CUlogIterator *next, const char *path, unsigned int flags)
{
	return logs_to_file(next, path, flags);
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned int flags)
{
	return peer_enable(OWN_CALLS, peer, flags);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
	return peer_disable(OWN_CALLS, peer);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from,
				 CUdevice to)
{
	return peer_attribute(OWN_CALLS, value, attribute, from, to);
}

CUresult cuDeviceGetP2PAtomicCapabilities(unsigned int *capabilities,
					  const CUatomicOperation *operations, unsigned int count,
					  CUdevice from, CUdevice to)
{
	return peer_atomics(OWN_CALLS, capabilities, operations, count, from, to);
}

CUresult cuDeviceGetHostAtomicCapabilities(unsigned int *capabilities,
					   const CUatomicOperation *operations, unsigned int count,
					   CUdevice device)
{
	return host_atomics(OWN_CALLS, capabilities, operations, count, device);
}

CUresult cuDeviceTotalMem(unsigned int *bytes, CUdevice device)
{
	size_t all;

	return cuDeviceTotalMem_v2(&all, device) ?: GIVE(bytes, all >> 32 ? UINT32_MAX : all);
}
