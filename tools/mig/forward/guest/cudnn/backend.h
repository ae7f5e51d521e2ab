/* SPDX-License-Identifier: MIT */
#pragma once

#include "hooks.h"

/* A cudnnBackendDescriptor_t. */
struct descriptor {
	/* A variant pack has none. */
	struct remote remote;
	cudnnBackendDescriptorType_t type;
	bool is_final;
	/* Of a tensor. */
	cudnnDataType_t data_type;

	/* Of a plan that is final. */
	struct proto_operand *operands;
	uint32_t nr_operands;
	uint64_t workspace_size;

	/* Of a variant pack. */
	int64_t *uids, nr_uids;
	void **pointers, *workspace;
	int64_t nr_pointers;
};

cudnnStatus_t pack_set(struct descriptor *pack, cudnnBackendAttributeName_t name,
		       cudnnBackendAttributeType_t type, int64_t count, const void *values);
/* Asks the worker which tensors a plan has, once that is final. */
cudnnStatus_t plan_learn(struct descriptor *plan);
