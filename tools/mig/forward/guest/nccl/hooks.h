/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"
#include "forward/guest/served/served.h"
#include "nccl_guest_api.h"

#define MAX_RANKS 16
#define ALL_IN_ONE_GROUP \
	"one thread must make the calls of all ranks, between ncclGroupStart and ncclGroupEnd"

struct ncclComm {
	CUcontext context;
	CUdevice device;
	int rank, nr_ranks;
	/* The same for all that one ncclCommInitAll has made. */
	uint64_t team;
};

/* Who sends and gets what. With none of these, each rank gets one piece of the same data. */
enum pattern {
	FROM_ROOT = 1 << 0,
	TO_ROOT = 1 << 1,
	/* What is sent has a piece for each rank. */
	SCATTERS = 1 << 2,
	/* What is received has a piece from each rank. */
	GATHERS = 1 << 3,
	REDUCES = 1 << 4,
};

/* One rank's call of a collective. */
struct share {
	ncclComm_t comm;
	CUstream stream;
	const void *from;
	void *to;
	ncclDataType_t type;
	unsigned int pattern;
	ncclRedOp_t op;
	int root;
	/* Of one piece. */
	size_t size;
	/* Or NULL. */
	CUevent done;
	struct share *next;
};

#define GIVE(pointer, ...) \
	((pointer) ? (*(pointer) = (__VA_ARGS__), ncclSuccess) : ncclInvalidArgument)
/* These name the arguments that all collectives have. */
#define SHARE(from, to, pattern, op, root) \
	((struct share){ comm, stream, from, to, datatype, pattern, op, root, .next = NULL })
#define COLLECTIVE(pattern, count, op, root, config) \
	collective(SHARE(sendbuff, recvbuff, pattern, op, root), count, config)

const char *status_text(ncclResult_t status);
const char *last_error(void);
/* Says @why on standard error, keeps it for last_error(), and returns @status. */
ncclResult_t refuse(ncclResult_t status, const char *why);
ncclResult_t from_driver(CUresult result);

static inline ncclResult_t comm_check(ncclComm_t comm)
{
	return comm ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t comm_create(ncclComm_t *comm, int nr_ranks, int rank);
ncclResult_t comm_create_all(ncclComm_t *comms, int nr_ranks, const int *devices);
ncclResult_t comm_split(ncclComm_t comm, int color, ncclComm_t *made);
ncclResult_t comm_destroy(ncclComm_t comm);
ncclResult_t memory_allocate(void **pointer, size_t size);
ncclResult_t memory_free(void *pointer);

ncclResult_t collective(struct share share, size_t count, const ncclCollConfig_t *config);
ncclResult_t exchange(ncclComm_t comm, CUstream stream, bool sends, void *buffer, size_t count,
		      ncclDataType_t type, int peer);
ncclResult_t group_start(void);
ncclResult_t group_end(void);

/* These two are in @comm's context. */
ncclResult_t team_copy(ncclComm_t comm, CUstream stream, void *to, const void *from, size_t size);
ncclResult_t team_record(ncclComm_t comm, CUstream stream, CUevent event);
/* Keeps a call until the group ends, when the second runs them all. */
ncclResult_t team_join(const struct share *share);
ncclResult_t team_finish(void);

/* Combines a block of @size bytes for each rank into the first. */
ncclResult_t reduce(void *blocks, size_t size, int nr_ranks, ncclDataType_t type, ncclRedOp_t op);
