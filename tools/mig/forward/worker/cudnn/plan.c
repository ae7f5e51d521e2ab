// SPDX-License-Identifier: MIT
/* Which tensors a plan has, and its execution with the guest's memory for each. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "backend.h"
#include "forward/worker/core/transfer.h"

uint64_t shape_size(const struct shape *shape)
{
	uint64_t count = elements_spanned(shape->rank, shape->dims, shape->strides);

	if (shape->rank != shape->nr_strides || shape->vector_count < 1 ||
	    __builtin_mul_overflow(count, shape->vector_count, &count))
		return UINT64_MAX;
	return elements_size(shape->type, count);
}

static void add_operand(struct backend *plan, const struct shape *shape)
{
	plan->operands = xreallocarray(plan->operands, plan->nr_operands + 1,
				       sizeof(*plan->operands));
	plan->operands[plan->nr_operands++] = (struct proto_operand){
		.uid = shape->uid,
		/* Where a ragged tensor's rows lie is in device memory. */
		.size = shape->is_ragged && !shape->by_value ? 1 : shape_size(shape),
		.by_value = shape->by_value,
	};
}

/* Every tensor that the library can know of is among what the plan uses, at some remove. */
static void find_tensors(struct backend *plan)
{
	void **pending = xcalloc(1, sizeof(*pending));
	static uint64_t last_walk;
	size_t count = 1;

	last_walk++;
	for (*pending = plan; count;) {
		struct backend *next = pending[--count];

		if (next->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR && !next->shape.is_virtual)
			add_operand(plan, &next->shape);
		for_each_dependency(each, &next->handle.object) {
			struct backend *used = (struct backend *)each->on;

			if (each->on->kind != KIND_BACKEND || used->walk == last_walk)
				continue;
			used->walk = last_walk;
			pending = xreallocarray(pending, count + 1, sizeof(*pending));
			pending[count++] = used;
		}
	}
	free(pending);
}

static int compare_uids(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return a < b ? -1 : a > b;
}

/* Two descriptors can have one id. The memory must then suit both. */
cudnnStatus_t plan_survey(struct backend *plan)
{
	uint32_t kept = 0;
	int64_t count;

	plan->nr_operands = 0;
	find_tensors(plan);
	if (!plan->operands)
		return CUDNN_STATUS_BAD_PARAM;
	qsort(plan->operands, plan->nr_operands, sizeof(*plan->operands), compare_uids);
	for (uint32_t i = 0; i < plan->nr_operands; i++) {
		struct proto_operand each = plan->operands[i];

		if (kept && plan->operands[kept - 1].uid == each.uid) {
			if (plan->operands[--kept].by_value != each.by_value)
				return CUDNN_STATUS_BAD_PARAM_DUPLICATED_ENTRIES;
			each.size = MAX(each.size, plan->operands[kept].size);
		}
		if (each.by_value && each.size > SCALAR_ROOM)
			return CUDNN_STATUS_NOT_SUPPORTED;
		plan->operands[kept++] = each;
	}
	plan->nr_operands = kept;
	return cudnn.cudnnBackendGetAttribute(plan->handle.real,
					      CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
					      CUDNN_TYPE_INT64, 1, &count, &plan->workspace_size);
}

static bool is_plan(const struct backend *backend)
{
	return backend->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && backend->is_final;
}

CUresult plan_operands(struct command *command, struct handle *handle, uint32_t wanted,
		       uint32_t *count, uint64_t *workspace_size, struct proto_operand *operands)
{
	const struct backend *plan = (struct backend *)handle;

	if (!is_plan(plan))
		return CUDA_ERROR_INVALID_VALUE;
	*count = plan->nr_operands;
	*workspace_size = plan->workspace_size;
	for (uint32_t i = 0; i < MIN(wanted, *count); i++)
		operands[i] = plan->operands[i];
	return CUDA_SUCCESS;
}

/* The CPU reads a tensor that is passed by value, and so gets the command's own bytes. */
static void *pointer_for(struct task *task, const struct backend *plan,
			 const struct proto_binding *binding)
{
	const struct proto_operand *operand = bsearch(&binding->uid, plan->operands,
						      plan->nr_operands, sizeof(*operand),
						      compare_uids);

	if (!task_require(task, operand))
		return NULL;
	if (operand->by_value)
		return (void *)binding->value;
	return binding->address ? task_own(task, (void *)binding->address, operand->size) : NULL;
}

static void run_with(struct task *task, void *plan, uint32_t count, int64_t *uids, void **pointers,
		     void *workspace)
{
	__auto_type set = cudnn.cudnnBackendSetAttribute;
	void *pack = NULL;

	TASK_STEP(task, cudnn.cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
							   &pack));
	TASK_STEP(task, set(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count,
			    uids));
	TASK_STEP(task, set(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count,
			    pointers));
	TASK_STEP(task, set(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
			    &workspace));
	TASK_STEP(task, cudnn.cudnnBackendFinalize(pack));
	TASK_CALL(task, cudnn.cudnnBackendExecute(task->real, plan, pack));
	if (pack)
		cudnn.cudnnBackendDestroyDescriptor(pack);
}

void plan_execute(struct task *task, CUstream stream)
{
	const struct plan_execute_args *args = task->command->args;
	const struct backend *plan = (struct backend *)args->plan;
	int64_t *uids;
	void **pointers;

	if (!task_require(task, is_plan(plan)) ||
	    !task_require(task, args->workspace_size == (uint64_t)plan->workspace_size))
		return;
	uids = xcalloc(args->count + 1, sizeof(*uids));
	pointers = xcalloc(args->count + 1, sizeof(*pointers));
	for (uint32_t i = 0; i < args->count; i++) {
		uids[i] = args->bindings[i].uid;
		pointers[i] = pointer_for(task, plan, &args->bindings[i]);
	}
	dnn_begin(task, stream);
	run_with(task, plan->handle.real, args->count, uids, pointers, args->workspace);
	free(pointers);
	free(uids);
}

/* The guest has kept the size of a plan's workspace. */
void backend_transfer(struct transfer *transfer, struct handle *handle)
{
	uint64_t size = ((struct backend *)handle)->workspace_size;

	transfer_require(transfer, transfer_number(transfer, size) == size,
			 "this host's cuDNN makes other plans than the source's");
}
