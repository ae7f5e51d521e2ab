// SPDX-License-Identifier: MIT
/* With one rank, what is received is what was sent. */
#include <stdlib.h>

#include "hooks.h"

/* A send or a receive that waits in a group for its other half. */
struct half {
	struct half *next;
	ncclComm_t comm;
	bool sends;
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

/* @done may be NULL. */
static ncclResult_t copy(ncclComm_t comm, CUstream stream, const void *from, void *to, size_t size,
			 CUevent done)
{
	CUresult ret = cuCtxPushCurrent_v2(comm->context);
	CUcontext popped;

	if (ret)
		return from_driver(ret);
	if (size && from != to)
		ret = cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream);
	if (!ret && done)
		ret = cuEventRecord(done, stream);
	cuCtxPopCurrent_v2(&popped);
	return from_driver(ret);
}

ncclResult_t reduction_exists(ncclRedOp_t op)
{
	return op < ncclNumOps ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t collective(ncclComm_t comm, CUstream stream, const void *from, void *to, size_t count,
			ncclDataType_t type, int root, const ncclCollConfig_t *config)
{
	bool has_event = config && config->size >= sizeof(*config);
	size_t size;

	if (root || !size_of(count, type, &size))
		return ncclInvalidArgument;
	return copy(comm, stream, from, to, size, has_event ? config->launchCompletionEvent : NULL);
}

ncclResult_t exchange(ncclComm_t comm, CUstream stream, bool sends, void *buffer, size_t count,
		      ncclDataType_t type, int peer)
{
	struct half own = { NULL, comm, sends, buffer }, other, **place = &waiting;

	if (peer || !size_of(count, type, &own.size))
		return ncclInvalidArgument;
	if (!depth)
		return refuse(ncclInvalidUsage, "a rank can send to itself only within a group");
	while (*place && ((*place)->comm != comm || (*place)->sends == sends))
		place = &(*place)->next;
	if (!*place) {
		*place = malloc(sizeof(own));
		return *place ? GIVE(*place, own) : ncclSystemError;
	}
	other = **place;
	free(*place);
	*place = other.next;
	if (other.size != own.size)
		return refuse(ncclInvalidUsage, "a send and its receive have different sizes");
	return copy(comm, stream, sends ? buffer : other.buffer, sends ? other.buffer : buffer,
		    own.size, NULL);
}

ncclResult_t group_start(void)
{
	depth++;
	return ncclSuccess;
}

ncclResult_t group_end(void)
{
	if (!depth)
		return refuse(ncclInvalidUsage, "ncclGroupEnd has no ncclGroupStart");
	if (--depth || !waiting)
		return ncclSuccess;
	for (struct half *next; waiting; waiting = next) {
		next = waiting->next;
		free(waiting);
	}
	return refuse(ncclInvalidUsage, "a group has a send or a receive without its other half");
}
