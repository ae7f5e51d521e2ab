// SPDX-License-Identifier: MIT
/* The operations by which a stream writes a word of memory, or waits for one. */
#include <string.h>
#include <unistd.h>

#include "current.h"
#include "lock.h"
#include "memory.h"
#include "memory_op.h"
#include "stream.h"

#define OP(name)	CU_STREAM_MEM_OP_##name
#define MAX_BATCH	255
#define POLL_US		100

/* A wait is laid out as a write is. */
#define WORD_OF(op)	(&(op)->writeValue)

static bool is_wait(const CUstreamBatchMemOpParams *op)
{
	return op->operation == OP(WAIT_VALUE_32) || op->operation == OP(WAIT_VALUE_64);
}

static bool is_wide(const CUstreamBatchMemOpParams *op)
{
	return op->operation == OP(WAIT_VALUE_64) || op->operation == OP(WRITE_VALUE_64);
}

static void *word_at(const CUstreamBatchMemOpParams *op)
{
	uint64_t address = WORD_OF(op)->address, size = is_wide(op) ? 8 : 4;
	struct region *region = region_at(address);

	return region && !(address % size) && region_holds(region, address, size, !is_wait(op)) ?
	       region->range.data + (address - region->range.address) : NULL;
}

/* A narrow word is compared in the high half, where its difference has the right sign. */
static bool is_met(const CUstreamBatchMemOpParams *op, void *word)
{
	uint64_t now = is_wide(op) ? __atomic_load_n((uint64_t *)word, __ATOMIC_ACQUIRE) :
		       (uint64_t)__atomic_load_n((uint32_t *)word, __ATOMIC_ACQUIRE) << 32;
	uint64_t value = WORD_OF(op)->value64 << (is_wide(op) ? 0 : 32);

	switch (WORD_OF(op)->flags) {
	case CU_STREAM_WAIT_VALUE_GEQ:
		return (int64_t)(now - value) >= 0;
	case CU_STREAM_WAIT_VALUE_EQ:
		return now == value;
	case CU_STREAM_WAIT_VALUE_AND:
		return now & value;
	default:
		return ~(now | value) >> (is_wide(op) ? 0 : 32);
	}
}

static CUresult attempt(CUcontext ctx, const CUstreamBatchMemOpParams *op)
{
	locked_result ret = lock_library() ?: context_status(ctx);
	void *word = word_at(op);

	if (ret || op->operation == OP(BARRIER))
		return ret;
	if (!word)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	if (is_wait(op))
		return is_met(op, word) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
	if (is_wide(op))
		__atomic_store_n((uint64_t *)word, WORD_OF(op)->value64, __ATOMIC_RELEASE);
	else
		__atomic_store_n((uint32_t *)word, WORD_OF(op)->value, __ATOMIC_RELEASE);
	return CUDA_SUCCESS;
}

static CUresult run(CUcontext ctx, const struct operation *op)
{
	const CUstreamBatchMemOpParams *batch = (const void *)op->bytes;
	CUresult ret = CUDA_SUCCESS;

	for (size_t i = 0; !ret && i < op->size / sizeof(*batch); i++)
		while ((ret = attempt(ctx, &batch[i])) == CUDA_ERROR_NOT_READY)
			usleep(POLL_US);
	return ret;
}

static CUresult check(const CUstreamBatchMemOpParams *op)
{
	switch (op->operation) {
	case OP(WAIT_VALUE_32):
	case OP(WAIT_VALUE_64):
		return require(word_at(op) && WORD_OF(op)->flags <= CU_STREAM_WAIT_VALUE_NOR);
	case OP(WRITE_VALUE_32):
	case OP(WRITE_VALUE_64):
		return require(word_at(op) && !WORD_OF(op)->flags);
	case OP(BARRIER):
		return require(op->memoryBarrier.flags <= CU_STREAM_MEMORY_BARRIER_TYPE_GPU);
	case OP(FLUSH_REMOTE_WRITES):
	case OP(ATOMIC_REDUCTION):
		return CUDA_ERROR_NOT_SUPPORTED;
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult prepare_memory_ops(const CUstreamBatchMemOpParams *batch, unsigned int count,
			    unsigned int flags, struct operation **op)
{
	CUresult ret = require(batch && count <= MAX_BATCH && !flags);

	for (unsigned int i = 0; !ret && i < count; i++)
		ret = check(&batch[i]);
	*op = ret ? NULL : operation_new(DO_WORDS, count * sizeof(*batch));
	if (!*op)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	(*op)->run = run;
	memcpy((*op)->bytes, batch, (*op)->size);
	return CUDA_SUCCESS;
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned int count, CUstreamBatchMemOpParams *batch,
			       unsigned int flags)
{
	struct operation *op;
	locked_result ret = lock_stream(&stream) ?: prepare_memory_ops(batch, count, flags, &op);

	return ret ?: stream_submit(stream, op);
}

#define DEFINE_ONE(name, type, operation) \
CUresult name(CUstream stream, CUdeviceptr address, type value, unsigned int flags) \
{ \
	CUstreamBatchMemOpParams op = { \
		.writeValue = { OP(operation), address, .value64 = value, .flags = flags }, \
	}; \
	return cuStreamBatchMemOp_v2(stream, 1, &op, 0); \
}

DEFINE_ONE(cuStreamWaitValue32_v2, cuuint32_t, WAIT_VALUE_32)
DEFINE_ONE(cuStreamWaitValue64_v2, cuuint64_t, WAIT_VALUE_64)
DEFINE_ONE(cuStreamWriteValue32_v2, cuuint32_t, WRITE_VALUE_32)
DEFINE_ONE(cuStreamWriteValue64_v2, cuuint64_t, WRITE_VALUE_64)
