// SPDX-License-Identifier: MIT
/*
 * A device's SMs and work queues. The driver's description of one has pointers in it, so that
 * stays here. No call frees one, and equal ones share an id.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "hooks.h"

struct device_resource {
	struct handle handle;
	CUdevResource real;
};

static void *resources;

static int by_contents(const void *a, const void *b)
{
	size_t start = offsetof(struct device_resource, real);

	return memcmp((const char *)a + start, (const char *)b + start, sizeof(CUdevResource));
}

static void clear(struct handle *resource)
{
	tdelete(resource, &resources, by_contents);
}

const struct handle_ops device_resource_ops = { sizeof(struct device_resource), NULL, clear };

static CUresult publish(struct proto_device_resource *wire, const CUdevResource *real)
{
	struct device_resource key, *resource, **known;

	if (!real->type)
		return CUDA_SUCCESS;
	memcpy(&key.real, real, sizeof(*real));
	key.real.nextResource = NULL;
	known = tfind(&key, &resources, by_contents);
	if (!known && handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	resource = known ? *known : handle_get(KIND_DEVICE_RESOURCE, NULL, 0, NULL, NULL);
	memcpy(&resource->real, &key.real, sizeof(*real));
	must_have_memory(tsearch(resource, &resources, by_contents));

	*wire = (struct proto_device_resource){ resource->handle.object.id, real->type, {} };
	if (real->type == CU_DEV_RESOURCE_TYPE_SM)
		memcpy(wire->values, &real->sm, sizeof(real->sm));
	else if (real->type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG)
		memcpy(wire->values, &real->wqConfig, sizeof(real->wqConfig));
	return CUDA_SUCCESS;
}

CUresult resource_get(struct command *command, uint64_t *id, uint32_t *values, CUdevice device,
		      struct handle *context, struct handle *green, CUdevResourceType type)
{
	struct proto_device_resource found = {};
	CUdevResource real;
	CUresult ret;

	memset(&real, 0, sizeof(real));
	ret = green ? driver.cuGreenCtxGetDevResource(green->real, &real, type) :
	      context ? driver.cuCtxGetDevResource(context->real, &real, type) :
			driver.cuDeviceGetDevResource(device, &real, type);
	ret = ret ?: publish(&found, &real);
	*id = found.id;
	memcpy(values, found.values, sizeof(found.values));
	return ret;
}

/* Without @keep it only counts. */
CUresult resource_split(struct command *command, unsigned int *made, uint64_t id, bool keep,
			unsigned int flags, unsigned int least, unsigned int count,
			struct proto_device_resource *parts, struct proto_device_resource *rest,
			CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups)
{
	struct device_resource *whole = handle_find(id, KIND_DEVICE_RESOURCE);
	CUdevResource *all, *wanted;
	CUresult ret;

	if (!whole)
		return CUDA_ERROR_INVALID_VALUE;
	all = xcalloc(count + 1, sizeof(*all));
	wanted = keep ? all : NULL;
	*made = count;
	if (groups)
		ret = driver.cuDevSmResourceSplit(wanted, count, &whole->real, &all[count], flags,
						  groups);
	else
		ret = driver.cuDevSmResourceSplitByCount(wanted, made, &whole->real, &all[count],
							 flags, least);
	for (unsigned int i = 0; !ret && i <= count; i++)
		ret = publish(i < count ? &parts[i] : rest, &all[i]);
	free(all);
	return ret;
}

/* A program may fill in the configuration of work queues itself. */
static CUresult restore(CUdevResource *real, const struct proto_device_resource *wire)
{
	struct device_resource *known = handle_find(wire->id, KIND_DEVICE_RESOURCE);

	if (known && known->real.type == wire->type)
		memcpy(real, &known->real, sizeof(*real));
	else if (wire->type != CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG)
		return CUDA_ERROR_INVALID_RESOURCE_TYPE;
	real->type = wire->type;
	if (wire->type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG)
		real->wqConfig = (CUdevWorkqueueConfigResource){
			0, wire->values[1], wire->values[2],
		};
	return CUDA_SUCCESS;
}

CUresult partition_create(struct command *command, CUdevResourceDesc *partition, unsigned int count,
			  const struct proto_device_resource *wire)
{
	CUdevResource *all = xcalloc(count + 1, sizeof(*all));
	CUresult ret = CUDA_SUCCESS;

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = restore(&all[i], &wire[i]);
	ret = ret ?: driver.cuDevResourceGenerateDesc(partition, all, count);
	free(all);
	return ret;
}
