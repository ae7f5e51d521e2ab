/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"

enum operation_kind {
	DO_NOTHING, DO_KERNEL, DO_COPY, DO_FILL, DO_HOST, DO_MARK, DO_WAIT, DO_WORDS, DO_ALLOCATE,
	DO_FREE, DO_RECORD, DO_AWAIT, DO_GRAPH, DO_CONDITION,
};

/* Rows and planes of memory. */
struct surface {
	uint8_t *data;
	size_t pitch;
	size_t plane;
};

/* A point in a stream. */
struct mark {
	struct object object;
	CUstream stream;
	uint64_t sequence;
	bool reached;
	uint64_t time_ns;
};

/* A piece of work for a stream or a graph. */
struct operation {
	STAILQ_ENTRY(operation) queue;
	enum operation_kind kind;
	/* Does a kernel, a copy or a fill, without the lock. */
	CUresult (*run)(CUcontext ctx, const struct operation *op);
	uint64_t sequence;
	bool runs_after_fault;
	/* Those of its green context, if it has one. */
	unsigned int nr_sms;
	/* In the launch of a graph: the number of the graph whose conditions it can set. */
	unsigned int conditions_of;
	/* The room that it takes in its stream. */
	unsigned int weight;
	/* The function and its module, the two regions, the mark, the event or the graph. */
	struct object *held[2];
	union {
		struct {
			uint32_t grid[3], block[3], shared;
			bool cooperative;
			CUkernel named_by;
		} kernel;
		struct {
			struct surface to, from;
			size_t width, height, depth;
			/* To fill with. */
			uint32_t value, value_size;
		} memory;
		struct {
			CUhostFn function;
			CUstreamCallback callback;
			CUstream handle;
			void *data;
		} host;
	};
	/* What a node reports. */
	union {
		CUDA_MEMCPY3D copy;
		CUDA_MEMSET_NODE_PARAMS fill;
	} given;
	/* A kernel's parameters, the source of a staged copy, or a batch of operations on words. */
	size_t size;
	uint8_t bytes[];
};

struct operation *operation_new(enum operation_kind kind, size_t size);
struct operation *operation_clone(const struct operation *op);
void operation_free(struct operation *op);
