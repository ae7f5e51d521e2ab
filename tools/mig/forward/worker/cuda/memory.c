// SPDX-License-Identifier: MIT
/*
 * Allocations, copies and fills. The driver takes an address that it does not know for one
 * in the worker's memory, so it is given only those that it has handed out itself.
 */
#include "forward/worker/worker.h"

static CUresult add_allocation(struct call *call, uint64_t size)
{
	struct handle *memory = handle_add_range(call->reply.out[0], size, call->context, NULL);

	if (!memory) {
		driver.cuMemFree_v2(call->reply.out[0]);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	memory->allocated = true;
	activity_add_memory((int64_t)size);
	return CUDA_SUCCESS;
}

CUresult serve_allocate(struct call *call)
{
	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	return BLOCKING(driver.cuMemAlloc_v2((CUdeviceptr *)call->arg[0], call->arg[1])) ?:
	       add_allocation(call, call->arg[1]);
}

CUresult serve_allocate_pitched(struct call *call)
{
	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	return BLOCKING(driver.cuMemAllocPitch_v2((CUdeviceptr *)call->arg[0],
						  (size_t *)call->arg[1], call->arg[2],
						  call->arg[3], call->arg[4])) ?:
	       add_allocation(call, call->reply.out[1] * call->arg[3]);
}

static struct handle *allocation_at(uint64_t address)
{
	struct handle *memory = to_handle(object_find_range(address, 1));

	return memory && memory->allocated && memory->object.address == address ? memory : NULL;
}

CUresult serve_deallocate(struct call *call)
{
	struct handle *memory;

	/* Any parked launch may have the address among its parameters. */
	if (allocation_at(call->arg[0]))
		backlog_wait(call, any_job);
	memory = allocation_at(call->arg[0]);
	if (!memory)
		return CUDA_ERROR_INVALID_VALUE;
	call->reports = true;
	handle_hold(call, memory);
	handle_retire(call, memory);
	context_switch(context_of(memory));
	return BLOCKING(driver.cuMemFree_v2(memory->object.address));
}

static void *window_range(uint64_t offset, uint64_t size)
{
	if (offset < PROTO_DATA_OFFSET || offset > channel.size || size > channel.size - offset)
		return NULL;
	return (char *)channel.window + offset;
}

CUresult serve_window_address(struct call *call)
{
	void *host = window_range(call->arg[1], 1);

	if (!host)
		return CUDA_ERROR_INVALID_VALUE;
	return driver.cuMemHostGetDevicePointer_v2((CUdeviceptr *)call->arg[0], host, 0);
}

/* Returns the address in the worker, or 0. */
static uintptr_t locate(struct call *call, const struct proto_place *place, uint64_t span)
{
	struct handle *memory;

	if (place->space == PROTO_WINDOW)
		return (uintptr_t)window_range(place->address, span);
	if (place->space != PROTO_DEVICE)
		return 0;
	memory = to_handle(object_find_range(place->address, span));
	handle_hold(call, memory);
	return memory ? place->address : 0;
}

/* Inline bytes last only as long as the call, so @order must be known for them. */
static CUresult describe(struct call *call, CUDA_MEMCPY3D *copy, const enum proto_order *order)
{
	const struct proto_copy *wire = call_take(call, sizeof(*wire));
	uint64_t dst_span, src_span;
	uintptr_t dst, src;

	if (!wire || !place_span(&wire->dst, &wire->extent, &dst_span) ||
	    !place_span(&wire->src, &wire->extent, &src_span) ||
	    (wire->dst.space != PROTO_DEVICE && wire->src.space != PROTO_DEVICE))
		return CUDA_ERROR_INVALID_VALUE;

	if (wire->src.space == PROTO_INLINE && order)
		src = (uintptr_t)call_take(call, src_span);
	else
		src = locate(call, &wire->src, src_span);
	if (wire->dst.space == PROTO_INLINE && order && *order != PROTO_QUEUED &&
	    dst_span <= PROTO_SLOT_DATA)
		dst = (uintptr_t)call_give(call, dst_span);
	else
		dst = locate(call, &wire->dst, dst_span);
	if (!dst || !src)
		return CUDA_ERROR_INVALID_VALUE;

	*copy = (CUDA_MEMCPY3D){
		.srcMemoryType = wire->src.space ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
		.srcHost = wire->src.space ? (void *)src : NULL,
		.srcDevice = wire->src.space ? 0 : src,
		.srcPitch = wire->src.pitch,
		.srcHeight = wire->src.rows,
		.dstMemoryType = wire->dst.space ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
		.dstHost = wire->dst.space ? (void *)dst : NULL,
		.dstDevice = wire->dst.space ? 0 : dst,
		.dstPitch = wire->dst.pitch,
		.dstHeight = wire->dst.rows,
		.WidthInBytes = wire->extent.width,
		.Height = wire->extent.height,
		.Depth = wire->extent.depth,
	};
	/* A graph would keep the pointer to inline bytes. */
	if (order && (wire->src.space == PROTO_INLINE || wire->dst.space == PROTO_INLINE) &&
	    stream_is_capturing(call->handle[0]))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	return CUDA_SUCCESS;
}

CUresult copy_describe(struct call *call, CUDA_MEMCPY3D *copy)
{
	return describe(call, copy, NULL);
}

static CUresult copy_row(const CUDA_MEMCPY3D *copy, CUstream stream, bool async)
{
	size_t size = copy->WidthInBytes;

	if (copy->srcHost && async)
		return driver.cuMemcpyHtoDAsync_v2(copy->dstDevice, copy->srcHost, size, stream);
	if (copy->srcHost)
		return driver.cuMemcpyHtoD_v2(copy->dstDevice, copy->srcHost, size);
	if (copy->dstHost && async)
		return driver.cuMemcpyDtoHAsync_v2(copy->dstHost, copy->srcDevice, size, stream);
	if (copy->dstHost)
		return driver.cuMemcpyDtoH_v2(copy->dstHost, copy->srcDevice, size);
	if (async)
		return driver.cuMemcpyDtoDAsync_v2(copy->dstDevice, copy->srcDevice, size, stream);
	return driver.cuMemcpyDtoD_v2(copy->dstDevice, copy->srcDevice, size);
}

static CUresult copy_layer(const CUDA_MEMCPY3D *copy, CUstream stream, bool async)
{
	CUDA_MEMCPY2D layer = {
		.srcMemoryType = copy->srcMemoryType,
		.srcHost = copy->srcHost,
		.srcDevice = copy->srcDevice,
		.srcPitch = copy->srcPitch,
		.dstMemoryType = copy->dstMemoryType,
		.dstHost = copy->dstHost,
		.dstDevice = copy->dstDevice,
		.dstPitch = copy->dstPitch,
		.WidthInBytes = copy->WidthInBytes,
		.Height = copy->Height,
	};

	if (async)
		return driver.cuMemcpy2DAsync_v2(&layer, stream);
	return driver.cuMemcpy2DUnaligned_v2(&layer);
}

static CUresult run_copy(const CUDA_MEMCPY3D *copy, CUstream stream, enum proto_order order)
{
	bool async = order != PROTO_BLOCKING;
	CUresult ret;

	if (copy->Depth > 1)
		ret = async ? driver.cuMemcpy3DAsync_v2(copy, stream) : driver.cuMemcpy3D_v2(copy);
	else if (copy->Height > 1)
		ret = copy_layer(copy, stream, async);
	else
		ret = copy_row(copy, stream, async);
	return ret || order != PROTO_FINISHED ? ret : driver.cuStreamSynchronize(stream);
}

static CUresult copy_and_count(const CUDA_MEMCPY3D *copy, struct handle *stream,
			       enum proto_order order)
{
	CUstream real = stream ? stream->real : NULL;
	CUresult ret = order == PROTO_QUEUED ? SELDOM_BLOCKING(run_copy(copy, real, order)) :
					       BLOCKING(run_copy(copy, real, order));

	if (!ret)
		stream_account(stream, NULL, 0, copy->WidthInBytes * copy->Height * copy->Depth);
	return ret;
}

CUresult serve_copy(struct call *call)
{
	enum proto_order order = call->arg[1];
	CUDA_MEMCPY3D copy;

	if (call->arg[1] > PROTO_FINISHED)
		return CUDA_ERROR_INVALID_VALUE;
	return describe(call, &copy, &order) ?: copy_and_count(&copy, call->handle[0], order);
}

CUresult copy_at_once(struct call *call, struct handle *stream)
{
	CUDA_MEMCPY3D copy;

	return copy_describe(call, &copy) ?: copy_and_count(&copy, stream, PROTO_FINISHED);
}

CUresult fill_describe(struct call *call, CUDA_MEMSET_NODE_PARAMS *fill)
{
	const struct proto_fill *wire = call_take(call, sizeof(*wire));
	uint64_t span;
	CUresult ret;

	if (!wire || !fill_span(wire, &span))
		return CUDA_ERROR_INVALID_VALUE;
	*fill = (CUDA_MEMSET_NODE_PARAMS){
		.dst = locate(call, &wire->dst, span),
		.pitch = wire->dst.pitch,
		.value = wire->value,
		.elementSize = wire->element_size,
		.width = wire->width,
		.height = wire->height,
	};
	if (!fill->dst)
		return CUDA_ERROR_INVALID_VALUE;
	if (wire->dst.space != PROTO_WINDOW)
		return CUDA_SUCCESS;
	/* A fill needs no current context if its stream has one, but this question does. */
	context_switch(call->context ?: context_any());
	ret = driver.cuMemHostGetDevicePointer_v2(&fill->dst, (void *)fill->dst, 0);
	context_switch(call->context);
	return ret;
}

/* The calls without Async in their names are these on the default stream. */
static CUresult run_fill(const CUDA_MEMSET_NODE_PARAMS *f, CUstream stream)
{
	if (f->height == 1 && f->elementSize == 1)
		return driver.cuMemsetD8Async(f->dst, f->value, f->width, stream);
	if (f->height == 1 && f->elementSize == 2)
		return driver.cuMemsetD16Async(f->dst, f->value, f->width, stream);
	if (f->height == 1)
		return driver.cuMemsetD32Async(f->dst, f->value, f->width, stream);
	if (f->elementSize == 1)
		return driver.cuMemsetD2D8Async(f->dst, f->pitch, f->value, f->width, f->height,
						stream);
	if (f->elementSize == 2)
		return driver.cuMemsetD2D16Async(f->dst, f->pitch, f->value, f->width, f->height,
						 stream);
	return driver.cuMemsetD2D32Async(f->dst, f->pitch, f->value, f->width, f->height, stream);
}

CUresult serve_fill(struct call *call)
{
	CUstream stream = (CUstream)call->arg[0];
	CUDA_MEMSET_NODE_PARAMS fill;
	CUresult ret;

	ret = fill_describe(call, &fill) ?: SELDOM_BLOCKING(run_fill(&fill, stream));
	if (ret || call->arg[1] == PROTO_QUEUED)
		return ret;
	return BLOCKING(driver.cuStreamSynchronize(stream));
}
