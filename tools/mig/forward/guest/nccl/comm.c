// SPDX-License-Identifier: MIT
/* Communicators, each of which is only a context, and memory. */
#include <stdlib.h>

#include "hooks.h"

/* As the Runtime does, this keeps a reference to a primary context for good. */
static CUresult find_context(struct ncclComm *found, const int *device)
{
	CUresult ret = cuInit(0) ?: cuCtxGetCurrent(&found->context);

	if (!ret && found->context && !device)
		return cuCtxGetDevice(&found->device);
	found->device = device ? *device : 0;
	return ret ?: cuDevicePrimaryCtxRetain(&found->context, found->device);
}

ncclResult_t comm_split(ncclComm_t comm, int color, ncclComm_t *made)
{
	if (!made || color == NCCL_SPLIT_NOCOLOR)
		return GIVE(made, NULL);
	*made = malloc(sizeof(**made));
	return *made ? GIVE(*made, *comm) : ncclSystemError;
}

ncclResult_t comm_create(ncclComm_t *comm, int nr_ranks, int rank, const int *device)
{
	struct ncclComm model;

	if (!comm || rank < 0 || rank >= nr_ranks)
		return ncclInvalidArgument;
	if (nr_ranks > 1)
		return refuse(ncclInvalidUsage,
			      "a guest's communicator has one rank: for more, use PyTorch's gloo backend");
	return from_driver(find_context(&model, device)) ?: comm_split(&model, 0, comm);
}

ncclResult_t comm_destroy(ncclComm_t comm)
{
	free(comm);
	return ncclSuccess;
}

ncclResult_t memory_allocate(void **pointer, size_t size)
{
	struct ncclComm place;

	return from_driver(find_context(&place, NULL) ?: cuCtxSetCurrent(place.context) ?:
			   cuMemAlloc_v2((CUdeviceptr *)pointer, size));
}

ncclResult_t memory_free(void *pointer)
{
	return from_driver(cuMemFree_v2((uintptr_t)pointer));
}
