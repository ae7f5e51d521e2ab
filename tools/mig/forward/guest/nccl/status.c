// SPDX-License-Identifier: MIT
/* The words for a status, and for the last failure. */
#include "hooks.h"

static const char *_Atomic last = "";

const char *status_text(ncclResult_t status)
{
	static const char *const texts[] = {
		[ncclSuccess] = "success",
		[ncclUnhandledCudaError] = "a call of CUDA failed",
		[ncclSystemError] = "the process is out of memory",
		[ncclInvalidArgument] = "an argument to NCCL is invalid",
		[ncclInvalidUsage] = "a guest's NCCL cannot do that",
	};

	return status < ARRAY_SIZE(texts) && texts[status] ? texts[status] : "unrecognized status";
}

const char *last_error(void)
{
	return last;
}

ncclResult_t refuse(ncclResult_t status, const char *why)
{
	last = why;
	served_say(SERVED_NAME, "%s", why);
	return status;
}

ncclResult_t from_driver(CUresult result)
{
	const char *name = "a call of CUDA failed";

	if (!result)
		return ncclSuccess;
	cuGetErrorName(result, &name);
	return refuse(ncclUnhandledCudaError, name);
}
