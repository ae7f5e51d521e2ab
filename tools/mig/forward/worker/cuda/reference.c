// SPDX-License-Identifier: MIT
/* The texture and surface references that code from before CUDA 12 names. */
#include "hooks.h"
#include "texture.h"

CUresult reference_await(struct command *command, struct handle *reference)
{
	struct command waiter = { .context = context_of(reference) };

	backlog_wait(&waiter, job_in_context);
	return reference->object.hidden ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult reference_is_not_a_modules(struct command *command, struct handle *reference)
{
	return parent_of(reference) ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
}

/* What a reference keeps alive must be of its own context, so that each context can end. */
CUresult reference_may_show(struct command *command, struct handle *reference, struct handle *array)
{
	return context_of(array) == context_of(reference) ? reference_await(command, reference) :
							    CUDA_ERROR_INVALID_HANDLE;
}

/* The driver reads the array at each launch, and a graph can keep a module after its unloading. */
CUresult reference_keep(struct handle *reference, struct handle *array)
{
	struct handle *keeper = parent_of(reference) ?: reference;

	must_have_memory(object_use(&keeper->object, &array->object, reference->object.id));
	return CUDA_SUCCESS;
}

static CUresult let_go_of_array(struct handle *reference)
{
	struct handle *keeper = parent_of(reference) ?: reference;

	for_each_dependency(each, &keeper->object) {
		if (!each->owned && each->slot == reference->object.id) {
			object_drop(each);
			break;
		}
	}
	return CUDA_SUCCESS;
}

static CUresult get_ready(struct command *command, struct handle *reference,
			  const struct proto_resource *memory)
{
	CUresult ret = reference_await(command, reference);

	context_switch(command->context);
	return ret ?: memory ? texture_check(command, memory) : CUDA_SUCCESS;
}

/* With no address and no size, it unbinds. */
CUresult reference_set_address(struct command *command, size_t *offset, struct handle *reference,
			       CUdeviceptr address, size_t size)
{
	struct proto_resource memory = {
		CU_RESOURCE_TYPE_LINEAR, .address = address, .width = size,
	};

	return get_ready(command, reference, address || size ? &memory : NULL) ?:
	       driver.cuTexRefSetAddress_v2(offset, reference->real, address, size) ?:
	       let_go_of_array(reference);
}

CUresult reference_set_rows(struct command *command, struct handle *reference,
			    const CUDA_ARRAY_DESCRIPTOR *shape, CUdeviceptr address, size_t pitch)
{
	struct proto_resource memory = {
		CU_RESOURCE_TYPE_PITCH2D, 0, shape->Format, shape->NumChannels, address,
		shape->Width, shape->Height, pitch,
	};

	return get_ready(command, reference, &memory) ?:
	       driver.cuTexRefSetAddress2D_v3(reference->real, shape, address, pitch) ?:
	       let_go_of_array(reference);
}
