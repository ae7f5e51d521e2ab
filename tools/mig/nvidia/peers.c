// SPDX-License-Identifier: MIT
#include "peers.h"
#include "result.h"

static CUresult check_contexts(const struct public_calls *api, CUcontext peer)
{
	unsigned long long id;

	return api->cuCtxGetId(NULL, &id) ?:
	       peer ? api->cuCtxGetId(peer, &id) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult peer_enable(const struct public_calls *api, CUcontext peer, unsigned int flags)
{
	return check_contexts(api, peer) ?:
	       flags ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
}

CUresult peer_disable(const struct public_calls *api, CUcontext peer)
{
	return check_contexts(api, peer) ?: CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

static CUresult check_pair(const struct public_calls *api, CUdevice from, CUdevice to)
{
	CUdevice found;

	return api->cuDeviceGet(&found, from) ?: api->cuDeviceGet(&found, to) ?:
	       from == to ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult peer_attribute(const struct public_calls *api, int *value, CUdevice_P2PAttribute attribute,
			CUdevice from, CUdevice to)
{
	CUresult ret = value ? check_pair(api, from, to) : CUDA_ERROR_INVALID_VALUE;

	if (ret || !attribute ||
	    attribute > CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	return GIVE(value, 0);
}

/* The device also says that it has no native atomic operations on the host's memory. */
CUresult host_atomics(const struct public_calls *api, unsigned int *capabilities,
		      const CUatomicOperation *operations, unsigned int count, CUdevice device)
{
	CUresult ret = capabilities && operations && count ? api->cuDeviceGet(&device, device) :
							     CUDA_ERROR_INVALID_VALUE;

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = (unsigned int)operations[i] < CU_ATOMIC_OPERATION_MAX ?
		      GIVE(&capabilities[i], 0) : CUDA_ERROR_INVALID_VALUE;
	return ret;
}

CUresult peer_atomics(const struct public_calls *api, unsigned int *capabilities,
		      const CUatomicOperation *operations, unsigned int count, CUdevice from,
		      CUdevice to)
{
	return host_atomics(api, capabilities, operations, count, from) ?:
	       check_pair(api, from, to);
}
