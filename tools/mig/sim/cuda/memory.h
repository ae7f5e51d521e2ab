/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"
#include "sim/ptx/ptx.h"

/* The first three are allocations, and the last three are the host's memory. */
enum region_type {
	REGION_DEVICE, REGION_POOLED, REGION_GRAPH, REGION_MODULE, REGION_HEAP, REGION_MAPPING,
	REGION_IMPORTED, REGION_PINNED, REGION_MANAGED, REGION_REGISTERED,
};

/* Memory that the GPU can reach. */
struct region {
	struct object object;
	struct ptx_range range;
	enum region_type type;
	/* NULL for memory that every context can use. */
	CUcontext ctx;
	unsigned int flags;
	unsigned long long id;
	/* Its pool or its reservation, to which it has a reference. */
	struct object *owner;
	/* Of a mapping. @whole is its reservation. */
	struct physical *physical;
	struct ptx_range whole;
	bool unreachable;
	bool read_mostly;
	/* Once it has been exported. */
	struct offer *offer;
	/* Of another process's memory: its file's inode, and how often that has been opened. */
	uint64_t inode;
	unsigned int nr_opens;

	LIST_ENTRY(region) import_link;
	/* Copies and fills without Async in their names wait, even on the device. */
	bool synchronous;
	/* The rest belongs to pool.c. Work that is in a stream can still use what is @freed. */
	bool freed;
	CUstream freed_in;
	void (*note_free)(struct region *region);
	unsigned int nr_frees_due;

	/* In one of pool.c's lists, or for a mapping, in its physical memory's. */
	LIST_ENTRY(region) link;
};

CUresult region_new(CUcontext ctx, enum region_type type, size_t size, struct region **region);
/* Maps another process's memory, or counts one more open if @ctx has it already. */
CUresult region_import(CUcontext ctx, enum region_type type, int fd, size_t size,
		       struct region **result);
/* Like NVIDIA's library, this first waits for all that the context has been given. */
CUresult region_free(uint64_t address, enum region_type type);
struct region *region_at(uint64_t address);
/* The same, but NULL if the program has freed it. */
struct region *region_in_use(uint64_t address);
/* Any that overlaps a range. */
struct region *region_within(uint64_t address, size_t size);
/* Takes the memory of @range, whether or not it succeeds, unless it is a mapping's. */
CUresult region_add(CUcontext ctx, enum region_type type, struct ptx_range range,
		    struct region **result);
/* Whether the GPU can use @size bytes at @address, in @region and the mappings that follow it. */
bool region_holds(const struct region *region, uint64_t address, uint64_t size, bool write);
bool region_is_for(const struct region *region, CUcontext ctx);
bool region_is_allocation(const struct region *region);
CUmemAccess_flags region_access(const struct region *region);
bool region_is_host(const struct region *region);
