// SPDX-License-Identifier: MIT
/* Green contexts, and the SMs that they are made of. Work queues are not simulated. */
#include <sys/param.h>

#include "current.h"
#include "follow.h"
#include "instance.h"
#include "queue.h"
#include "stream.h"

/* An even split has groups of at least four SMs, as with driver 550. */
#define ALIGNMENT	2
#define LEAST_SMS	4

struct CUdevResourceDesc_st {
	struct object object;
	unsigned int nr_sms;
};

/* A part cannot be split again, and its private bytes say that it is one. */
static CUdevResource sms(unsigned int count, bool is_part)
{
	return !count ? (CUdevResource){} : (CUdevResource){
		CU_DEV_RESOURCE_TYPE_SM, { is_part }, { .sm = { count, ALIGNMENT, ALIGNMENT, 0 } },
		NULL,
	};
}

static CUresult give_sms(CUdevResource *resource, CUdevResourceType type, CUcontext green)
{
	unsigned int count = green && green->primary ? green->nr_sms : instance.nr_sms;

	if (resource && type != CU_DEV_RESOURCE_TYPE_SM)
		return CUDA_ERROR_INVALID_RESOURCE_TYPE;
	return GIVE(resource, sms(count, false));
}

static CUresult lock_green(CUgreenCtx green)
{
	return lock_library() ?:
	       object_is(green, KIND_GREEN) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type)
{
	locked_result ret = lock_device(device);

	return ret ?: give_sms(resource, type, NULL);
}

CUresult cuCtxGetDevResource(CUcontext ctx, CUdevResource *resource, CUdevResourceType type)
{
	locked_result ret = lock_library();

	if (ret || !object_is(context_behind(ctx), KIND_CONTEXT))
		return ret ?: CUDA_ERROR_INVALID_CONTEXT;
	return give_sms(resource, type, ctx);
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource *resource, CUdevResourceType type)
{
	locked_result ret = lock_green(green);

	return ret ?: give_sms(resource, type, (CUcontext)green);
}

CUresult cuStreamGetDevResource(CUstream stream, CUdevResource *resource, CUdevResourceType type)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: give_sms(resource, type, stream->green);
}

static CUresult check_whole(const CUdevResource *whole)
{
	if (!whole || whole->type != CU_DEV_RESOURCE_TYPE_SM)
		return require(whole) ?: CUDA_ERROR_INVALID_RESOURCE_TYPE;
	return whole->_internal_padding[0] || !whole->sm.smCount ?
	       CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION : CUDA_SUCCESS;
}

CUresult cuDevSmResourceSplitByCount(CUdevResource *parts, unsigned int *count,
				     const CUdevResource *whole, CUdevResource *rest,
				     unsigned int flags, unsigned int least)
{
	locked_result ret = lock_library() ?: require(count && (!parts || *count)) ?:
			    check_whole(whole);
	unsigned int all, size;

	if (ret)
		return ret;
	all = whole->sm.smCount;
	size = MIN(roundup(MAX(MIN(least, all), LEAST_SMS), ALIGNMENT), all);
	*count = parts ? MIN(*count, all / size) : all / size;
	for (unsigned int i = 0; parts && i < *count; i++)
		parts[i] = sms(size, true);
	GIVE(rest, sms(all - *count * size, true));
	return CUDA_SUCCESS;
}

CUresult cuDevSmResourceSplit(CUdevResource *parts, unsigned int count, const CUdevResource *whole,
			      CUdevResource *rest, unsigned int flags,
			      CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups)
{
	locked_result ret = lock_library() ?: require(count && groups && !flags) ?:
			    check_whole(whole);
	unsigned int left = ret ? 0 : whole->sm.smCount;

	for (unsigned int i = 0; !ret && i < count; i++) {
		unsigned int size = groups[i].smCount ?: left - left % ALIGNMENT;

		if (size > left || size % ALIGNMENT || (parts && !size))
			return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
		groups[i].smCount = size;
		groups[i].coscheduledSmCount = ALIGNMENT;
		groups[i].preferredCoscheduledSmCount = ALIGNMENT;
		if (parts)
			parts[i] = sms(size, true);
		left -= size;
	}
	if (!ret)
		GIVE(rest, sms(left, true));
	return ret;
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *partition, CUdevResource *resources,
				   unsigned int count)
{
	locked_result ret = lock_library() ?: require(partition && resources && count);
	uint64_t all = 0;

	for (unsigned int i = 0; !ret && i < count; i++) {
		if (resources[i].type != CU_DEV_RESOURCE_TYPE_SM)
			return CUDA_ERROR_INVALID_RESOURCE_TYPE;
		all += resources[i].sm.smCount;
	}
	if (ret || !all || all > instance.nr_sms)
		return ret ?: CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
	*partition = object_new(KIND_PARTITION, sizeof(**partition), NULL);
	return *partition ? GIVE(&(*partition)->nr_sms, all) : CUDA_ERROR_OUT_OF_MEMORY;
}

/* Like any context it is never freed, since a thread's stack or a stream may point to it. */
static void retire(void *green)
{
	static struct objects retired = TAILQ_HEAD_INITIALIZER(retired);

	TAILQ_INSERT_TAIL(&retired, (struct object *)green, sibling);
}

static CUresult green_new(CUgreenCtx *result, CUdevResourceDesc partition, CUcontext primary)
{
	static unsigned long long last_id = 1ULL << 32;
	locked_result ret = lock_library() ?: require(object_is(partition, KIND_PARTITION));
	CUcontext green = ret ? NULL : object_get(object_new(KIND_GREEN, sizeof(*green), primary));

	if (!green)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	green->object.destroy = retire;
	green->primary = primary;
	green->nr_sms = partition->nr_sms;
	green->id = ++last_id;
	return stream_new(primary, CU_STREAM_NON_BLOCKING, &green->legacy) ?:
	       GIVE(&green->legacy->green, green) ?: stream_follow_context(green->legacy) ?:
	       GIVE(result, (CUgreenCtx)green);
}

CUresult cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc partition, CUdevice device,
			  unsigned int flags)
{
	CUcontext primary;
	CUresult ret = require(green && flags == CU_GREEN_CTX_DEFAULT_STREAM) ?:
		       cuDevicePrimaryCtxRetain(&primary, device);

	if (ret)
		return ret;
	ret = green_new(green, partition, primary);
	if (ret)
		cuDevicePrimaryCtxRelease_v2(device);
	return ret;
}

static CUresult green_end(CUcontext green)
{
	locked_result ret = lock_green((CUgreenCtx)green);

	if (ret)
		return ret;
	if (shown_context() == green)
		context_pop();
	object_destroy(green->legacy);
	object_destroy(green->gate);
	green->gate = NULL;
	object_destroy(green);
	return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx green)
{
	return green_end((CUcontext)green) ?: cuDevicePrimaryCtxRelease_v2(0);
}

CUresult cuCtxFromGreenCtx(CUcontext *ctx, CUgreenCtx green)
{
	locked_result ret = lock_green(green);

	return ret ?: GIVE(ctx, (CUcontext)green);
}

CUresult cuGreenCtxGetId(CUgreenCtx green, unsigned long long *id)
{
	CUcontext which = (CUcontext)green ?: shown_context();
	locked_result ret = lock_green((CUgreenCtx)which);

	return ret ?: GIVE(id, which->id);
}

CUresult cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx green, unsigned int flags,
				int priority)
{
	CUcontext ctx;
	CUresult ret = cuCtxFromGreenCtx(&ctx, green) ?: require(flags == CU_STREAM_NON_BLOCKING) ?:
		       context_push(ctx);

	if (ret)
		return ret;
	ret = cuStreamCreateWithPriority(stream, flags, priority);
	context_pop();
	return ret;
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx *green)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: GIVE(green, (CUgreenCtx)stream->green);
}

/* Only a client of MPS can limit a context's SMs in this way. */
CUresult cuDeviceGetExecAffinitySupport(int *supported, CUexecAffinityType type, CUdevice device)
{
	locked_result ret = lock_device(device);

	return ret ?: GIVE(supported, 0);
}

CUresult cuCtxGetExecAffinity(CUexecAffinityParam *affinity, CUexecAffinityType type)
{
	locked_result ret = lock_context() ?: require(affinity);

	if (ret || type != CU_EXEC_AFFINITY_TYPE_SM_COUNT)
		return ret ?: CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
	return GIVE(affinity, ((CUexecAffinityParam){ type, { { instance.nr_sms } } }));
}
