/* SPDX-License-Identifier: MIT */
/* The guest's library and the simulator make some calls out of others, with the same code. */
#pragma once

#include "cuda_api.h"

#define EACH_PUBLIC_CALL(X) \
	X(cuArray3DGetDescriptor_v2) X(cuCtxGetId) X(cuDeviceGet) X(cuFuncGetName) \
	X(cuGraphGetEdges_v2) X(cuGraphGetNodes) X(cuGraphNodeGetParams) X(cuGraphNodeGetType) \
	X(cuKernelGetName) X(cuMemPrefetchAsync_v2) X(cuMemRangeGetAttribute) \
	X(cuMemcpy3DAsync_v2) X(cuMemcpyAsync) X(cuStreamIsCapturing) X(cuStreamSynchronize)

#define PUBLIC_CALL_MEMBER(name)	__typeof__(name) *name;
#define PUBLIC_CALL_VALUE(name)		name,

struct public_calls {
	EACH_PUBLIC_CALL(PUBLIC_CALL_MEMBER)
};

/* Those of the library that it is used in. */
#define OWN_CALLS (&(const struct public_calls){ EACH_PUBLIC_CALL(PUBLIC_CALL_VALUE) })
