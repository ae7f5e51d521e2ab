// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "mirror.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Only the driver's kinds keep more than their struct object. */
static const struct mirror_ops *registered[256];

void mirror_register(uint16_t kind, const struct mirror_ops *ops)
{
	registered[kind] = ops;
}

static const struct mirror_ops *ops_of(uint16_t kind)
{
	static const struct mirror_ops plain = { .size = sizeof(struct object) };

	return kind < ARRAY_SIZE(registered) && registered[kind] ? registered[kind] : &plain;
}

static int end(struct object *object)
{
	const struct mirror_ops *ops = ops_of(object->kind);

	guard_device(object->device);
	if (ops->clear)
		ops->clear(object);
	return 0;
}

int mirrors_lock(void)
{
	return pthread_mutex_lock(&lock);
}

void mirrors_unlock(int *guard)
{
	object_reap(end);
	pthread_mutex_unlock(&lock);
}

CUresult mirror_add(const struct object *model, uint64_t context, uint64_t parent, void *added)
{
	struct object *object;

	if ((context && !object_find(context, KIND_CONTEXT)) ||
	    (parent && !object_find(parent, ANY_KIND)))
		return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	if (model->id ? object_find(model->id, ANY_KIND) :
			object_find_overlap(model->address, model->size))
		return CUDA_ERROR_ALREADY_MAPPED;
	object = calloc(1, ops_of(model->kind)->size);
	if (!object)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*object = *model;
	object->device = current_device;
	object->context = object_find(context, KIND_CONTEXT);
	object->parent = object_find(parent, ANY_KIND);
	if (!object_add(object))
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (added)
		memcpy(added, &object, sizeof(void *));
	return CUDA_SUCCESS;
}

void mirror_remove(uint64_t id, uint16_t kind)
{
	guard_mirrors();
	struct object *object = object_find(id, kind);

	if (object)
		object_hide(object);
}
