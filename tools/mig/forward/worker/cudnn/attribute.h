/* SPDX-License-Identifier: MIT */
/* What each attribute of the backend may be. One that is not listed never reaches the library. */
#pragma once

#include "cudnn_api.h"

#define MAX_DIMENSIONS	12
#define CAN_SET		1
#define CAN_GET		2
#define ANY_OPERATION	(-1)

struct attribute {
	/* A run of names that are alike. */
	cudnnBackendAttributeName_t first, last;
	/* A bit for each cudnnBackendAttributeType_t that it may have. */
	uint64_t types;
	/* The most elements. */
	uint32_t most;
	uint8_t access;
	/* The type of the descriptors that it names. */
	int names;
};

/* NULL for one that is unknown. */
const struct attribute *attribute_find(cudnnBackendAttributeName_t name);
bool attribute_may_name(const struct attribute *attribute, cudnnBackendDescriptorType_t type);
