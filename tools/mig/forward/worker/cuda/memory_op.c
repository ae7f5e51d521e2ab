// SPDX-License-Identifier: MIT
/* The operations by which a stream writes a word of memory, or waits for one. */
#include "copy.h"
#include "forward/wire/payload.h"
#include "hooks.h"
#include "memory_op.h"

static CUresult describe(struct command *command, const struct proto_memory_op *wire,
			 CUstreamBatchMemOpParams *op)
{
	struct proto_fill word = { wire->place, memory_op_size(wire->operation) / 4, 1, 4, 0 };
	CUDA_MEMSET_NODE_PARAMS found;
	CUresult ret;

	*op = (CUstreamBatchMemOpParams){ .pad = {} };
	op->operation = wire->operation;
	if (wire->operation == CU_STREAM_MEM_OP_BARRIER) {
		op->memoryBarrier.flags = wire->flags;
		return CUDA_SUCCESS;
	}
	ret = fill_describe(command, &word, &found);
	if (ret)
		return ret;
	/* A wait is laid out as a write is. */
	op->writeValue.address = found.dst;
	op->writeValue.value64 = wire->value;
	op->writeValue.flags = wire->flags;
	return CUDA_SUCCESS;
}

CUresult memory_ops_describe(struct command *command, const struct proto_memory_op *wire,
			     unsigned int count, CUstreamBatchMemOpParams *ops)
{
	CUresult ret = CUDA_SUCCESS;

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = describe(command, &wire[i], &ops[i]);
	return ret;
}

CUresult memory_ops_queue(struct command *command, struct handle *stream, unsigned int count,
			  const struct proto_memory_op *wire, unsigned int flags)
{
	CUstreamBatchMemOpParams ops[PROTO_MAX_MEMORY_OPS];

	return memory_ops_describe(command, wire, count, ops) ?:
	       SELDOM_BLOCKING(driver.cuStreamBatchMemOp_v2(real_of(stream), count, ops, flags));
}
