// SPDX-License-Identifier: MIT
/* A device's SMs and work queues. The private part of a CUdevResource holds the worker's id. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cuda_guest.h"
#include "hooks.h"

/* No device has as many SMs. */
#define MAX_PARTS 1024

static struct proto_device_resource encode(const CUdevResource *resource)
{
	struct proto_device_resource wire = { .type = resource->type };

	memcpy(&wire.id, resource->_internal_padding, sizeof(wire.id));
	memcpy(wire.values, &resource->sm, sizeof(wire.values));
	return wire;
}

static void decode(CUdevResource *resource, const struct proto_device_resource *wire)
{
	memset(resource, 0, sizeof(*resource));
	resource->type = wire->type;
	memcpy(resource->_internal_padding, &wire->id, sizeof(wire->id));
	memcpy(&resource->sm, wire->values, sizeof(wire->values));
	if (wire->type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG)
		resource->wqConfig.device = current_device;
}

CUresult route_resource(const CUdevResource *resource)
{
	if (resource && resource->type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG)
		return route_device(&(CUdevice){ resource->wqConfig.device });
	return ROUTE_HANDLE(resource ? encode(resource).id : 0);
}

CUresult resource_get(CUdevResource *resource, CUdevice device, CUcontext context,
		      CUdevResourceType type)
{
	CUgreenCtx green = is_green(context) ? (CUgreenCtx)context : NULL;
	struct proto_device_resource wire = { .type = type };
	CUresult ret = IF(resource, FORWARD(resource_get, &wire.id, wire.values, device,
					    green ? NULL : context, green, type));

	if (!ret)
		decode(resource, &wire);
	return ret;
}

CUresult context_resource(CUcontext context, CUdevResource *resource, CUdevResourceType type)
{
	return context ? resource_get(resource, 0, context, type) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult stream_resource(CUstream stream, CUdevResource *resource, CUdevResourceType type)
{
	CUcontext context;

	return stream_shown_context(stream, &context) ?: context_resource(context, resource, type);
}

/* @count is how many @parts there is room for, and becomes how many there are. */
static CUresult split(CUdevResource *parts, unsigned int *count, const CUdevResource *whole,
		      CUdevResource *rest, unsigned int flags, unsigned int least,
		      CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups)
{
	unsigned int room = parts || groups ? MIN(*count, MAX_PARTS) : 0;
	struct proto_device_resource wire[MAX_PARTS], left;
	CUresult ret;

	if (whole->type != CU_DEV_RESOURCE_TYPE_SM)
		return CUDA_ERROR_INVALID_RESOURCE_TYPE;
	ret = FORWARD(resource_split, count, encode(whole).id, !!parts, flags, least, room, wire,
		      &left, groups);
	for (unsigned int i = 0; !ret && parts && i < MIN(*count, room); i++)
		decode(&parts[i], &wire[i]);
	if (!ret && rest)
		decode(rest, &left);
	return ret;
}

CUresult resource_split_evenly(CUdevResource *parts, unsigned int *count,
			       const CUdevResource *whole, CUdevResource *rest, unsigned int flags,
			       unsigned int least)
{
	return IF(count && whole, split(parts, count, whole, rest, flags, least, NULL));
}

CUresult resource_split_as_asked(CUdevResource *parts, unsigned int count,
				 const CUdevResource *whole, CUdevResource *rest,
				 unsigned int flags, CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups)
{
	return IF(whole && groups && count <= MAX_PARTS,
		  split(parts, &count, whole, rest, flags, 0, groups));
}

CUresult partition_create(CUdevResourceDesc *partition, CUdevResource *resources,
			  unsigned int count)
{
	struct proto_device_resource wire[MAX_PARTS];

	if (!resources || count > MAX_PARTS)
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < count; i++)
		wire[i] = encode(&resources[i]);
	return FORWARD(partition_create, partition, count, wire);
}

CUresult device_memory_in_32_bits(unsigned int *bytes, CUdevice device)
{
	size_t all;

	return device_memory(&all, device) ?: GIVE(bytes, MIN(all, UINT32_MAX));
}
