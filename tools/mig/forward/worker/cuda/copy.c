// SPDX-License-Identifier: MIT
/*
 * Copies and fills. The driver takes an address that it does not know for one in the worker's
 * memory, so it is given only those that it has handed out itself.
 */
#include "array.h"
#include "capture.h"
#include "context.h"
#include "copy.h"
#include "forward/wire/payload.h"
#include "forward/worker/core/channel.h"
#include "hooks.h"

/* Up to this size a copy takes a few hundred microseconds at most. */
#define SHORT_COPY (8UL << 20)

/* Where the bytes of a PROTO_INLINE end may be. */
struct inline_room {
	const void *source;
	size_t source_size;
	size_t reply_size;
};

/* Returns the address in the worker, or 0. */
static uintptr_t locate(struct command *command, const struct proto_place *place, uint64_t span)
{
	struct object *range;

	if (place->space == PROTO_WINDOW)
		return (uintptr_t)window_range(place->address, span);
	range = object_find_overlap(place->address, 1);
	if (!range || place->space != (range->kind == KIND_SLAB ? PROTO_SLAB : PROTO_DEVICE))
		return 0;
	return command_hold_span(command, place->address, span) ? place->address : 0;
}

/* One end of a copy, as the driver takes it. */
struct end {
	CUmemorytype type;
	void *host;
	CUdeviceptr device;
	struct array_spot spot;
};

/* @bytes is where a PROTO_INLINE end is, or NULL if it does not fit there. */
static bool find_end(struct command *command, const struct proto_place *place, uint64_t span,
		     const void *bytes, struct end *end)
{
	*end = (struct end){ .type = CU_MEMORYTYPE_HOST };
	if (place->space == PROTO_ARRAY) {
		end->type = CU_MEMORYTYPE_ARRAY;
		return array_locate(command, place->address, &end->spot);
	}
	if (place->space == PROTO_DEVICE) {
		end->type = CU_MEMORYTYPE_DEVICE;
		end->device = locate(command, place, span);
		return end->device;
	}
	end->host = place->space == PROTO_INLINE ? (void *)bytes :
						   (void *)locate(command, place, span);
	return end->host;
}

#define END(end) \
	.end##XInBytes = end.spot.x, .end##Y = end.spot.y, .end##Z = end.spot.z, \
	.end##MemoryType = end.type, .end##Host = end.host, .end##Device = end.device, \
	.end##Array = end.spot.array, .end##Pitch = end.spot.array ? 0 : wire->end.pitch, \
	.end##Height = end.spot.array ? 0 : wire->end.rows

static CUresult describe(struct command *command, const struct proto_copy *wire,
			 CUDA_MEMCPY3D *copy, struct inline_room room)
{
	uint64_t dst_span, src_span;
	struct end dst, src;

	if (!place_span(&wire->dst, &wire->extent, &dst_span) ||
	    !place_span(&wire->src, &wire->extent, &src_span) ||
	    (!place_is_on_device(&wire->dst) && !place_is_on_device(&wire->src)))
		return CUDA_ERROR_INVALID_VALUE;
	if (!find_end(command, &wire->src, src_span,
		      src_span <= room.source_size ? room.source : NULL, &src) ||
	    !find_end(command, &wire->dst, dst_span,
		      wire->dst.space == PROTO_INLINE && dst_span <= room.reply_size ?
		      command_give(command, dst_span) : NULL, &dst))
		return CUDA_ERROR_INVALID_VALUE;

	*copy = (CUDA_MEMCPY3D){
		END(src), END(dst), .WidthInBytes = wire->extent.width,
		.Height = wire->extent.height, .Depth = wire->extent.depth,
	};
	return CUDA_SUCCESS;
}

CUresult copy_describe(struct command *command, const struct proto_copy *wire, CUDA_MEMCPY3D *copy)
{
	return describe(command, wire, copy, (struct inline_room){});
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

	return async ? driver.cuMemcpy2DAsync_v2(&layer, stream) :
		       driver.cuMemcpy2DUnaligned_v2(&layer);
}

static CUresult run_copy(const CUDA_MEMCPY3D *copy, CUstream stream, enum proto_order order)
{
	bool async = order != PROTO_BLOCKING;
	CUresult ret;

	if (copy->Depth > 1 || copy->srcArray || copy->dstArray)
		ret = async ? driver.cuMemcpy3DAsync_v2(copy, stream) : driver.cuMemcpy3D_v2(copy);
	else if (copy->Height > 1)
		ret = copy_layer(copy, stream, async);
	else
		ret = copy_row(copy, stream, async);
	return ret || order != PROTO_FINISHED ? ret : driver.cuStreamSynchronize(stream);
}

static size_t size_of(const CUDA_MEMCPY3D *copy)
{
	return copy->WidthInBytes * copy->Height * copy->Depth;
}

/*
 * Waking from a sleep in the driver takes 40 us, in which a GPU copies 2 MiB. So the driver spins
 * for a short copy that has nothing ahead of it. The role is kept meanwhile, or else another
 * thread's long wait would spin too.
 */
static CUresult copy_and_wait(const CUDA_MEMCPY3D *copy, struct handle *context,
			      struct queue *stream, enum proto_order order)
{
	CUstream real = queue_stream(stream);
	CUresult ret;

	if (size_of(copy) > SHORT_COPY || role_calls_out || object_count(KIND_CAPTURE) || !stream ||
	    queue_context(stream) != context || driver.cuStreamQuery(real) ||
	    !context_hurry(context, true))
		return BLOCKING(run_copy(copy, real, order));
	role_count_as_brisk();
	ret = SELDOM_BLOCKING(run_copy(copy, real, order));
	context_hurry(context, false);
	return ret;
}

/* @context is the current one. */
static CUresult copy_and_count(const CUDA_MEMCPY3D *copy, struct handle *context,
			       struct queue *stream, enum proto_order order)
{
	CUresult ret = order != PROTO_QUEUED ? copy_and_wait(copy, context, stream, order) :
		       SELDOM_BLOCKING(run_copy(copy, queue_stream(stream), order));

	if (!ret)
		stream_account(stream, NULL, 0, size_of(copy));
	return ret;
}

/* A copy or fill that returns only when it is done waits for its stream's jobs, and is not one. */
CUresult await_if_finished(struct command *command, enum proto_order order)
{
	if (order > PROTO_FINISHED)
		return CUDA_ERROR_INVALID_VALUE;
	if (command->slot != PROTO_NO_SLOT && order != PROTO_QUEUED) {
		command->reports = true;
		command->runs_now = true;
		backlog_wait(command, job_in_order);
	}
	return CUDA_SUCCESS;
}

CUresult copy_memory(struct command *command, struct handle *stream, enum proto_order order,
		     const struct proto_copy *wire, const void *bytes, size_t size)
{
	struct inline_room room = { bytes, size, order == PROTO_QUEUED ? 0 : PROTO_SLOT_DATA };
	CUDA_MEMCPY3D copy;
	CUresult ret = describe(command, wire, &copy, room);

	/* Inline bytes last only as long as the command, and a graph would keep their address. */
	if (!ret && (wire->src.space == PROTO_INLINE || wire->dst.space == PROTO_INLINE) &&
	    capture_of(command->queue))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	if (!ret && capture_of(command->queue))
		ret = graph_use_held(capture_of(command->queue), command);
	return ret ?: copy_and_count(&copy, command->context, command->queue, order);
}

CUresult copy_at_once(struct command *command, const struct proto_copy *wire, struct queue *stream)
{
	/* In the default stream one call does both, and the driver wakes no thread of its own. */
	enum proto_order order = queue_is_default(stream) ? PROTO_BLOCKING : PROTO_FINISHED;
	CUDA_MEMCPY3D copy;

	return copy_describe(command, wire, &copy) ?:
	       copy_and_count(&copy, queue_context(stream), stream, order);
}

CUresult fill_describe(struct command *command, const struct proto_fill *wire,
		       CUDA_MEMSET_NODE_PARAMS *fill)
{
	uint64_t span;
	CUresult ret;

	if (!fill_span(wire, &span))
		return CUDA_ERROR_INVALID_VALUE;
	*fill = (CUDA_MEMSET_NODE_PARAMS){
		.dst = locate(command, &wire->dst, span),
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
	context_switch(command->context ?: context_any());
	ret = driver.cuMemHostGetDevicePointer_v2(&fill->dst, (void *)fill->dst, 0);
	context_switch(command->context);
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

CUresult fill_memory(struct command *command, struct handle *stream, enum proto_order order,
		     const struct proto_fill *wire)
{
	CUDA_MEMSET_NODE_PARAMS fill;
	CUresult ret = fill_describe(command, wire, &fill) ?:
		       SELDOM_BLOCKING(run_fill(&fill, real_of(stream)));

	if (ret || order == PROTO_QUEUED)
		return ret;
	return BLOCKING(driver.cuStreamSynchronize(real_of(stream)));
}
