/* SPDX-License-Identifier: MIT */
#pragma once

#include "node.h"
#include "object.h"
#include "operation.h"

struct CUstream_st {
	struct object object;
	CUcontext ctx, green;
	unsigned long long id;
	unsigned int flags;
	struct attributes attributes;
	/* Whose CU_STREAM_PER_THREAD it is, if anyone's. */
	const void *thread;

	/* The first operation stays here while it runs. */
	STAILQ_HEAD(, operation) operations;
	unsigned int nr_operations;
	unsigned int weight;
	bool ends_with_host_function;
	unsigned int nr_waiters;
	bool running;
	/* While it has operations. */
	TAILQ_ENTRY(CUstream_st) busy;

	CUgraph capture;
	/* The nodes that the next captured operation will depend on. */
	struct nodes frontier;
};

/* These two take @op, which may be NULL for want of memory. The second waits for it too. */
CUresult queue_submit(CUstream stream, struct operation *op);
CUresult queue_run(CUstream stream, struct operation *op);
/* Each waits for what was submitted before it, and returns the context's status. */
CUresult queue_wait_until(CUstream stream, uint64_t sequence, bool sleep);
CUresult queue_wait_stream(CUstream stream);
/* For every context when @ctx is NULL. */
CUresult queue_wait_context(CUcontext ctx);
/* Returns when no kernel, copy or fill is under way. None starts until the lock is dropped. */
void queue_wait_for_lull(void);
bool queue_is_idle(CUstream stream);
/* The streams that have work, each with a reference. The caller frees the list. */
CUresult queue_list_busy(CUstream **list, size_t *count);
/* Waits for the context that is its parent, and then destroys it. */
void queue_destroy_after_work(struct object *object);
