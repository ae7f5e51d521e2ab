// SPDX-License-Identifier: MIT
/* Copies and fills. Each is treated as three-dimensional. */
#include <string.h>

#include "array.h"
#include "capture.h"
#include "copy.h"
#include "lock.h"
#include "memory.h"
#include "nvidia/arrays.h"
#include "object.h"
#include "operation.h"
#include "queue.h"
#include "stream.h"

/* A pageable source up to this size is set aside, so that the call need not wait. */
#define MAX_STAGED	65536

#define HOST		CU_MEMORYTYPE_HOST
#define DEVICE		CU_MEMORYTYPE_DEVICE
#define UNIFIED		CU_MEMORYTYPE_UNIFIED

/* One end of a copy. */
struct end {
	CUmemorytype type;
	uint64_t address;
	size_t x, y, z, pitch, height;
	bool written;
};

static CUresult locate(struct operation *op, const struct end *end, struct surface *surface)
{
	typeof(op->memory) *m = &op->memory;
	struct region *region = region_at(end->address);
	__uint128_t plane = (__uint128_t)end->pitch * end->height, first, last;

	if ((end->type != HOST && end->type != DEVICE && end->type != UNIFIED) || !end->address ||
	    (end->x | end->y | end->z | m->width | m->height | m->depth | plane) >> 48 ||
	    (!region && end->type == DEVICE))
		return CUDA_ERROR_INVALID_VALUE;
	if (((m->height > 1 || m->depth > 1 || end->pitch) && end->x + m->width > end->pitch) ||
	    ((m->depth > 1 || end->height) && end->y + m->height > end->height))
		return CUDA_ERROR_INVALID_VALUE;

	first = end->address + end->z * plane + (__uint128_t)end->y * end->pitch + end->x;
	last = first + (m->depth - 1) * plane + (__uint128_t)(m->height - 1) * end->pitch +
	       m->width;
	if (last > UINT64_MAX ||
	    (region && ((region->freed && region->type != REGION_GRAPH) ||
			!region_holds(region, end->address, last - end->address, end->written))))
		return CUDA_ERROR_INVALID_VALUE;

	surface->data = region ? region->range.data + (first - region->range.address) :
				 (uint8_t *)(uintptr_t)first;
	surface->pitch = end->pitch;
	surface->plane = plane;
	op->held[!end->written] = object_get(region);
	return CUDA_SUCCESS;
}

static uint8_t *row(const struct surface *surface, size_t y, size_t z)
{
	return surface->data + z * surface->plane + y * surface->pitch;
}

static CUresult run_copy(CUcontext ctx, const struct operation *op)
{
	const typeof(op->memory) *m = &op->memory;

	for (size_t z = 0; z < m->depth; z++)
		for (size_t y = 0; y < m->height; y++)
			memmove(row(&m->to, y, z), op->size ? op->bytes : row(&m->from, y, z),
				m->width);
	return CUDA_SUCCESS;
}

static CUresult run_fill(CUcontext ctx, const struct operation *op)
{
	const typeof(op->memory) *m = &op->memory;

	for (size_t y = 0; y < m->height; y++) {
		uint8_t *data = row(&m->to, y, 0);

		memcpy(data, &m->value, m->value_size);
		for (size_t done = m->value_size; done < m->width; done *= 2)
			memcpy(data + done, data, done < m->width - done ? done : m->width - done);
	}
	return CUDA_SUCCESS;
}

/* @from is NULL for a fill. */
static CUresult prepare(const struct end *to, const struct end *from, size_t width, size_t height,
			size_t depth, struct operation **result)
{
	struct operation *op = operation_new(from ? DO_COPY : DO_FILL, 0);
	CUresult ret = CUDA_SUCCESS;

	if (!op)
		return CUDA_ERROR_OUT_OF_MEMORY;
	op->run = from ? run_copy : run_fill;
	if (width && height && depth) {
		op->memory = (typeof(op->memory)){
			.width = width, .height = height, .depth = depth,
		};
		ret = locate(op, to, &op->memory.to);
		if (!ret && from)
			ret = locate(op, from, &op->memory.from);
	} else {
		op->memory = (typeof(op->memory)){};
	}
	if (ret)
		operation_free(op);
	return ret ?: GIVE(result, op);
}

static CUresult enter_array(struct end *end, CUarray array, size_t depth)
{
	if (end->type != CU_MEMORYTYPE_ARRAY)
		return CUDA_SUCCESS;
	if (!object_is(array, KIND_ARRAY))
		return require(array) ?: CUDA_ERROR_INVALID_HANDLE;
	end->type = DEVICE;
	end->address = array->bytes->range.address;
	end->pitch = array->pitch;
	end->height = array->rows;
	return require(end->z <= array->layers && depth <= array->layers - end->z);
}

CUresult prepare_copy(const CUDA_MEMCPY3D *c, struct operation **op)
{
	struct end to, from;

	if (!c || c->srcLOD || c->dstLOD)
		return CUDA_ERROR_INVALID_VALUE;
	to = (struct end){
		c->dstMemoryType, c->dstMemoryType == HOST ? (uintptr_t)c->dstHost : c->dstDevice,
		c->dstXInBytes, c->dstY, c->dstZ, c->dstPitch, c->dstHeight, true
	};
	from = (struct end){
		c->srcMemoryType, c->srcMemoryType == HOST ? (uintptr_t)c->srcHost : c->srcDevice,
		c->srcXInBytes, c->srcY, c->srcZ, c->srcPitch, c->srcHeight, false
	};
	return enter_array(&to, c->dstArray, c->Depth) ?:
	       enter_array(&from, c->srcArray, c->Depth) ?:
	       prepare(&to, &from, c->WidthInBytes, c->Height, c->Depth, op) ?:
	       GIVE(&(*op)->given.copy, *c);
}

CUresult prepare_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct operation **op)
{
	unsigned int size = fill ? fill->elementSize : 0;
	struct end to = { .type = DEVICE, .written = true };
	CUresult ret;

	if ((size != 1 && size != 2 && size != 4) || fill->dst % size ||
	    (fill->height > 1 && fill->pitch % size) || fill->width > SIZE_MAX / size)
		return CUDA_ERROR_INVALID_VALUE;
	to.address = fill->dst;
	to.pitch = fill->pitch;
	ret = prepare(&to, NULL, fill->width * size, fill->height, 1, op);
	if (ret)
		return ret;
	(*op)->memory.value = fill->value;
	(*op)->memory.value_size = size;
	(*op)->given.fill = *fill;
	return CUDA_SUCCESS;
}

static struct operation *stage(struct operation *op)
{
	struct operation *staged = operation_new(DO_COPY, op->memory.width);

	if (staged) {
		staged->run = op->run;
		staged->memory = op->memory;
		staged->held[0] = object_get(op->held[0]);
		memcpy(staged->bytes, op->memory.from.data, staged->size);
	}
	operation_free(op);
	return staged;
}

static bool on_device(const struct object *held)
{
	return held && !region_is_host((const struct region *)held);
}

static bool is_synchronous(const struct object *held)
{
	return ((const struct region *)held)->synchronous;
}

/* Only a graph can name the memory that a graph has yet to allocate. Frees @op if it fails. */
static CUresult check_allocated(CUstream stream, struct operation *op)
{
	for (size_t i = 0; !stream->capture && i < ARRAY_SIZE(op->held); i++) {
		if (op->held[i] && ((struct region *)op->held[i])->freed) {
			operation_free(op);
			return CUDA_ERROR_INVALID_VALUE;
		}
	}
	return CUDA_SUCCESS;
}

/*
 * Who waits is as NVIDIA documents it: a copy within the device never does, and
 * one with pageable memory does even when it is called asynchronous.
 */
static CUresult copy(const CUDA_MEMCPY3D *params, CUstream stream, bool async)
{
	struct operation *op;
	locked_result ret = lock_stream(&stream) ?: prepare_copy(params, &op) ?:
			    check_allocated(stream, op);

	if (ret)
		return ret;
	if (stream->capture || !op->memory.width || (async && op->held[0] && op->held[1]) ||
	    (on_device(op->held[0]) && on_device(op->held[1]) && !is_synchronous(op->held[0]) &&
	     !is_synchronous(op->held[1])))
		return stream_submit(stream, op);
	if (async && op->held[0] && op->memory.width <= MAX_STAGED && op->memory.height == 1 &&
	    op->memory.depth == 1)
		return stream_submit(stream, stage(op));
	ret = capture_forbid(stream);
	if (ret)
		operation_free(op);
	return ret ?: queue_run(stream, op);
}

static CUresult copy_1d(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from,
			size_t size, CUstream stream, bool async)
{
	return copy(&(CUDA_MEMCPY3D){
		.dstMemoryType = to_type, .dstDevice = to, .dstHost = (void *)to,
		.srcMemoryType = from_type, .srcDevice = from, .srcHost = (void *)from,
		.WidthInBytes = size, .Height = 1, .Depth = 1,
	}, stream, async);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *c, CUstream stream, bool async)
{
	return copy(copy_in_3d(&(CUDA_MEMCPY3D){}, c), stream, async);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t size)
{
	return copy_1d(UNIFIED, dst, UNIFIED, src, size, NULL, false);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
	return copy_1d(UNIFIED, dst, UNIFIED, src, size, stream, true);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t size)
{
	return copy_1d(DEVICE, dst, HOST, (uintptr_t)src, size, NULL, false);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dst, const void *src, size_t size, CUstream stream)
{
	return copy_1d(DEVICE, dst, HOST, (uintptr_t)src, size, stream, true);
}

CUresult cuMemcpyDtoH_v2(void *dst, CUdeviceptr src, size_t size)
{
	return copy_1d(HOST, (uintptr_t)dst, DEVICE, src, size, NULL, false);
}

CUresult cuMemcpyDtoHAsync_v2(void *dst, CUdeviceptr src, size_t size, CUstream stream)
{
	return copy_1d(HOST, (uintptr_t)dst, DEVICE, src, size, stream, true);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr dst, CUdeviceptr src, size_t size)
{
	return copy_1d(DEVICE, dst, DEVICE, src, size, NULL, false);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
	return copy_1d(DEVICE, dst, DEVICE, src, size, stream, true);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *params)
{
	return copy_2d(params, NULL, false);
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *params)
{
	return copy_2d(params, NULL, false);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *params, CUstream stream)
{
	return copy_2d(params, stream, true);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *params)
{
	return copy(params, NULL, false);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *params, CUstream stream)
{
	return copy(params, stream, true);
}

CUresult cuMemcpyAtoA_v2(CUarray dst, size_t to, CUarray src, size_t from, size_t size)
{
	return copy(ROW_COPY(ARRAY(dst, to), ARRAY(src, from), size), NULL, false);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr dst, CUarray src, size_t from, size_t size)
{
	return copy(ROW_COPY(DEVICE(dst), ARRAY(src, from), size), NULL, false);
}

CUresult cuMemcpyDtoA_v2(CUarray dst, size_t to, CUdeviceptr src, size_t size)
{
	return copy(ROW_COPY(ARRAY(dst, to), DEVICE(src), size), NULL, false);
}

CUresult cuMemcpyAtoH_v2(void *dst, CUarray src, size_t from, size_t size)
{
	return copy(ROW_COPY(HOST(dst), ARRAY(src, from), size), NULL, false);
}

CUresult cuMemcpyAtoHAsync_v2(void *dst, CUarray src, size_t from, size_t size, CUstream stream)
{
	return copy(ROW_COPY(HOST(dst), ARRAY(src, from), size), stream, true);
}

CUresult cuMemcpyHtoA_v2(CUarray dst, size_t to, const void *src, size_t size)
{
	return copy(ROW_COPY(ARRAY(dst, to), HOST(src), size), NULL, false);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray dst, size_t to, const void *src, size_t size, CUstream stream)
{
	return copy(ROW_COPY(ARRAY(dst, to), HOST(src), size), stream, true);
}

/* Only a synchronous fill of host memory waits. */
static CUresult fill(CUDA_MEMSET_NODE_PARAMS params, CUstream stream, bool async)
{
	struct operation *op;
	locked_result ret = lock_stream(&stream) ?: prepare_fill(&params, &op) ?:
			    check_allocated(stream, op);

	if (ret)
		return ret;
	if (async || (on_device(op->held[0]) && !is_synchronous(op->held[0])) ||
	    capture_forbid(stream))
		return stream_submit(stream, op);
	return queue_run(stream, op);
}

#define FILL(...) ((CUDA_MEMSET_NODE_PARAMS){ __VA_ARGS__ })

#define DEFINE_MEMSETS(bits, type) \
CUresult cuMemsetD##bits##_v2(CUdeviceptr dst, type value, size_t count) \
{ \
	return fill(FILL(dst, 0, value, sizeof(value), count, 1), NULL, false); \
} \
CUresult cuMemsetD##bits##Async(CUdeviceptr dst, type value, size_t count, CUstream stream) \
{ \
	return fill(FILL(dst, 0, value, sizeof(value), count, 1), stream, true); \
} \
CUresult cuMemsetD2D##bits##_v2(CUdeviceptr dst, size_t pitch, type value, size_t width, \
				size_t height) \
{ \
	return fill(FILL(dst, pitch, value, sizeof(value), width, height), NULL, false); \
} \
CUresult cuMemsetD2D##bits##Async(CUdeviceptr dst, size_t pitch, type value, size_t width, \
				  size_t height, CUstream stream) \
{ \
	return fill(FILL(dst, pitch, value, sizeof(value), width, height), stream, true); \
}

DEFINE_MEMSETS(8, unsigned char)
DEFINE_MEMSETS(16, unsigned short)
DEFINE_MEMSETS(32, unsigned int)

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_ctx, CUdeviceptr from, CUcontext from_ctx,
		      size_t size)
{
	return copy_1d(DEVICE, to, DEVICE, from, size, NULL, false);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_ctx, CUdeviceptr from, CUcontext from_ctx,
			   size_t size, CUstream stream)
{
	return copy_1d(DEVICE, to, DEVICE, from, size, stream, true);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *params)
{
	return copy((const CUDA_MEMCPY3D *)params, NULL, false);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *params, CUstream stream)
{
	return copy((const CUDA_MEMCPY3D *)params, stream, true);
}
