// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine.h"
#include "machine.h"
#include "memory.h"
#include "node.h"
#include "object.h"

#include <alloc/alloc_channel.h>
#include <class/cl0000.h>
#include <class/cl0005.h>
#include <class/cl003e.h>
#include <class/cl0040.h>
#include <class/cl0071.h>
#include <class/cl0080.h>
#include <class/cl00de.h>
#include <class/clc361.h>
#include <class/clc461.h>
#include <class/clc561.h>
#include <class/clc56f.h>
#include <class/clc637.h>
#include <class/clc638.h>
#include <class/clc639.h>
#include <class/clc640.h>

#define REGISTER_PAGES	(64 << 10)

static void *objects;

static int compare(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	if (a->client != b->client)
		return a->client < b->client ? -1 : 1;
	return a->handle < b->handle ? -1 : a->handle != b->handle;
}

struct object *object_find(NvHandle client, NvHandle handle)
{
	struct object key = { .client = client, .handle = handle };
	struct object **found = tfind(&key, &objects, compare);

	return found ? *found : NULL;
}

const struct profile *object_profile(const struct object *object)
{
	if (!object->device || object->device->instance < 0)
		return NULL;
	return profile_find(machine->instances[object->gpu][object->device->instance].flag);
}

/* As the open driver does, insists on a descriptor of the capability's own node. */
static NV_STATUS check_capability(uint64_t descriptor, unsigned int minor)
{
	const struct node *node = node_find((int)descriptor);

	return node && node->device == makedev(CAPS_MAJOR, minor) ? NV_OK :
	       NV_ERR_INSUFFICIENT_PERMISSIONS;
}

static NV_STATUS subscribe(struct object *object, const NVC637_ALLOCATION_PARAMETERS *p)
{
	NV_STATUS status;

	if (p->swizzId >= NR_INSTANCE_IDS || !machine->instances[object->gpu][p->swizzId].exists)
		return NV_ERR_INVALID_ARGUMENT;
	status = check_capability(p->capDescriptor, instance_cap(object->gpu, p->swizzId));
	if (!status)
		object->device->instance = (int)p->swizzId;
	return status;
}

static NV_STATUS subscribe_compute(struct object *object, const NVC638_ALLOCATION_PARAMETERS *p)
{
	unsigned int id = object->device->instance;
	NV_STATUS status;

	if (object->parent->class != AMPERE_SMC_PARTITION_REF || p->execPartitionId)
		return NV_ERR_INVALID_ARGUMENT;
	machine_lock();
	status = machine->instances[object->gpu][id].compute_gpcs ?
		 check_capability(p->capDescriptor, instance_cap(object->gpu, id) + 1) :
		 NV_ERR_INVALID_ARGUMENT;
	if (!status)
		compute_use(object->gpu, id, true);
	machine_unlock();
	return status;
}

static NV_STATUS add_memory(struct object *object, NV_MEMORY_ALLOCATION_PARAMS *p)
{
	const struct profile *profile = object_profile(object);
	bool video = object->class == NV01_MEMORY_LOCAL_USER &&
		     FIELD(p->attr, NVOS32_ATTR_LOCATION) == NVOS32_ATTR_LOCATION_VIDMEM;

	if (video && (!profile || p->size > ((uint64_t)profile->mib << 20) - memory_video_used()))
		return NV_ERR_NO_MEMORY;
	if (object->class == NV01_MEMORY_SYSTEM_OS_DESCRIPTOR)
		object->memory = memory_borrow(p->address, p->size);
	else
		object->memory = memory_new(p->size, video);
	p->limit = p->size - 1;
	return object->memory ? NV_OK : NV_ERR_NO_MEMORY;
}

static NV_STATUS add_channel(struct object *object, const NV_CHANNEL_ALLOC_PARAMS *p)
{
	const struct object *control = object_find(object->client, p->hUserdMemory[0]);

	if (!control || !control->memory)
		return NV_ERR_INVALID_ARGUMENT;
	object->channel = channel_new(control->memory, p->userdOffset[0], p->gpFifoOffset,
				      p->gpFifoEntries);
	return NV_OK;
}

static NV_STATUS add_event(const NV0005_ALLOC_PARAMETERS *p)
{
	struct node *node = node_find((int)(uintptr_t)p->data);

	trace("event %#x on %p", p->notifyIndex, p->data);
	if (node && p->notifyIndex & NV01_EVENT_NONSTALL_INTR)
		node->wants_interrupts = true;
	return NV_OK;
}

static NV_STATUS construct(struct object *object, void *params)
{
	switch (object->class) {
	case NV01_DEVICE_0:
		object->device = object;
		object->gpu = params ? ((NV0080_ALLOC_PARAMETERS *)params)->deviceId : 0;
		object->instance = -1;
		return object->gpu < machine->nr_gpus ? NV_OK : NV_ERR_INVALID_ARGUMENT;
	case AMPERE_SMC_PARTITION_REF:
		return subscribe(object, params);
	case AMPERE_SMC_EXEC_PARTITION_REF:
		return subscribe_compute(object, params);
	case AMPERE_SMC_CONFIG_SESSION:
		return check_capability(*(uint64_t *)params, CONFIG_CAP);
	case AMPERE_SMC_MONITOR_SESSION:
		return check_capability(*(uint64_t *)params, MONITOR_CAP);
	case NV01_MEMORY_SYSTEM:
	case NV01_MEMORY_SYSTEM_OS_DESCRIPTOR:
	case NV01_MEMORY_LOCAL_USER:
		return add_memory(object, params);
	case VOLTA_USERMODE_A:
	case TURING_USERMODE_A:
	case AMPERE_USERMODE_A:
		object->memory = memory_new(REGISTER_PAGES, false);
		engine_add_doorbell(object->memory);
		return NV_OK;
	case RM_USER_SHARED_DATA:
		object->memory = memory_new(REGISTER_PAGES, false);
		return NV_OK;
	case AMPERE_CHANNEL_GPFIFO_A:
		return add_channel(object, params);
	case NV01_EVENT:
	case NV01_EVENT_OS_EVENT:
		return add_event(params);
	default:
		return NV_OK;
	}
}

NV_STATUS object_new(NvHandle client, NvHandle parent, NvHandle *handle, uint32_t class,
		     void *params)
{
	static NvHandle last;
	bool root = class == NV01_ROOT || class == NV01_ROOT_CLIENT;
	struct object *object = xcalloc(1, sizeof(*object));
	NV_STATUS status = NV_ERR_INVALID_OBJECT_PARENT;

	/* No two processes have the same client. */
	last = last ?: 0xc0000000 + ((NvHandle)getpid() << 7);
	*handle = *handle ?: ++last;
	*object = (struct object){ .client = root ? *handle : client, .handle = *handle, class };
	object->parent = root ? NULL : object_find(client, parent);
	if (object->parent) {
		object->device = object->parent->device;
		object->gpu = object->parent->gpu;
	}
	if (object_find(object->client, *handle))
		status = NV_ERR_INSERT_DUPLICATE_NAME;
	else if (root || object->parent)
		status = construct(object, params);
	trace("alloc class %#x as %#x below %#x = %#x", class, *handle, parent, status);
	if (status) {
		free(object);
		return status;
	}
	tsearch(object, &objects, compare);
	if (object->parent)
		LIST_INSERT_HEAD(&object->parent->children, object, sibling);
	return NV_OK;
}

NV_STATUS object_free(struct object *object)
{
	if (!object)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	while (!LIST_EMPTY(&object->children))
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it leaves the list first */
		object_free(LIST_FIRST(&object->children));
	if (object->class == AMPERE_SMC_EXEC_PARTITION_REF) {
		machine_lock();
		compute_use(object->gpu, object->device->instance, false);
		machine_unlock();
	} else if (object->class == AMPERE_SMC_PARTITION_REF) {
		object->device->instance = -1;
	}
	channel_free(object->channel);
	memory_put(object->memory);
	if (object->parent)
		LIST_REMOVE(object, sibling);
	tdelete(object, &objects, compare);
	free(object);
	return NV_OK;
}
