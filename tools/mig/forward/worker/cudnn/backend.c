// SPDX-License-Identifier: MIT
/* The backend's descriptors, each of whose attributes is checked before the library sees it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "backend.h"

/* The library may go by a count that it has already, and not by the one that it is given. */
#define SPARE_BYTES 1024

static CUresult destroy(struct handle *handle)
{
	SELDOM_BLOCKING(cudnn.cudnnBackendDestroyDescriptor(handle->real));
	return CUDA_SUCCESS;
}

static void clear(struct handle *handle)
{
	free(((struct backend *)handle)->operands);
}

const struct handle_ops backend_ops = { sizeof(struct backend), destroy, clear };

CUresult backend_create(struct command *command, struct proto_backend **made,
			cudnnBackendDescriptorType_t type)
{
	struct backend *backend;
	cudnnStatus_t status;
	void *real;

	if (type > CUDNN_BACKEND_OPERATION_ROPE_BWD_DESCRIPTOR ||
	    type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
		return library_status(command, CUDNN_STATUS_NOT_SUPPORTED);
	status = SELDOM_BLOCKING(cudnn.cudnnBackendCreateDescriptor(type, &real));
	if (!status) {
		backend = handle_get(KIND_BACKEND, real, 0, command->home, NULL);
		backend->type = type;
		backend->shape.vector_count = 1;
		command->created = &backend->handle;
	}
	return dnn_status(command, status);
}

static bool can_change(const struct backend *backend)
{
	return !backend->is_final && !backend->is_used && !backend->is_busy;
}

static cudnnStatus_t check(const struct attribute *attribute, cudnnBackendAttributeName_t name,
			   cudnnBackendAttributeType_t type, int access)
{
	if (!attribute || !(attribute->access & access)) {
		/* The standard error stream is the guest's. */
		fprintf(stderr,
			"libcudnn (mig-mdev): %s the attribute numbered %u is not supported\n",
			access == CAN_SET ? "setting" : "reading", name);
		return attribute ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_BAD_PARAM;
	}
	if (type >= 64 || !(attribute->types >> type & 1))
		return CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE;
	return CUDNN_STATUS_SUCCESS;
}

static void *copy_with_room(const void *values, size_t size)
{
	return memcpy(xcalloc(1, size + SPARE_BYTES), values, size);
}

/*
 * Puts the library's pointers in place of @count ids, and has the command hold their objects. The
 * library would take a descriptor of any type for the one that it expects.
 */
static cudnnStatus_t translate(struct command *command, const struct backend *backend,
			       const struct attribute *attribute, uint64_t *words, int64_t count)
{
	bool is_handle = attribute->types >> CUDNN_TYPE_HANDLE & 1;

	for (int64_t i = 0; i < count; i++) {
		struct handle *found = handle_find(words[i], is_handle ? KIND_DNN : KIND_BACKEND);
		const struct backend *other = (struct backend *)found;

		if (!found)
			return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
		if (!is_handle && !attribute_may_name(attribute, other->type))
			return CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE;
		if (!is_handle && (other == backend || other->is_busy))
			return CUDNN_STATUS_BAD_PARAM;
		command_hold(command, found);
		words[i] = (uintptr_t)found->real;
	}
	return CUDNN_STATUS_SUCCESS;
}

static void use(struct backend *user, struct handle *used)
{
	must_have_memory(object_use(&user->handle.object, &used->object, 0));
	if (used->object.kind == KIND_BACKEND)
		((struct backend *)used)->is_used = true;
}

static void note(struct shape *shape, cudnnBackendAttributeName_t name, const void *values,
		 int64_t count)
{
	switch (name) {
	case CUDNN_ATTR_TENSOR_UNIQUE_ID:
		shape->uid = *(const int64_t *)values;
		break;
	case CUDNN_ATTR_TENSOR_DATA_TYPE:
		shape->type = *(const cudnnDataType_t *)values;
		break;
	case CUDNN_ATTR_TENSOR_DIMENSIONS:
		memcpy(shape->dims, values, sizeof(shape->dims));
		shape->rank = count;
		break;
	case CUDNN_ATTR_TENSOR_STRIDES:
		memcpy(shape->strides, values, sizeof(shape->strides));
		shape->nr_strides = count;
		break;
	case CUDNN_ATTR_TENSOR_VECTOR_COUNT:
		shape->vector_count = *(const int64_t *)values;
		break;
	case CUDNN_ATTR_TENSOR_IS_VIRTUAL:
		shape->is_virtual = *(const bool *)values;
		break;
	case CUDNN_ATTR_TENSOR_IS_BY_VALUE:
		shape->by_value = *(const bool *)values;
		break;
	case CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC:
		shape->is_ragged = true;
		break;
	default:
		break;
	}
}

/* Makes @values what the library expects. */
static cudnnStatus_t prepare(struct command *command, struct backend *backend,
			     cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
			     int64_t count, void *values)
{
	const struct attribute *attribute = attribute_find(name);
	cudnnStatus_t status = check(attribute, name, type, CAN_SET);
	struct shape *shape = &backend->shape;

	if (status)
		return status;
	if (!can_change(backend) || count > attribute->most || (count < 1 && attribute->most == 1))
		return CUDNN_STATUS_BAD_PARAM;
	if (type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
		return translate(command, backend, attribute, values, count);
	/* Both ends must take any other byte for the same truth. */
	if (type == CUDNN_TYPE_BOOLEAN)
		*(uint8_t *)values = !!*(uint8_t *)values;
	if (name != CUDNN_ATTR_TENSOR_CONSTANT_VALUE)
		return CUDNN_STATUS_SUCCESS;
	if (shape_size(shape) > SCALAR_ROOM)
		return CUDNN_STATUS_NOT_SUPPORTED;
	shape->has_constant = true;
	*(void **)values = memcpy(shape->constant, values, SCALAR_ROOM);
	return CUDNN_STATUS_SUCCESS;
}

CUresult backend_set(struct command *command, struct handle *handle,
		     cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
		     int64_t count, const void *given)
{
	void *values = copy_with_room(given, values_size(name, type, count));
	struct backend *backend = (struct backend *)handle;
	unsigned int first = command->nr_held;
	cudnnStatus_t status = prepare(command, backend, name, type, count, values);

	if (status) {
		free(values);
		return library_status(command, status);
	}
	/* Even if the library fails, it may have kept some of them. */
	for (unsigned int i = first; i < command->nr_held; i++)
		use(backend, command_held(command, i));
	status = cudnn.cudnnBackendSetAttribute(handle->real, name, type, count, values);
	if (!status)
		note(&backend->shape, name, values, count);
	free(values);
	return dnn_status(command, status);
}

/* The descriptors that the command holds from @first on are filled from @source. */
static cudnnStatus_t begin_filling(struct command *command, struct backend *source,
				   unsigned int first)
{
	for (unsigned int i = first; i < command->nr_held; i++) {
		if (((struct backend *)command_held(command, i))->is_used)
			return CUDNN_STATUS_BAD_PARAM;
	}
	for (unsigned int i = first; i < command->nr_held; i++) {
		struct backend *filled = (struct backend *)command_held(command, i);

		use(filled, &source->handle);
		filled->is_busy = true;
	}
	return CUDNN_STATUS_SUCCESS;
}

CUresult backend_get(struct command *command, struct handle *handle,
		     cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
		     int64_t wanted, int64_t *count, void *answer)
{
	const struct attribute *attribute = attribute_find(name);
	cudnnStatus_t status = check(attribute, name, type, CAN_GET);
	bool fills = type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
	struct backend *backend = (struct backend *)handle;
	size_t size = values_size(name, type, wanted);
	unsigned int first = command->nr_held;
	void *values;

	if (status || backend->is_busy || wanted < 0)
		return library_status(command, status ?: CUDNN_STATUS_BAD_PARAM);
	values = answer ? copy_with_room(answer, size) : NULL;
	if (values && fills)
		status = translate(command, backend, attribute, values, wanted) ?:
			 begin_filling(command, backend, first);
	if (status) {
		free(values);
		return library_status(command, status);
	}
	status = SELDOM_BLOCKING(cudnn.cudnnBackendGetAttribute(handle->real, name, type, wanted,
								count, values));
	for (unsigned int i = first; i < command->nr_held; i++)
		((struct backend *)command_held(command, i))->is_busy = false;
	if (values && !fills)
		memcpy(answer, values, size);
	free(values);
	return dnn_status(command, status);
}

CUresult backend_finalize(struct command *command, struct handle *handle)
{
	struct backend *backend = (struct backend *)handle;
	const struct shape *shape = &backend->shape;
	cudnnStatus_t status;

	if (backend->is_final || backend->is_busy)
		return library_status(command, CUDNN_STATUS_BAD_PARAM);
	if (shape->has_constant && shape_size(shape) > SCALAR_ROOM)
		return library_status(command, CUDNN_STATUS_NOT_SUPPORTED);
	backend->is_busy = true;
	/* A plan's kernel may have to be compiled. */
	status = SELDOM_BLOCKING(cudnn.cudnnBackendFinalize(handle->real));
	backend->is_busy = false;
	if (!status && backend->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
		status = plan_survey(backend);
	backend->is_final = !status;
	return dnn_status(command, status);
}
