// SPDX-License-Identifier: MIT
/* The attributes of streams and of kernel nodes. None changes how a kernel is run here. */
#include <string.h>

#include "lock.h"
#include "queue.h"
#include "stream.h"

#define A(name) CU_LAUNCH_ATTRIBUTE_##name
/* What NVIDIA's library reports until one is set. */
#define NO_POLICY ((CUsynchronizationPolicy)-1)

static CUresult get(const struct attributes *from, CUlaunchAttributeID id,
		    CUlaunchAttributeValue *value)
{
	switch (id) {
	case A(PRIORITY):
		return GIVE(&value->priority, from->priority);
	case A(MEM_SYNC_DOMAIN):
		return GIVE(&value->memSyncDomain, from->domain);
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

static CUresult set(struct attributes *to, CUlaunchAttributeID id,
		    const CUlaunchAttributeValue *value)
{
	switch (id) {
	case A(PRIORITY):
		return GIVE(&to->priority, nearest_priority(value->priority));
	case A(MEM_SYNC_DOMAIN):
		return require(value->memSyncDomain <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE) ?:
		       GIVE(&to->domain, value->memSyncDomain);
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value)
{
	locked_result ret = lock_stream(&stream) ?: require(value);

	if (!ret && id == A(SYNCHRONIZATION_POLICY))
		return GIVE(&value->syncPolicy, stream->attributes.policy ?: NO_POLICY);
	return ret ?: get(&stream->attributes, id, value);
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value)
{
	locked_result ret = lock_stream(&stream) ?: require(value);

	if (!ret && id == A(SYNCHRONIZATION_POLICY))
		return require(value->syncPolicy &&
			       value->syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC) ?:
		       GIVE(&stream->attributes.policy, value->syncPolicy);
	return ret ?: set(&stream->attributes, id, value);
}

static CUresult take_attributes(CUstream stream, struct attributes *attributes)
{
	locked_result ret = lock_stream(&stream);

	return ret ?: GIVE(attributes, stream->attributes);
}

CUresult cuStreamCopyAttributes(CUstream stream, CUstream from)
{
	struct attributes attributes;
	CUresult taken = take_attributes(from, &attributes);
	locked_result ret = lock_stream(&stream) ?: taken;

	return ret ?: GIVE(&stream->attributes, attributes);
}

static CUresult check_kernel(CUgraphNode node)
{
	return require(object_is(node, KIND_NODE) && node->op->kind == DO_KERNEL);
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
				       CUkernelNodeAttrValue *value)
{
	locked_result ret = lock_library() ?: check_kernel(node) ?: require(value);

	if (!ret && id == A(COOPERATIVE))
		return GIVE(&value->cooperative, node->op->kernel.cooperative);
	return ret ?: get(&node->attributes, id, value);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
				       const CUkernelNodeAttrValue *value)
{
	locked_result ret = lock_library() ?: check_kernel(node) ?: require(value);

	if (!ret && id == A(COOPERATIVE))
		return GIVE(&node->op->kernel.cooperative, !!value->cooperative);
	return ret ?: set(&node->attributes, id, value);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode node, CUgraphNode from)
{
	locked_result ret = lock_library() ?: check_kernel(node) ?: check_kernel(from);

	return ret ?: GIVE(&node->attributes, from->attributes) ?:
	       GIVE(&node->op->kernel.cooperative, from->op->kernel.cooperative);
}
