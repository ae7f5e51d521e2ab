// SPDX-License-Identifier: MIT
/* Collectives, sends and groups. With one rank, what is received is what was sent. */
#include <stdlib.h>

#include "hooks.h"

/* A send or a receive that waits in a group for its other half. */
struct half {
	struct half *next;
	ncclComm_t comm;
	CUstream stream;
	bool sends;
	int peer;
	void *buffer;
	size_t size;
};

static __thread unsigned int depth;
static __thread struct half *waiting;

static bool size_of(size_t count, ncclDataType_t type, size_t *size)
{
	static const uint8_t sizes[ncclNumTypes] = {
		[ncclInt8] = 1, [ncclUint8] = 1, [ncclInt32] = 4, [ncclUint32] = 4, [ncclInt64] = 8,
		[ncclUint64] = 8, [ncclFloat16] = 2, [ncclFloat32] = 4, [ncclFloat64] = 8,
		[ncclBfloat16] = 2, [ncclFloat8e4m3] = 1, [ncclFloat8e5m2] = 1,
	};

	return type < ncclNumTypes && !__builtin_mul_overflow(count, sizes[type], size);
}

/* The bytes pass through memory that is gone before a graph could be launched. */
static ncclResult_t check_for_team(ncclComm_t comm, CUstream stream)
{
	CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

	if (!depth)
		return refuse(ncclInvalidUsage, ALL_IN_ONE_GROUP);
	cuStreamIsCapturing(stream, &status);
	return status && comm->nr_ranks > 1 ?
	       refuse(ncclInvalidUsage, "a graph cannot span several ranks: call NCCL outside it") :
	       ncclSuccess;
}

ncclResult_t collective(struct share share, size_t count, const ncclCollConfig_t *config)
{
	ncclComm_t comm = share.comm;

	if (share.root < 0 || share.root >= comm->nr_ranks || share.op >= ncclNumOps ||
	    !size_of(count, share.type, &share.size) || share.size > SIZE_MAX / MAX_RANKS)
		return ncclInvalidArgument;
	if (config && config->size >= sizeof(*config))
		share.done = config->launchCompletionEvent;
	if (comm->nr_ranks > 1)
		return check_for_team(comm, share.stream) ?: team_join(&share);
	return team_copy(comm, share.stream, share.to, share.from, share.size) ?:
	       team_record(comm, share.stream, share.done);
}

static bool are_partners(const struct half *a, const struct half *b)
{
	return a->comm->team == b->comm->team && a->sends != b->sends &&
	       a->peer == b->comm->rank && b->peer == a->comm->rank;
}

static ncclResult_t pass(const struct half *send, const struct half *receive)
{
	ncclResult_t ret;
	void *bytes;

	if (send->size != receive->size)
		return refuse(ncclInvalidUsage, "a send and its receive have different sizes");
	if (send->comm == receive->comm)
		return team_copy(send->comm, receive->stream, receive->buffer, send->buffer,
				 send->size);
	bytes = malloc(send->size ?: 1);
	ret = !bytes ? ncclSystemError :
	      team_copy(send->comm, send->stream, bytes, send->buffer, send->size) ?:
	      team_copy(receive->comm, receive->stream, receive->buffer, bytes, send->size);
	free(bytes);
	return ret;
}

ncclResult_t exchange(ncclComm_t comm, CUstream stream, bool sends, void *buffer, size_t count,
		      ncclDataType_t type, int peer)
{
	struct half own = { NULL, comm, stream, sends, peer, buffer }, other, **place = &waiting;
	ncclResult_t ret;

	if (peer < 0 || peer >= comm->nr_ranks || !size_of(count, type, &own.size))
		return ncclInvalidArgument;
	ret = check_for_team(comm, stream);
	if (ret)
		return ret;
	while (*place && !are_partners(*place, &own))
		place = &(*place)->next;
	if (!*place) {
		*place = malloc(sizeof(own));
		return *place ? GIVE(*place, own) : ncclSystemError;
	}
	other = **place;
	free(*place);
	*place = other.next;
	return sends ? pass(&own, &other) : pass(&other, &own);
}

ncclResult_t group_start(void)
{
	depth++;
	return ncclSuccess;
}

ncclResult_t group_end(void)
{
	ncclResult_t ret;

	if (!depth)
		return refuse(ncclInvalidUsage, "ncclGroupEnd has no ncclGroupStart");
	if (--depth)
		return ncclSuccess;
	ret = team_finish();
	if (!waiting)
		return ret;
	for (struct half *next; waiting; waiting = next) {
		next = waiting->next;
		free(waiting);
	}
	return refuse(ncclInvalidUsage, "a group has a send or a receive without its other half");
}
