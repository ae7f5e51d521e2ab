// SPDX-License-Identifier: MIT
/*
 * Collectives among the devices of one process. Slices cannot reach each other, so each rank's
 * data is downloaded in its stream, combined here, and uploaded in the receivers' streams.
 */
#include <stdlib.h>

#include "hooks.h"

/* The calls of this thread's group, oldest first. */
static __thread struct share *shares, *last;

ncclResult_t team_copy(ncclComm_t comm, CUstream stream, void *to, const void *from, size_t size)
{
	CUresult ret = cuCtxPushCurrent_v2(comm->context);
	CUcontext popped;

	if (ret)
		return from_driver(ret);
	if (size && from != to)
		ret = cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream);
	cuCtxPopCurrent_v2(&popped);
	return from_driver(ret);
}

/* @event may be NULL. */
ncclResult_t team_record(ncclComm_t comm, CUstream stream, CUevent event)
{
	CUresult ret = event ? cuCtxPushCurrent_v2(comm->context) : CUDA_SUCCESS;
	CUcontext popped;

	if (ret || !event)
		return from_driver(ret);
	ret = cuEventRecord(event, stream);
	cuCtxPopCurrent_v2(&popped);
	return from_driver(ret);
}

ncclResult_t team_join(const struct share *share)
{
	struct share *kept = malloc(sizeof(*kept));

	if (!kept)
		return ncclSystemError;
	*kept = *share;
	*(shares ? &last->next : &shares) = kept;
	last = kept;
	return ncclSuccess;
}

/* Moves the oldest call, and the oldest of each other rank of its team, into @ranks. */
static void take_collective(struct share **ranks)
{
	uint64_t team = shares->comm->team;

	for (struct share **place = &shares, *share; (share = *place);) {
		if (share->comm->team == team && !ranks[share->comm->rank]) {
			ranks[share->comm->rank] = share;
			*place = share->next;
		} else {
			place = &share->next;
		}
	}
}

/* NULL if there is none. */
static const char *disagreement(struct share **ranks, const struct share *first)
{
	for (int i = 0; i < first->comm->nr_ranks; i++) {
		const struct share *share = ranks[i];

		if (!share)
			return ALL_IN_ONE_GROUP;
		if (share->pattern != first->pattern || share->size != first->size ||
		    share->type != first->type || share->op != first->op ||
		    share->root != first->root)
			return "the ranks' calls differ: make the same ones, in one order";
	}
	return NULL;
}

/* @sent has a block for each rank that sends. A reduction leaves its result in the first. */
static ncclResult_t collect(struct share **ranks, const struct share *call, char *sent,
			    size_t block)
{
	ncclResult_t ret = ncclSuccess;

	for (int i = 0; !ret && i < call->comm->nr_ranks; i++) {
		char *place = sent + (call->pattern & FROM_ROOT ? 0 : i * block);

		if (!(call->pattern & FROM_ROOT) || i == call->root)
			ret = team_copy(ranks[i]->comm, ranks[i]->stream, place, ranks[i]->from,
					block);
	}
	if (ret || !(call->pattern & REDUCES))
		return ret;
	return reduce(sent, block, call->comm->nr_ranks, call->type, call->op);
}

static ncclResult_t deliver(const struct share *to, const char *sent, size_t block)
{
	int nr_pieces = to->pattern & GATHERS ? to->comm->nr_ranks : 1;
	ncclResult_t ret = ncclSuccess;

	if (to->pattern & TO_ROOT && to->comm->rank != to->root)
		nr_pieces = 0;
	if (to->pattern & SCATTERS)
		sent += to->comm->rank * to->size;
	for (int i = 0; !ret && i < nr_pieces; i++)
		ret = team_copy(to->comm, to->stream, to->to + i * to->size, sent + i * block,
				to->size);
	return ret ?: team_record(to->comm, to->stream, to->done);
}

static ncclResult_t run(struct share **ranks, const struct share *call)
{
	int nr_ranks = call->comm->nr_ranks;
	size_t block = call->size * (call->pattern & SCATTERS ? nr_ranks : 1);
	char *sent = reallocarray(NULL, call->pattern & FROM_ROOT ? 1 : nr_ranks, block ?: 1);
	ncclResult_t ret = sent ? collect(ranks, call, sent, block) : ncclSystemError;

	for (int i = 0; !ret && i < nr_ranks; i++)
		ret = deliver(ranks[i], sent, block);
	free(sent);
	return ret;
}

ncclResult_t team_finish(void)
{
	ncclResult_t ret = ncclSuccess;

	while (shares) {
		struct share *first = shares, *ranks[MAX_RANKS] = {};
		const char *why;

		take_collective(ranks);
		why = disagreement(ranks, first);
		if (!ret)
			ret = why ? refuse(ncclInvalidUsage, why) : run(ranks, first);
		for (int i = 0; i < MAX_RANKS; i++)
			free(ranks[i]);
	}
	return ret;
}
