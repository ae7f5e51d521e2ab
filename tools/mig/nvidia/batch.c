// SPDX-License-Identifier: MIT
#include "arrays.h"
#include "batch.h"
#include "per_thread.h"
#include "result.h"

static CUresult check_stream(const struct public_calls *api, CUstream stream)
{
	CUstreamCaptureStatus status;

	if ((uintptr_t)(stream ?: default_stream) <= (uintptr_t)CU_STREAM_LEGACY)
		return CUDA_ERROR_INVALID_VALUE;
	return api->cuStreamIsCapturing(stream, &status) ?:
	       status ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

/* Each start is the index of the first of the @count operations that a setting is for. */
static bool starts_are_good(const size_t *starts, size_t nr_starts, size_t count)
{
	if (!starts || !nr_starts || starts[0])
		return false;
	for (size_t i = 0; i < nr_starts; i++) {
		if (starts[i] >= count || (i && starts[i] <= starts[i - 1]))
			return false;
	}
	return true;
}

/* With one order the program may reuse its source once the call returns, so that @must_wait. */
static bool order_is_good(CUmemcpySrcAccessOrder order, unsigned int flags, bool *must_wait)
{
	*must_wait |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
	return order && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY &&
	       flags <= CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE;
}

CUresult batch_copy(const struct public_calls *api, CUdeviceptr *dsts, CUdeviceptr *srcs,
		    size_t *sizes, size_t count, CUmemcpyAttributes *attributes, size_t *starts,
		    size_t nr_attributes, size_t *failed, CUstream stream)
{
	bool good = dsts && srcs && sizes && attributes &&
		    starts_are_good(starts, nr_attributes, count);
	bool must_wait = false;
	CUresult ret;

	GIVE(failed, SIZE_MAX);
	for (size_t i = 0; good && i < nr_attributes; i++)
		good = order_is_good(attributes[i].srcAccessOrder, attributes[i].flags, &must_wait);
	ret = good ? check_stream(api, stream) : CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; !ret && i < count; i++) {
		ret = sizes[i] ? api->cuMemcpyAsync(dsts[i], srcs[i], sizes[i], stream) :
				 CUDA_ERROR_INVALID_VALUE;
		if (ret)
			GIVE(failed, i);
	}
	return ret ?: must_wait ? api->cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

/* An array says how large the copy's elements are, and two must agree. @unit starts as 0. */
static CUresult find_unit(const struct public_calls *api, size_t *unit,
			  const CUmemcpy3DOperand *end)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;
	size_t size;
	CUresult ret;

	if (end->type == CU_MEMCPY_OPERAND_TYPE_POINTER)
		return CUDA_SUCCESS;
	if (end->type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
		return CUDA_ERROR_INVALID_VALUE;
	ret = api->cuArray3DGetDescriptor_v2(&shape, end->op.array.array);
	if (ret)
		return ret;
	size = element_size(shape.Format, shape.NumChannels);
	if (!size)
		return CUDA_ERROR_NOT_SUPPORTED;
	return *unit && *unit != size ? CUDA_ERROR_INVALID_VALUE : GIVE(unit, size);
}

/* Too many elements give a size that no memory has. */
static size_t in_bytes(size_t elements, size_t unit)
{
	return elements > SIZE_MAX / unit ? SIZE_MAX : elements * unit;
}

#define DESCRIBE_END(copy, end, given, extent, unit) do { \
	if ((given).type == CU_MEMCPY_OPERAND_TYPE_ARRAY) { \
		(copy).end##MemoryType = CU_MEMORYTYPE_ARRAY; \
		(copy).end##Array = (given).op.array.array; \
		(copy).end##XInBytes = in_bytes((given).op.array.offset.x, unit); \
		(copy).end##Y = (given).op.array.offset.y; \
		(copy).end##Z = (given).op.array.offset.z; \
	} else { \
		(copy).end##MemoryType = CU_MEMORYTYPE_UNIFIED; \
		(copy).end##Device = (given).op.ptr.ptr; \
		(copy).end##Pitch = in_bytes((given).op.ptr.rowLength ?: (extent).width, unit); \
		(copy).end##Height = (given).op.ptr.layerHeight ?: (extent).height; \
	} \
} while (0)

static CUresult copy_one(const struct public_calls *api, const CUDA_MEMCPY3D_BATCH_OP *op,
			 CUstream stream, bool *must_wait)
{
	CUDA_MEMCPY3D copy = { .Height = op->extent.height, .Depth = op->extent.depth };
	size_t unit = 0;
	CUresult ret = find_unit(api, &unit, &op->src) ?: find_unit(api, &unit, &op->dst);

	if (ret || !op->extent.width || !copy.Height || !copy.Depth ||
	    !order_is_good(op->srcAccessOrder, op->flags, must_wait))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	unit = unit ?: 1;
	copy.WidthInBytes = in_bytes(op->extent.width, unit);
	DESCRIBE_END(copy, src, op->src, op->extent, unit);
	DESCRIBE_END(copy, dst, op->dst, op->extent, unit);
	return api->cuMemcpy3DAsync_v2(&copy, stream);
}

CUresult batch_copy_3d(const struct public_calls *api, size_t count, CUDA_MEMCPY3D_BATCH_OP *ops,
		       size_t *failed, unsigned long long flags, CUstream stream)
{
	CUresult ret = count && ops && !flags ? check_stream(api, stream) :
						CUDA_ERROR_INVALID_VALUE;
	bool must_wait = false;

	GIVE(failed, SIZE_MAX);
	for (size_t i = 0; !ret && i < count; i++) {
		ret = copy_one(api, &ops[i], stream, &must_wait);
		if (ret)
			GIVE(failed, i);
	}
	return ret ?: must_wait ? api->cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

/* A discard only allows the contents to be lost, so it is enough that the memory is managed. */
CUresult batch_discard(const struct public_calls *api, CUdeviceptr *addresses, size_t *sizes,
		       size_t count, unsigned long long flags, CUstream stream)
{
	CUresult ret = addresses && sizes && count && !flags ? check_stream(api, stream) :
							       CUDA_ERROR_INVALID_VALUE;
	int unused;

	for (size_t i = 0; !ret && i < count; i++)
		ret = api->cuMemRangeGetAttribute(&unused, sizeof(unused),
					     CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, addresses[i],
					     sizes[i]);
	return ret;
}

CUresult batch_prefetch(const struct public_calls *api, CUdeviceptr *addresses, size_t *sizes,
			size_t count, CUmemLocation *locations, size_t *starts, size_t nr_locations,
			unsigned long long flags, CUstream stream)
{
	CUresult ret = !locations || !starts_are_good(starts, nr_locations, count) ?
		       CUDA_ERROR_INVALID_VALUE :
		       batch_discard(api, addresses, sizes, count, flags, stream);

	for (size_t i = 0, at = 0; !ret && i < count; i++) {
		at += at + 1 < nr_locations && starts[at + 1] == i;
		ret = api->cuMemPrefetchAsync_v2(addresses[i], sizes[i], locations[at], 0, stream);
	}
	return ret;
}
