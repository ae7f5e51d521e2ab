// SPDX-License-Identifier: MIT
/* Streams that wait for others, with no event between them. */
#include "current.h"
#include "follow.h"
#include "queue.h"

static CUresult submit(CUstream stream, enum operation_kind kind, struct mark *mark)
{
	struct operation *op = operation_new(kind, 0);

	if (op)
		op->held[0] = object_get(mark);
	return queue_submit(stream, op);
}

CUresult stream_follow(CUstream stream, CUstream other)
{
	struct mark *mark = object_new(KIND_MARK, sizeof(*mark), NULL);
	CUresult ret = !mark ? CUDA_ERROR_OUT_OF_MEMORY :
		       submit(other, DO_MARK, mark) ?: submit(stream, DO_WAIT, mark);

	object_destroy(mark);
	return ret;
}

CUresult stream_follow_context(CUstream stream)
{
	CUstream gates[] = { stream->ctx->gate, stream->green ? stream->green->gate : NULL };
	CUresult ret = CUDA_SUCCESS;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(gates); i++)
		ret = gates[i] ? stream_follow(stream, gates[i]) : CUDA_SUCCESS;
	return ret;
}
