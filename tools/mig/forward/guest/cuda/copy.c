// SPDX-License-Identifier: MIT
/* Every form of copy and fill, reduced to one of each. */
#include <stdlib.h>
#include <string.h>

#include "bounce.h"
#include "callback.h"
#include "copy.h"
#include "crossing.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/progress.h"
#include "forward/wire/payload.h"
#include "hooks.h"
#include "memory.h"
#include "mover.h"
#include "staging.h"
#include "stream.h"

struct copy {
	struct proto_copy wire;
	CUmemorytype dst_type;
	CUmemorytype src_type;
	enum memory_place dst;
	enum memory_place src;
	/* The current device, for all but another slice's device memory. */
	int dst_device, src_device;
};

/* Even work of no size needs a stream, and the special ones need a context. */
static CUresult do_nothing(CUstream stream)
{
	return id_of(stream) > id_of(CU_STREAM_PER_THREAD) || current_context ?
	       CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* The driver's blocking copies are in the legacy stream. */
static enum proto_order blocking(void)
{
	return default_stream || current_green ? PROTO_FINISHED : PROTO_BLOCKING;
}

/* Joins layers and rows that have no gap between them on either side. */
static void flatten(struct proto_copy *wire)
{
	struct proto_extent *extent = &wire->extent;

	if (wire->dst.rows == extent->height && wire->src.rows == extent->height) {
		extent->height *= extent->depth;
		extent->depth = 1;
	}
	if (extent->depth == 1 && wire->dst.pitch == extent->width &&
	    wire->src.pitch == extent->width) {
		extent->width *= extent->height;
		extent->height = 1;
	}
}

static CUresult locate_end(struct proto_place *place, uint64_t span, CUmemorytype type,
			   enum memory_place *where, int *device)
{
	struct memory memory = { IN_PAGEABLE };

	*where = IN_DEVICE;
	if (type == CU_MEMORYTYPE_ARRAY)
		return CUDA_SUCCESS;
	if (several_slices)
		memory = memory_look_up(place->address);
	*device = memory.place == IN_DEVICE ? memory.device : current_device;
	guard_device(*device);
	return memory_locate(place, span, type, where);
}

static bool leaves_slice(const struct copy *copy)
{
	return copy->dst_device != current_device || copy->src_device != current_device;
}

static CUresult locate(struct copy *copy)
{
	struct proto_copy *wire = &copy->wire;
	uint64_t dst_span, src_span;

	if (!place_span(&wire->dst, &wire->extent, &dst_span) ||
	    !place_span(&wire->src, &wire->extent, &src_span))
		return CUDA_ERROR_INVALID_VALUE;
	return locate_end(&wire->dst, dst_span, copy->dst_type, &copy->dst, &copy->dst_device) ?:
	       locate_end(&wire->src, src_span, copy->src_type, &copy->src, &copy->src_device);
}

static void back_to_pointer(struct proto_place *place)
{
	if (place->space == PROTO_WINDOW)
		place->address += (uintptr_t)channel.window;
}

/* The guest's bytes travel in the command or in its reply. */
static CUresult copy_inline(struct proto_copy wire, CUstream stream, enum proto_order order)
{
	bool upload = wire.src.space == PROTO_INLINE;
	struct proto_place *own = upload ? &wire.src : &wire.dst;
	void *bytes = (void *)own->address;
	struct request request = {
		CALL(copy, stream, order, &wire, bytes, upload ? wire.extent.width : 0),
		.wait = order != PROTO_QUEUED,
		.drains = order != PROTO_QUEUED,
		.want_data = !upload,
	};
	CUresult ret;

	own->address = 0;
	ret = request_run(&request);
	if (!ret && !upload)
		memcpy(bytes, request.data, wire.extent.width);
	free(request.data);
	return ret;
}

/* One end is guest memory that the worker cannot see. */
static CUresult copy_unseen(const struct proto_copy *wire, CUstream stream, bool async, bool pinned)
{
	bool one_row = wire->extent.height == 1 && wire->extent.depth == 1;
	bool upload = wire->src.space == PROTO_INLINE;
	CUresult ret = async && pinned ? mover_queue(wire, stream) : CUDA_ERROR_NOT_SUPPORTED;

	if (ret != CUDA_ERROR_NOT_SUPPORTED)
		return ret;
	/* CUDA reads pageable memory at once. Otherwise only earlier host work could write it. */
	if (one_row && upload && wire->extent.width <= PROTO_MAX_INLINE_COPY &&
	    (!pending_host_work || (async && !pinned)))
		return copy_inline(*wire, stream, async ? PROTO_QUEUED : blocking());
	if (one_row && !upload && wire->extent.width <= PROTO_SLOT_DATA)
		return copy_inline(*wire, stream, async ? PROTO_FINISHED : blocking());
	return copy_staged(wire, stream);
}

static CUresult send_copy(struct copy *copy, CUstream stream, bool async)
{
	/* A copy within the device's memory is synchronous only if that memory asks for it. */
	bool must_finish = !async && (memory_is_synchronous(copy->wire.dst.address) ||
				      memory_is_synchronous(copy->wire.src.address));
	bool wait = must_finish || (!async && (copy->dst != IN_DEVICE || copy->src != IN_DEVICE));
	enum proto_order order = must_finish ? PROTO_FINISHED : wait ? blocking() : PROTO_QUEUED;
	bool on_device = copy->dst == IN_DEVICE || copy->src == IN_DEVICE;
	struct proto_copy *wire = &copy->wire;
	CUresult ret;

	if (async && on_device && (copy->dst == IN_SLAB || copy->src == IN_SLAB))
		progress_note_copy(stream_id(stream),
				   wire->extent.width * wire->extent.height * wire->extent.depth);
	if (on_device && wire->dst.space != PROTO_INLINE && wire->src.space != PROTO_INLINE)
		return request_run(&(struct request){
			CALL(copy, stream, order, wire),
			.wait = wait, .drains = wait,
		});
	back_to_pointer(&wire->dst);
	back_to_pointer(&wire->src);
	if (stream_is_capturing(stream))
		return bounce_capture(wire, stream);
	if (on_device)
		return copy_unseen(wire, stream, async,
				   copy->dst != IN_PAGEABLE && copy->src != IN_PAGEABLE) ?:
		       must_finish ? FORWARD(cuStreamSynchronize, stream) : CUDA_SUCCESS;

	/* Between host memories, even the Async calls are synchronous. */
	ret = FORWARD(cuStreamSynchronize, stream);
	if (!ret)
		copy_in_guest(wire);
	return ret;
}

/*
 * The worker would sleep until the stream's earlier work is done, and be slow to wake. So that
 * work is first waited for here, unless nothing has been sent since the last such copy.
 */
static CUresult send_when_idle(struct copy *copy, CUstream stream, bool async)
{
	static __thread uint32_t head_after_last;
	CUresult ret;

	if (channel.window->head.value != head_after_last)
		request_watch(&(struct request){ CALL(cuStreamSynchronize, stream) });
	ret = send_copy(copy, stream, async);
	head_after_last = channel.window->head.value;
	return ret;
}

static CUresult send_across(struct copy *copy, CUstream stream, bool async)
{
	back_to_pointer(&copy->wire.dst);
	back_to_pointer(&copy->wire.src);
	return crossing_copy(&copy->wire, copy->dst_device, copy->src_device, stream, async,
			     async && copy->dst != IN_PAGEABLE && copy->src != IN_PAGEABLE);
}

static CUresult run(struct copy *copy, CUstream stream, bool async)
{
	struct proto_copy *wire = &copy->wire;
	CUresult ret;
	bool crosses;

	if (!wire->extent.width || !wire->extent.height || !wire->extent.depth)
		return do_nothing(stream);
	ret = channel.in_use ? locate(copy) : CUDA_ERROR_INVALID_CONTEXT;
	if (ret)
		return ret;
	if (wire->dst.space != PROTO_ARRAY && wire->src.space != PROTO_ARRAY)
		flatten(wire);
	if (leaves_slice(copy))
		return send_across(copy, stream, async);
	crosses = copy->dst == IN_DEVICE ? copy->src != IN_DEVICE : copy->src == IN_DEVICE;
	if (crosses && (!async || copy->dst == IN_PAGEABLE))
		return send_when_idle(copy, stream, async);
	return send_copy(copy, stream, async);
}

CUresult copy_1d(uint64_t dst, CUmemorytype dst_type, uint64_t src, CUmemorytype src_type,
		 size_t size, CUstream stream, bool async)
{
	struct copy copy = {
		{ { .address = dst }, { .address = src }, { size, 1, 1 } }, dst_type, src_type,
	};

	return run(&copy, stream, async);
}

/* Moves @place from the start of its rows to the start of the copy. */
static bool enter_rows(struct proto_place *place, const struct proto_extent *extent, size_t x,
		       size_t y, size_t z)
{
	bool has_rows = extent->height > 1 || extent->depth > 1 || y || z;
	uint64_t offset;

	if ((has_rows || place->pitch) && (x > place->pitch || extent->width > place->pitch - x))
		return false;
	if ((extent->depth > 1 || z || place->rows) &&
	    (y > place->rows || extent->height > place->rows - y))
		return false;
	return !__builtin_mul_overflow(z, place->rows, &offset) &&
	       !__builtin_add_overflow(offset, y, &offset) &&
	       !__builtin_mul_overflow(offset, place->pitch, &offset) &&
	       !__builtin_add_overflow(offset, x, &offset) &&
	       !__builtin_add_overflow(offset, place->address, &place->address);
}

/* Makes @place the start of @array, if the copy's layers from @z on are in it. */
static CUresult find_array(struct proto_place *place, CUarray array, size_t z, size_t depth,
			   int *device)
{
	guard_device(current_device);
	uint64_t layers = 0;
	CUresult ret;

	if (several_slices)
		device_follow(id_of(array));
	*device = current_device;
	ret = !array ? CUDA_ERROR_INVALID_VALUE :
	      REMEMBERED(array_layout, &place->address, &place->pitch, &place->rows, &layers,
			 array);
	place->space = PROTO_ARRAY;
	return ret ?: z <= layers && depth <= layers - z ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult from_3d(struct copy *copy, const CUDA_MEMCPY3D *p)
{
	struct proto_copy *wire = &copy->wire;
	CUresult ret = CUDA_SUCCESS;

	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	*copy = (struct copy){
		{
			{ 0, p->dstMemoryType == CU_MEMORYTYPE_HOST ? id_of(p->dstHost) :
			  p->dstDevice, p->dstPitch, p->dstHeight },
			{ 0, p->srcMemoryType == CU_MEMORYTYPE_HOST ? id_of(p->srcHost) :
			  p->srcDevice, p->srcPitch, p->srcHeight },
			{ p->WidthInBytes, p->Height, p->Depth },
		},
		p->dstMemoryType, p->srcMemoryType,
	};
	if (p->dstMemoryType == CU_MEMORYTYPE_ARRAY)
		ret = find_array(&wire->dst, p->dstArray, p->dstZ, p->Depth, &copy->dst_device);
	if (!ret && p->srcMemoryType == CU_MEMORYTYPE_ARRAY)
		ret = find_array(&wire->src, p->srcArray, p->srcZ, p->Depth, &copy->src_device);
	if (ret)
		return ret;
	if (!enter_rows(&wire->dst, &wire->extent, p->dstXInBytes, p->dstY, p->dstZ) ||
	    !enter_rows(&wire->src, &wire->extent, p->srcXInBytes, p->srcY, p->srcZ))
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

CUresult copy_3d(const CUDA_MEMCPY3D *params, CUstream stream, bool async)
{
	struct copy copy;

	return from_3d(&copy, params) ?: run(&copy, stream, async);
}

static bool suits_a_node(const struct copy *copy)
{
	return copy->wire.dst.space != PROTO_INLINE && copy->wire.src.space != PROTO_INLINE &&
	       (copy->dst == IN_DEVICE || copy->src == IN_DEVICE);
}

bool copy_needs_guest(const CUDA_MEMCPY3D *params)
{
	struct copy copy;

	return !from_3d(&copy, params) && !locate(&copy) && !leaves_slice(&copy) &&
	       !suits_a_node(&copy);
}

CUresult copy_encode_for_guest(const CUDA_MEMCPY3D *params, struct proto_copy *wire)
{
	struct copy copy;
	CUresult ret = from_3d(&copy, params) ?: locate(&copy);

	if (ret)
		return ret;
	*wire = copy.wire;
	back_to_pointer(&wire->dst);
	back_to_pointer(&wire->src);
	return CUDA_SUCCESS;
}

CUresult copy_encode(const CUDA_MEMCPY3D *params, struct proto_copy *wire)
{
	struct copy copy;
	CUresult ret = from_3d(&copy, params) ?: locate(&copy);

	if (ret)
		return ret;
	if (leaves_slice(&copy))
		return unsupported("a node cannot copy to or from another slice than its graph's");
	*wire = copy.wire;
	if (!suits_a_node(&copy))
		return unsupported("this node can copy only between the device and pinned memory "
				   "that kernels can use: add a new node for other memory, or use "
				   "cuMemHostAlloc on a slice with enough --pinned-memory");
	return CUDA_SUCCESS;
}

CUresult fill_encode(struct proto_fill *wire)
{
	enum memory_place where;
	uint64_t span;
	CUresult ret;

	if (!fill_span(wire, &span))
		return CUDA_ERROR_INVALID_VALUE;
	ret = memory_locate(&wire->dst, span, CU_MEMORYTYPE_DEVICE, &where);
	return !ret && wire->dst.space == PROTO_INLINE ? CUDA_ERROR_NOT_SUPPORTED : ret;
}

CUresult fill_rows(CUdeviceptr dst, size_t pitch, uint32_t value, uint32_t element_size,
		   size_t width, size_t height, CUstream stream, bool async)
{
	struct proto_fill wire = { { 0, dst, pitch }, width, height, element_size, value };
	CUresult ret;
	bool wait;

	if (!width || !height)
		return do_nothing(stream);
	ret = fill_encode(&wire);
	/* A fill of device memory is synchronous only if that memory asks for it. */
	wait = !async && (wire.dst.space != PROTO_DEVICE || memory_is_synchronous(dst));
	return ret ?: request_run(&(struct request){
		CALL(fill, stream, wait ? PROTO_FINISHED : PROTO_QUEUED, &wire),
		.wait = wait, .drains = wait,
	});
}
