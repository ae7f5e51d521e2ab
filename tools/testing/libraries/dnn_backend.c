// SPDX-License-Identifier: GPL-2.0
/*
 * The backend, with one engine, for graphs of convolutions, sums, products and ReLU. Like NVIDIA's,
 * a descriptor relies on those that it names to stay, and to be of the right type.
 */
#include <dnnl_types.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "dnn.h"
#include "lib/util.h"

#define MAX_ATTRIBUTES	24
#define WORKSPACE_SIZE	256
#define IS(descriptor, name) ((descriptor)->type == CUDNN_BACKEND_##name##_DESCRIPTOR)

struct attribute {
	cudnnBackendAttributeName_t name;
	cudnnBackendAttributeType_t type;
	int64_t count;
	union {
		int64_t numbers[MAX_TENSORS];
		struct descriptor *parts[MAX_TENSORS];
		int choice;
		bool truth;
		float single;
		double real;
	};
};

struct descriptor {
	cudnnBackendDescriptorType_t type;
	bool is_final;
	/* Of heuristics, an engine, its configuration or a plan. */
	const struct descriptor *graph;
	unsigned int nr_attributes;
	struct attribute attributes[MAX_ATTRIBUTES];
};

/* One that has not been set has a count of 0, and is all zeros. */
static const struct attribute *find(const struct descriptor *descriptor, int name)
{
	static const struct attribute unset;

	for (int i = descriptor ? (int)descriptor->nr_attributes - 1 : -1; i >= 0; i--) {
		if ((int)descriptor->attributes[i].name == name)
			return &descriptor->attributes[i];
	}
	return &unset;
}

#define GET(descriptor, name)	find(descriptor, CUDNN_ATTR_##name)
#define COPY(to, attribute)	memcpy(to, (attribute)->numbers, sizeof(to))

static float real_of(const struct attribute *attribute, float otherwise)
{
	return !attribute->count ? otherwise :
	       attribute->type == CUDNN_TYPE_FLOAT ? attribute->single : (float)attribute->real;
}

static size_t size_of(cudnnBackendAttributeType_t type)
{
	switch (type) {
	case CUDNN_TYPE_BOOLEAN:
	case CUDNN_TYPE_CHAR:
		return 1;
	case CUDNN_TYPE_HANDLE:
	case CUDNN_TYPE_INT64:
	case CUDNN_TYPE_DOUBLE:
	case CUDNN_TYPE_VOID_PTR:
	case CUDNN_TYPE_BACKEND_DESCRIPTOR:
		return 8;
	default:
		return 4;
	}
}

/* Returns the tensor's number in the program, or 0 if it cannot be there. */
static uint8_t enter(struct program *program, const struct attribute *naming)
{
	const struct descriptor *from = naming->parts[0];
	struct cudnnTensorStruct tensor = {
		GET(from, TENSOR_DATA_TYPE)->choice, (int)GET(from, TENSOR_DIMENSIONS)->count,
		.uid = GET(from, TENSOR_UNIQUE_ID)->numbers[0],
		.is_virtual = GET(from, TENSOR_IS_VIRTUAL)->truth,
	};

	if (!from || !from->is_final || tensor.rank > MAX_RANK ||
	    GET(from, TENSOR_IS_BY_VALUE)->truth)
		return 0;
	for (unsigned int i = 0; i < program->nr_tensors; i++) {
		if (program->tensors[i].uid == tensor.uid)
			return i + 1;
	}
	if (program->nr_tensors == MAX_TENSORS)
		return 0;
	COPY(tensor.dims, GET(from, TENSOR_DIMENSIONS));
	COPY(tensor.strides, GET(from, TENSOR_STRIDES));
	program->tensors[program->nr_tensors++] = tensor;
	return program->nr_tensors;
}

/* Each kind has six attributes in a row: alpha, beta, the convolution, the filter, x and y. */
static bool add_convolution(struct program *program, struct step *step,
			    const struct descriptor *operation, int first)
{
	const struct descriptor *how = find(operation, first + 2)->parts[0];

	step->alpha = real_of(find(operation, first), 1);
	step->beta = real_of(find(operation, first + 1), 0);
	step->at[W] = enter(program, find(operation, first + 3));
	step->at[X] = enter(program, find(operation, first + 4));
	step->at[Y] = enter(program, find(operation, first + 5));
	step->window.rank = (int)GET(how, CONVOLUTION_SPATIAL_DIMS)->numbers[0];
	COPY(step->window.before, GET(how, CONVOLUTION_PRE_PADDINGS));
	COPY(step->window.after, GET(how, CONVOLUTION_POST_PADDINGS));
	COPY(step->window.strides, GET(how, CONVOLUTION_FILTER_STRIDES));
	COPY(step->window.dilations, GET(how, CONVOLUTION_DILATIONS));
	return !how || GET(how, CONVOLUTION_CONV_MODE)->choice == CUDNN_CROSS_CORRELATION;
}

static bool add_pointwise(struct program *program, struct step *step,
			  const struct descriptor *operation)
{
	int mode = GET(GET(operation, OPERATION_POINTWISE_PW_DESCRIPTOR)->parts[0],
		       POINTWISE_MODE)->choice;

	*step = (struct step){ mode == CUDNN_POINTWISE_RELU_FWD ? ACTIVATE : COMBINE, .alpha = 1 };
	step->algorithm = mode == CUDNN_POINTWISE_RELU_FWD ? dnnl_eltwise_relu :
			  mode == CUDNN_POINTWISE_ADD ? dnnl_binary_add :
			  mode == CUDNN_POINTWISE_MUL ? dnnl_binary_mul : 0;
	step->b_scale = real_of(GET(operation, OPERATION_POINTWISE_ALPHA2), 1);
	step->at[X] = enter(program, GET(operation, OPERATION_POINTWISE_XDESC));
	step->at[B] = enter(program, GET(operation, OPERATION_POINTWISE_BDESC));
	step->at[Y] = enter(program, GET(operation, OPERATION_POINTWISE_YDESC));
	return step->algorithm && real_of(GET(operation, OPERATION_POINTWISE_ALPHA1), 1) == 1;
}

static bool add_step(struct program *program, const struct descriptor *operation)
{
	struct step *step = &program->steps[program->nr_steps++];

	if (IS(operation, OPERATION_CONVOLUTION_FORWARD))
		step->kind = CONVOLVE;
	else if (IS(operation, OPERATION_CONVOLUTION_BACKWARD_DATA))
		step->kind = CONVOLVE_FOR_DATA;
	else if (IS(operation, OPERATION_CONVOLUTION_BACKWARD_FILTER))
		step->kind = CONVOLVE_FOR_FILTER;
	else
		return IS(operation, OPERATION_POINTWISE) &&
		       add_pointwise(program, step, operation);
	return add_convolution(program, step, operation,
			       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA + 6 * step->kind);
}

/* The operations run in the order in which they are listed. */
static cudnnStatus_t compile(struct program *program, const struct descriptor *graph)
{
	const struct attribute *operations = GET(graph, OPERATIONGRAPH_OPS);

	*program = (struct program){};
	for (int64_t i = 0; i < operations->count; i++) {
		if (i == MAX_STEPS || !add_step(program, operations->parts[i]))
			return CUDNN_STATUS_NOT_SUPPORTED;
	}
	return operations->count ? program_check(program) : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, void **made)
{
	struct descriptor *descriptor = xcalloc(1, sizeof(*descriptor));

	descriptor->type = type;
	*made = descriptor;
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(void *descriptor)
{
	free(descriptor);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(void *untyped, cudnnBackendAttributeName_t name,
				       cudnnBackendAttributeType_t type, int64_t count,
				       const void *values)
{
	struct descriptor *descriptor = untyped;
	struct attribute *attribute = &descriptor->attributes[descriptor->nr_attributes];

	if (descriptor->is_final ||
	    IS(descriptor, TENSOR) != (name / 100 == CUDNN_ATTR_TENSOR_DIMENSIONS / 100))
		return CUDNN_STATUS_BAD_PARAM;
	if (descriptor->nr_attributes == MAX_ATTRIBUTES || count > MAX_TENSORS)
		return CUDNN_STATUS_NOT_SUPPORTED;
	*attribute = (struct attribute){ name, type, count };
	memcpy(attribute->numbers, values, count * size_of(type));
	descriptor->nr_attributes++;
	if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH ||
	    name == CUDNN_ATTR_ENGINE_OPERATION_GRAPH)
		descriptor->graph = attribute->parts[0];
	if (name == CUDNN_ATTR_ENGINECFG_ENGINE || name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
		descriptor->graph = attribute->parts[0]->graph;
	return CUDNN_STATUS_SUCCESS;
}

static bool tensor_is_whole(const struct descriptor *tensor)
{
	const struct attribute *dims = GET(tensor, TENSOR_DIMENSIONS);
	const struct attribute *strides = GET(tensor, TENSOR_STRIDES);

	for (int64_t i = 0; i < dims->count; i++) {
		if (dims->numbers[i] < 1 || strides->numbers[i] < 0)
			return false;
	}
	return dims->count && dims->count == strides->count && GET(tensor, TENSOR_UNIQUE_ID)->count;
}

cudnnStatus_t cudnnBackendFinalize(void *untyped)
{
	struct descriptor *descriptor = untyped;
	cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
	struct program program = {};

	if (IS(descriptor, TENSOR) && !tensor_is_whole(descriptor))
		return CUDNN_STATUS_BAD_PARAM;
	if (add_step(&program, descriptor) && program_check(&program) == CUDNN_STATUS_BAD_PARAM &&
	    program.steps->kind <= CONVOLVE_FOR_FILTER)
		return CUDNN_STATUS_BAD_PARAM;
	if (IS(descriptor, EXECUTION_PLAN))
		status = compile(&program, descriptor->graph);
	descriptor->is_final = !status;
	return status;
}

cudnnStatus_t cudnnBackendGetAttribute(void *const untyped, cudnnBackendAttributeName_t name,
				       cudnnBackendAttributeType_t type, int64_t wanted,
				       int64_t *count, void *values)
{
	const struct descriptor *descriptor = untyped;
	struct attribute answer = { name, type, 1 };
	struct descriptor **filled = values;
	struct program program;

	if (!descriptor->is_final)
		return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
	switch (name) {
	case CUDNN_ATTR_ENGINEHEUR_RESULTS:
		answer.count = !compile(&program, descriptor->graph);
		fallthrough;
	case CUDNN_ATTR_ENGINECFG_ENGINE:
	case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
		if (filled && wanted && answer.count) {
			filled[0]->graph = descriptor->graph;
			filled[0]->is_final = true;
		}
		*count = answer.count;
		return CUDNN_STATUS_SUCCESS;
	case CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT:
		answer.numbers[0] = 1;
		break;
	case CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE:
	case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
		answer.numbers[0] = WORKSPACE_SIZE;
		break;
	case CUDNN_ATTR_ENGINE_GLOBAL_INDEX:
	case CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED:
		break;
	default:
		/* The engine has no knobs and no notes. */
		answer = *find(descriptor, name);
	}
	if (answer.count && answer.type != type)
		return CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE;
	*count = answer.count;
	if (values && type != CUDNN_TYPE_BACKEND_DESCRIPTOR)
		memcpy(values, answer.numbers, MIN(wanted, answer.count) * size_of(type));
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, void *plan, void *pack)
{
	const struct attribute *uids = GET(pack, VARIANT_PACK_UNIQUE_IDS);
	struct program program;
	cudnnStatus_t status = compile(&program, ((struct descriptor *)plan)->graph);

	for (unsigned int i = 0; !status && i < program.nr_tensors; i++) {
		struct cudnnTensorStruct *tensor = &program.tensors[i];

		for (int64_t j = 0; j < uids->count; j++) {
			if (uids->numbers[j] == tensor->uid)
				tensor->address = GET(pack, VARIANT_PACK_DATA_POINTERS)->numbers[j];
		}
		if (!tensor->address && !tensor->is_virtual)
			return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	}
	if (!GET(pack, VARIANT_PACK_WORKSPACE)->numbers[0])
		return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	return status ?: program_launch(handle, &program);
}
