/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"
#include "forward/guest/served/served.h"
#include "nccl_guest_api.h"

struct ncclComm {
	CUcontext context;
	CUdevice device;
};

#define GIVE(pointer, ...) \
	((pointer) ? (*(pointer) = (__VA_ARGS__), ncclSuccess) : ncclInvalidArgument)
/* This names the arguments that all collectives have. */
#define COPY(count, root, config) \
	collective(comm, stream, sendbuff, recvbuff, count, datatype, root, config)

const char *status_text(ncclResult_t status);
const char *last_error(void);
/* Says @why on standard error, keeps it for last_error(), and returns @status. */
ncclResult_t refuse(ncclResult_t status, const char *why);
ncclResult_t from_driver(CUresult result);

static inline ncclResult_t comm_check(ncclComm_t comm)
{
	return comm ? ncclSuccess : ncclInvalidArgument;
}

/* With a @device of NULL, it is for the current one. */
ncclResult_t comm_create(ncclComm_t *comm, int nr_ranks, int rank, const int *device);
ncclResult_t comm_split(ncclComm_t comm, int color, ncclComm_t *made);
ncclResult_t comm_destroy(ncclComm_t comm);
ncclResult_t memory_allocate(void **pointer, size_t size);
ncclResult_t memory_free(void *pointer);

ncclResult_t reduction_exists(ncclRedOp_t op);
ncclResult_t collective(ncclComm_t comm, CUstream stream, const void *from, void *to, size_t count,
			ncclDataType_t type, int root, const ncclCollConfig_t *config);
ncclResult_t exchange(ncclComm_t comm, CUstream stream, bool sends, void *buffer, size_t count,
		      ncclDataType_t type, int peer);
ncclResult_t group_start(void);
ncclResult_t group_end(void);
