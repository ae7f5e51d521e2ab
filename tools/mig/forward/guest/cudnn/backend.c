// SPDX-License-Identifier: MIT
/* The backend's descriptors. The worker checks each attribute, and this only names its objects. */
#include <string.h>
#include <sys/param.h>

#include "backend.h"

#define is_pack(descriptor) ((descriptor)->type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)

cudnnStatus_t descriptor_create(cudnnBackendDescriptorType_t type, void **made)
{
	cudnnStatus_t status;

	if (type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
		status = descriptor_copy(made, &(struct descriptor){}, sizeof(struct descriptor));
	else
		status = remote_create(&backend_create_call, made, sizeof(struct descriptor), type);
	if (!status)
		((struct descriptor *)*made)->type = type;
	return status;
}

cudnnStatus_t descriptor_destroy(void *untyped)
{
	struct descriptor *descriptor = untyped;

	if (!descriptor)
		return CUDNN_STATUS_SUCCESS;
	/* This fails only if the worker has destroyed it with its context. */
	if (!is_pack(descriptor))
		library_run(&(struct request){ CALL(backend_destroy, descriptor->remote.id) });
	free(descriptor->operands);
	free(descriptor->uids);
	free(descriptor->pointers);
	return DESTROY(descriptor);
}

static bool names_objects(cudnnBackendAttributeType_t type)
{
	return type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
}

/* Free the result. */
static void **ids_of(const void *values, int64_t count)
{
	const struct remote *const *objects = values;
	void **ids = calloc(count + 1, sizeof(*ids));

	for (int64_t i = 0; ids && i < count; i++)
		ids[i] = objects[i] ? objects[i]->id : NULL;
	return ids;
}

cudnnStatus_t descriptor_set(void *untyped, cudnnBackendAttributeName_t name,
			     cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
	struct descriptor *descriptor = untyped;
	char constant[SCALAR_ROOM] = {};
	cudnnStatus_t status;
	void **ids = NULL;

	if (!descriptor || (count && !values))
		return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	if (count < 0)
		return CUDNN_STATUS_BAD_PARAM;
	if (is_pack(descriptor))
		return pack_set(descriptor, name, type, count, values);
	if (name == CUDNN_ATTR_TENSOR_CONSTANT_VALUE) {
		if (type != CUDNN_TYPE_VOID_PTR || count != 1 || !*(void *const *)values)
			return CUDNN_STATUS_BAD_PARAM;
		values = memcpy(constant, *(void *const *)values,
				MIN(elements_size(descriptor->data_type, 1), SCALAR_ROOM));
	} else if (names_objects(type)) {
		ids = ids_of(values, count);
		if (!ids)
			return NO_MEMORY;
	}
	status = ASK(backend_set, descriptor->remote.id, name, type, count, ids ?: values);
	if (!status && name == CUDNN_ATTR_TENSOR_DATA_TYPE)
		descriptor->data_type = *(const cudnnDataType_t *)values;
	free(ids);
	return status;
}

/* Descriptors that are asked for are made by the program, and filled in by the library. */
cudnnStatus_t descriptor_get(void *untyped, cudnnBackendAttributeName_t name,
			     cudnnBackendAttributeType_t type, int64_t wanted, int64_t *count,
			     void *values)
{
	struct descriptor *descriptor = untyped;
	cudnnStatus_t status;
	void **ids = NULL;
	int64_t unwanted;

	if (!descriptor)
		return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	if (wanted < 0 || name == CUDNN_ATTR_TENSOR_CONSTANT_VALUE)
		return CUDNN_STATUS_BAD_PARAM;
	count = count ?: &unwanted;
	/* NVIDIA's library cannot read one back either. */
	if (is_pack(descriptor))
		return CUDNN_STATUS_NOT_SUPPORTED;
	if (values && names_objects(type)) {
		ids = ids_of(values, wanted);
		if (!ids)
			return NO_MEMORY;
	}
	status = ASK(backend_get, descriptor->remote.id, name, type, wanted, count, ids ?: values);
	free(ids);
	return status;
}

cudnnStatus_t descriptor_finalize(void *untyped)
{
	struct descriptor *descriptor = untyped;
	cudnnStatus_t status;

	if (!descriptor)
		return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	if (descriptor->nr_uids != descriptor->nr_pointers)
		return CUDNN_STATUS_BAD_PARAM;
	status = is_pack(descriptor) ? 0 : ASK(backend_finalize, descriptor->remote.id);
	if (!status && descriptor->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
		status = plan_learn(descriptor);
	descriptor->is_final |= !status;
	return status;
}
