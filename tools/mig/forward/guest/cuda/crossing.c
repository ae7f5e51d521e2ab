// SPDX-License-Identifier: MIT
/*
 * Copies and waits that cross from one slice to another. Workers know nothing of each other, so
 * the guest holds the stream behind a fence, and does the work in streams of its own.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "crossing.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "forward/wire/payload.h"
#include "hooks.h"
#include "memory.h"
#include "mover.h"
#include "staging.h"

/* Several staging buffers' worth, so that the worker and the guest overlap, and in the cache. */
#define PIECE_SIZE (4UL << 20)

/* An end of a copy that is in device memory, and the stream there that the copy uses. */
struct end {
	int device;
	uint64_t context;
	CUstream stream;
};

struct crossing {
	struct move move;
	struct end dst, src;
};

/* A stream's wait for another slice's event: a fence in it, and one behind the event. */
struct rendezvous {
	struct move waiter, signal;
	int device;
	atomic_int missing;
	/* The waiter's fence has been reached. */
	bool holds;
	CUresult failure;
};

static CUresult refuse_capture(void)
{
	unsupported("a graph belongs to one slice: copy to other slices, and wait for their "
		    "events, outside the capture");
	was_explained();
	return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static CUresult enter(const struct end *end)
{
	device_follow(end->context);
	device_enter(end->device);
	return channel.failure ?: context_borrow();
}

static CUresult open_stream(struct end *end)
{
	guard_device(end->device);
	return enter(end) ?: FORWARD(cuStreamCreate, &end->stream, CU_STREAM_NON_BLOCKING);
}

static void close_stream(const struct end *end)
{
	guard_device(end->device);
	if (end->stream != CU_STREAM_LEGACY && !enter(end))
		FORWARD(cuStreamDestroy_v2, end->stream);
}

/* @copy is within one slice, or between it and the guest. */
static CUresult copy_at(const struct end *end, const struct proto_copy *copy)
{
	guard_device(end->device);
	CUresult ret = enter(end);

	if (ret || !place_is_on_device(&copy->dst) || !place_is_on_device(&copy->src))
		return ret ?: copy_staged(copy, end->stream);
	return request_run(&(struct request){
		CALL(copy, end->stream, PROTO_FINISHED, copy), .wait = true, .drains = true,
	});
}

static CUresult relay_piece(const struct crossing *crossing, char *buffer, uint64_t x, uint64_t y,
			    uint64_t z, struct proto_extent extent)
{
	struct proto_place middle = { PROTO_INLINE, id_of(buffer), extent.width, extent.height };
	struct proto_place dst = crossing->move.copy.dst, src = crossing->move.copy.src;

	dst.address += (z * dst.rows + y) * dst.pitch + x;
	src.address += (z * src.rows + y) * src.pitch + x;
	return copy_at(&crossing->src, &(struct proto_copy){ middle, src, extent }) ?:
	       copy_at(&crossing->dst, &(struct proto_copy){ dst, middle, extent });
}

/* A piece is part of a row, or whole rows of one layer. */
static CUresult relay(const struct crossing *crossing)
{
	const struct proto_extent *all = &crossing->move.copy.extent;
	uint64_t width = MIN(all->width, PIECE_SIZE), rows = MIN(all->height, PIECE_SIZE / width);
	char *buffer = malloc(width * rows);
	CUresult ret = buffer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;

	for (uint64_t z = 0; !ret && z < all->depth; z++) {
		for (uint64_t y = 0; !ret && y < all->height; y += rows) {
			for (uint64_t x = 0; !ret && x < all->width; x += width)
				ret = relay_piece(crossing, buffer, x, y, z, (struct proto_extent){
					MIN(all->width - x, width), MIN(all->height - y, rows), 1,
				});
		}
	}
	free(buffer);
	return ret;
}

/* A blocking copy is in each device's default stream. Any other waits for nothing more. */
static CUresult transfer(struct crossing *crossing, bool async)
{
	const struct proto_copy *copy = &crossing->move.copy;
	struct end *dst = &crossing->dst, *src = &crossing->src;
	bool only_dst = !place_is_on_device(&copy->src) || dst->device == src->device;
	struct end *only = !place_is_on_device(&copy->dst) ? src : only_dst ? dst : NULL;
	CUresult ret = CUDA_SUCCESS;

	if (async)
		ret = only ? open_stream(only) : open_stream(dst) ?: open_stream(src);
	ret = ret ?: only ? copy_at(only, copy) : relay(crossing);
	close_stream(dst);
	close_stream(src);
	return ret;
}

static void lift(const struct move *move, CUresult failure)
{
	if (failure)
		channel.deferred = failure;
	FORWARD(fence_lift, id_of(move));
}

static void run_copy(struct move *move, CUresult status)
{
	if (!status)
		lift(move, transfer((struct crossing *)move, true));
	free(move);
}

static struct end end_at(const struct proto_place *place, int device)
{
	bool has_context = place->space == PROTO_DEVICE;

	return (struct end){
		device, has_context ? memory_look_up(place->address).context : 0, CU_STREAM_LEGACY,
	};
}

CUresult crossing_copy(const struct proto_copy *copy, int dst_device, int src_device,
		       CUstream stream, bool async, bool queued)
{
	struct crossing *kept, crossing = {
		{ *copy, run_copy }, end_at(&copy->dst, dst_device), end_at(&copy->src, src_device),
	};
	CUresult ret = channel_of[dst_device].failure ?: channel_of[src_device].failure;

	if (ret || stream_is_capturing(stream))
		return ret ?: refuse_capture();
	if (!queued || settings.sync || !worker_knows(CALL_fence_place))
		return FORWARD(cuStreamSynchronize, stream) ?: transfer(&crossing, async);
	kept = malloc(sizeof(*kept));
	if (!kept)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*kept = crossing;
	kept->move.owners = BIT(dst_device) | BIT(src_device) | mover_owner_of(&copy->dst) |
			    mover_owner_of(&copy->src);
	return mover_place(&kept->move, stream);
}

/* The second of the two to come lets the waiting stream go on. */
static void arrive(struct rendezvous *rendezvous)
{
	guard_device(rendezvous->device);
	if (--rendezvous->missing)
		return;
	if (rendezvous->holds)
		lift(&rendezvous->waiter, rendezvous->failure);
	free(rendezvous);
}

static void run_waiter(struct move *move, CUresult status)
{
	struct rendezvous *rendezvous = (struct rendezvous *)move;

	rendezvous->holds = !status;
	arrive(rendezvous);
}

static void run_signal(struct move *move, CUresult status)
{
	struct rendezvous *rendezvous = (void *)move - offsetof(struct rendezvous, signal);

	if (!status)
		lift(move, CUDA_SUCCESS);
	rendezvous->failure = status;
	arrive(rendezvous);
}

/* The new stream takes the event as it is now, however soon the program records it again. */
static CUresult meet(CUstream waiting, CUevent event)
{
	guard_device(current_device);
	struct rendezvous *rendezvous = NULL;
	CUstream stream = NULL;
	CUresult ret;

	device_follow(id_of(event));
	ret = FORWARD(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING) ?:
	      stream_wait_event(stream, event, 0);
	if (!ret)
		rendezvous = malloc(sizeof(*rendezvous));
	if (rendezvous) {
		*rendezvous = (struct rendezvous){
			{ .run = run_waiter }, { .run = run_signal }, visit.device, 2,
		};
		/* Its failure is the waiting stream's. */
		mover_place(&rendezvous->signal, stream);
	}
	if (stream)
		FORWARD(cuStreamDestroy_v2, stream);
	visit_end(&visit);
	return rendezvous ? mover_place(&rendezvous->waiter, waiting) :
			    ret ?: CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult look_at(CUevent event, bool wait)
{
	guard_device(current_device);
	device_follow(id_of(event));
	if (channel.failure || !current_context)
		return channel.failure ?: CUDA_ERROR_INVALID_HANDLE;
	return wait ? FORWARD(cuEventSynchronize, event) : FORWARD(cuEventQuery, event);
}

CUresult crossing_await_event(CUevent event)
{
	if (device_of_id(id_of(event)) == current_device)
		return CUDA_SUCCESS;
	return ANSWER(api_enter() ?: current_context ? look_at(event, true) :
						       CUDA_ERROR_INVALID_CONTEXT);
}

CUresult crossing_wait_event(CUstream stream, CUevent event, unsigned int flags)
{
	CUresult ret;

	if (device_of_id(id_of(event)) == current_device)
		return CUDA_SUCCESS;
	ret = api_enter() ?: stream_context(stream, &(CUcontext){ NULL }, NULL);
	if (ret || stream_is_capturing(stream))
		return ret ?: refuse_capture();
	if (flags)
		return flags > CU_EVENT_WAIT_EXTERNAL ? CUDA_ERROR_INVALID_VALUE :
							CUDA_ERROR_ILLEGAL_STATE;
	ret = look_at(event, settings.sync || !worker_knows(CALL_fence_place));
	return ANSWER(ret == CUDA_ERROR_NOT_READY ? meet(stream, event) : ret);
}
