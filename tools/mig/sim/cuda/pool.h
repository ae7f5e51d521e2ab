/* SPDX-License-Identifier: MIT */
#pragma once

#include "memory.h"
#include "operation.h"

/* The operations of a graph's nodes that allocate and free. */
CUresult prepare_allocation(size_t size, CUdeviceptr *address, struct operation **op);
CUresult prepare_free(CUdeviceptr address, struct operation **op);
/* A graph that has @op is being launched. */
void graph_memory_launch(const struct operation *op);
