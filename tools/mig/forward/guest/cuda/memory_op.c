// SPDX-License-Identifier: MIT
/* The operations by which a stream writes a word of memory, or waits for one. */
#include "copy.h"
#include "forward/wire/payload.h"
#include "hooks.h"
#include "memory_op.h"

static CUresult encode(struct proto_memory_op *wire, const CUstreamBatchMemOpParams *op)
{
	/* A wait is laid out as a write is. */
	const struct CUstreamMemOpWriteValueParams_st *given = &op->writeValue;
	unsigned int size = memory_op_size(op->operation);
	struct proto_fill word = { { .address = given->address }, size / 4, 1, 4 };
	CUresult ret;

	*wire = (struct proto_memory_op){ .operation = op->operation };
	if (op->operation == CU_STREAM_MEM_OP_BARRIER) {
		wire->flags = op->memoryBarrier.flags;
		return CUDA_SUCCESS;
	}
	if (op->operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
	    op->operation == CU_STREAM_MEM_OP_ATOMIC_REDUCTION)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!size || given->address % size)
		return CUDA_ERROR_INVALID_VALUE;
	ret = fill_encode(&word);
	wire->place = word.dst;
	wire->value = size == sizeof(given->value) ? given->value : given->value64;
	wire->flags = given->flags;
	return ret;
}

CUresult memory_ops_encode(struct proto_memory_op *wire, const CUstreamBatchMemOpParams *ops,
			   unsigned int count)
{
	CUresult ret = count > PROTO_MAX_MEMORY_OPS || (count && !ops) ? CUDA_ERROR_INVALID_VALUE :
									   CUDA_SUCCESS;

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = encode(&wire[i], &ops[i]);
	return ret;
}

/* Whether other flags are good is for the driver to say, at once. */
static bool has_common_flags(const struct proto_memory_op *op)
{
	bool waits = op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
		     op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;

	return op->flags <= (waits ? CU_STREAM_WAIT_VALUE_AND : 0);
}

CUresult memory_ops_queue(CUstream stream, unsigned int count, CUstreamBatchMemOpParams *ops,
			  unsigned int flags)
{
	struct proto_memory_op wire[PROTO_MAX_MEMORY_OPS];
	struct request request = { CALL(memory_ops, stream, count, wire, flags), flags || !count };
	CUresult ret = memory_ops_encode(wire, ops, count);

	for (unsigned int i = 0; !ret && i < count; i++)
		request.wait |= !has_common_flags(&wire[i]);
	return ret ?: request_run(&request);
}

CUresult memory_op_queue(CUstream stream, CUstreamBatchMemOpType operation, CUdeviceptr address,
			 uint64_t value, unsigned int flags)
{
	CUstreamBatchMemOpParams op = {
		.writeValue = { operation, address, .value64 = value, .flags = flags },
	};

	return memory_ops_queue(stream, 1, &op, 0);
}
