// SPDX-License-Identifier: MIT
#include "channel.h"
#include "mirror.h"

int device_of_id(uint64_t id)
{
	bool is_workers = id >= PROTO_PRIMARY_CONTEXT && id < LOCAL_ID;

	return is_workers && zone_of_id(id) < nr_slices ? zone_of_id(id) : current_device;
}

static int device_without_context(void)
{
	for_each_device(device) {
		if (channel_of[device].in_use && !channel_of[device].failure)
			return device;
	}
	return 0;
}

CUresult device_choose(struct visit *visit)
{
	*visit = visit_begin(current_context ? device_of_id(id_of(current_context)) :
					       device_without_context());
	return in_callback ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
}

static bool context_is_here(void)
{
	return current_context && device_of_id(id_of(current_context)) == current_device;
}

void device_enter(int device)
{
	current_device = device;
	if (context_is_here())
		return;
	guard_mirrors();
	current_context = (CUcontext)object_id(object_find(primary_context_id(), KIND_CONTEXT) ?:
					       object_find(channel.last_context, KIND_CONTEXT));
}

static uint64_t context_of(uint64_t id)
{
	guard_mirrors();
	struct object *object = object_find(id, ANY_KIND);

	return !object ? 0 : object->kind == KIND_CONTEXT ? id : object_id(object->context);
}

void device_follow(uint64_t id)
{
	if (id < PROTO_PRIMARY_CONTEXT)
		return;
	current_device = device_of_id(id);
	if (!context_is_here())
		current_context = (CUcontext)context_of(id);
	device_enter(current_device);
}
