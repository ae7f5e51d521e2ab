// SPDX-License-Identifier: MIT
/* Variant packs, which stay here, and the one command that runs a plan with one. */
#include <string.h>
#include <sys/param.h>

#include "backend.h"

/* Enough for most plans, so that one question will do. */
#define USUAL_OPERANDS 32

static cudnnStatus_t check_attribute(cudnnBackendAttributeName_t name,
				     cudnnBackendAttributeType_t type)
{
	switch (name) {
	case CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS:
		return type == CUDNN_TYPE_INT64 ? 0 : CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE;
	case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
	case CUDNN_ATTR_VARIANT_PACK_WORKSPACE:
		return type == CUDNN_TYPE_VOID_PTR ? 0 : CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE;
	case CUDNN_ATTR_VARIANT_PACK_INTERMEDIATES:
	case CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS:
	case CUDNN_ATTR_VARIANT_PACK_OVERRIDE_SHAPES:
	case CUDNN_ATTR_VARIANT_PACK_OVERRIDE_STRIDES:
		return library_unsupported("a variant pack with intermediates or new shapes",
					   "make a plan for each shape");
	default:
		return CUDNN_STATUS_BAD_PARAM;
	}
}

/* @place points to an array of 64-bit words. */
static cudnnStatus_t replace(void *place, int64_t *length, const void *values, int64_t count)
{
	void *copy = calloc(count + 1, sizeof(uint64_t)), *old;

	if (!copy)
		return NO_MEMORY;
	if (count)
		memcpy(copy, values, count * sizeof(uint64_t));
	memcpy(&old, place, sizeof(old));
	memcpy(place, &copy, sizeof(copy));
	*length = count;
	return DESTROY(old);
}

cudnnStatus_t pack_set(struct descriptor *pack, cudnnBackendAttributeName_t name,
		       cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
	cudnnStatus_t status = pack->is_final ? BAD_VALUE : check_attribute(name, type);

	if (status)
		return status;
	if (name == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)
		return replace(&pack->uids, &pack->nr_uids, values, count);
	if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
		return replace(&pack->pointers, &pack->nr_pointers, values, count);
	return STORE(pack, count == 1, pack->workspace = *(void *const *)values);
}

cudnnStatus_t plan_learn(struct descriptor *plan)
{
	uint32_t room = 0, count = USUAL_OPERANDS;
	cudnnStatus_t status = CUDNN_STATUS_SUCCESS;

	while (!status && count > room) {
		room = count;
		free(plan->operands);
		plan->operands = calloc(room, sizeof(*plan->operands));
		status = !plan->operands ? NO_MEMORY :
			 ASK(plan_operands, plan->remote.id, room, &count, &plan->workspace_size,
			     plan->operands);
	}
	plan->nr_operands = status ? 0 : count;
	return status;
}

/* Returns how many of the plan's tensors the pack has. The library complains of any others. */
static uint32_t bind(const struct descriptor *plan, const struct descriptor *pack,
		     struct proto_binding *bindings)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < plan->nr_operands; i++) {
		const struct proto_operand *operand = &plan->operands[i];
		int64_t at = 0;

		while (at < pack->nr_uids && pack->uids[at] != operand->uid)
			at++;
		if (at == pack->nr_uids || (operand->by_value && !pack->pointers[at]))
			continue;
		bindings[count].uid = operand->uid;
		if (operand->by_value)
			memcpy(bindings[count].value, pack->pointers[at],
			       MIN(operand->size, SCALAR_ROOM));
		else
			bindings[count].address = (uintptr_t)pack->pointers[at];
		count++;
	}
	return count;
}

cudnnStatus_t execute(cudnnHandle_t handle, void *untyped_plan, void *untyped_pack)
{
	const struct descriptor *plan = untyped_plan, *pack = untyped_pack;
	struct proto_binding *bindings;
	cudnnStatus_t status;

	if (!handle || !plan || !pack)
		return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	if (plan->type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR ||
	    pack->type != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
		return CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE;
	if (!plan->is_final || !pack->is_final)
		return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
	bindings = calloc(plan->nr_operands + 1, sizeof(*bindings));
	if (!bindings)
		return NO_MEMORY;
	status = run_work(&(struct request){
		CALL(plan_execute, handle->remote.id, handle->stream, plan->remote.id,
		     plan->workspace_size ? pack->workspace : NULL, plan->workspace_size,
		     bind(plan, pack, bindings), bindings),
	}, (uintptr_t)plan->remote.id);
	free(bindings);
	return status;
}
