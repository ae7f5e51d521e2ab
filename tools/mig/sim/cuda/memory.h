/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"
#include "sim/ptx/ptx.h"

enum region_type { REGION_DEVICE, REGION_MODULE, REGION_HEAP, REGION_PINNED, REGION_REGISTERED };

/* Memory that the GPU can reach. */
struct region {
	struct object object;
	struct ptx_range range;
	enum region_type type;
	CUcontext ctx;
	unsigned int flags;
	unsigned long long id;
};

CUresult region_new(CUcontext ctx, enum region_type type, size_t size, struct region **region);
struct region *region_at(uint64_t address);
bool region_is_host(const struct region *region);
