// SPDX-License-Identifier: MIT
/* Communicators, each of which is only a context and a rank, and memory. */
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

static uint64_t new_team(void)
{
	static _Atomic uint64_t last;

	return ++last;
}

static ncclResult_t make(ncclComm_t *made, const struct ncclComm *model)
{
	*made = malloc(sizeof(**made));
	return *made ? GIVE(*made, *model) : ncclSystemError;
}

ncclResult_t comm_split(ncclComm_t comm, int color, ncclComm_t *made)
{
	if (comm->nr_ranks > 1)
		return refuse(ncclInvalidUsage,
			      "several ranks cannot be split: call ncclCommInitAll for each part");
	if (!made || color == NCCL_SPLIT_NOCOLOR)
		return GIVE(made, NULL);
	return make(made, &(struct ncclComm){ comm->context, comm->device, 0, 1, new_team() });
}

ncclResult_t comm_create(ncclComm_t *comm, int nr_ranks, int rank)
{
	struct ncclComm model = { .nr_ranks = 1, .team = new_team() };

	if (!comm || rank < 0 || rank >= nr_ranks)
		return ncclInvalidArgument;
	if (nr_ranks > 1)
		return refuse(ncclInvalidUsage,
			      "a guest's NCCL cannot join processes: use PyTorch's gloo backend");
	return from_driver(find_context(&model, NULL)) ?: make(comm, &model);
}

ncclResult_t comm_create_all(ncclComm_t *comms, int nr_ranks, const int *devices)
{
	struct ncclComm model = { .nr_ranks = nr_ranks, .team = new_team() };
	ncclResult_t ret = ncclSuccess;

	if (!comms || nr_ranks < 1 || nr_ranks > MAX_RANKS)
		return ncclInvalidArgument;
	for (; model.rank < nr_ranks; model.rank++) {
		int device = devices ? devices[model.rank] : model.rank;

		ret = from_driver(find_context(&model, &device)) ?:
		      make(&comms[model.rank], &model);
		if (ret)
			break;
	}
	while (ret && model.rank--)
		free(comms[model.rank]);
	return ret;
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
