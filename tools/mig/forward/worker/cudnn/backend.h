/* SPDX-License-Identifier: MIT */
#pragma once

#include "attribute.h"
#include "hooks.h"

/* What the library has accepted for a tensor. */
struct shape {
	int64_t uid, rank, nr_strides, vector_count;
	int64_t dims[MAX_DIMENSIONS], strides[MAX_DIMENSIONS];
	cudnnDataType_t type;
	bool is_virtual, by_value, is_ragged, has_constant;
	uint64_t constant[SCALAR_ROOM / sizeof(uint64_t)];
};

/*
 * One of the backend's descriptors. The library may keep pointers to those that it was set to or
 * filled from, so it uses them, and they can change no more. That also rules out circles.
 */
struct backend {
	struct handle handle;
	cudnnBackendDescriptorType_t type;
	bool is_final, is_used;
	/* The library is changing it, in a call during which other commands run. */
	bool is_busy;
	/* The last walk that came by. */
	uint64_t walk;
	struct shape shape;

	/* Of a plan that is final, in the order of their ids. */
	struct proto_operand *operands;
	uint32_t nr_operands;
	int64_t workspace_size;
};

/* In bytes, or UINT64_MAX. */
uint64_t shape_size(const struct shape *shape);
/* Finds the operands and the workspace's size of a plan that the library has finalised. */
cudnnStatus_t plan_survey(struct backend *plan);
