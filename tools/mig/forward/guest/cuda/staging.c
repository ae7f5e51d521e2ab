// SPDX-License-Identifier: MIT
/*
 * Copies between the device and guest memory that the worker cannot see. There are three ways:
 *
 * - A small one travels in its command or reply.
 * - A larger one goes piece by piece through two staging buffers, the guest working on one
 *   while the worker works on the other. The caller waits. It has the stream to itself behind a
 *   fence, so the buffers never wait for anyone's kernel or host function.
 * - An asynchronous copy of pinned memory goes the same way, but later: see mover.c.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/guest/guest.h"

/* A part of a copy that fits in a staging buffer, as the guest's and the worker's halves. */
struct piece {
	struct proto_copy guest;
	struct proto_copy worker;
};

struct cursor {
	const struct proto_copy *copy;
	uint64_t x, y, z;
};

/* What pieces are copied behind: a fence, or without one the order of a stream. */
struct route {
	uint64_t fence;
	CUstream stream;
};

static bool is_upload(const struct proto_copy *copy)
{
	return copy->dst.space == PROTO_DEVICE;
}

static uint64_t address_at(const struct proto_place *place, uint64_t x, uint64_t y, uint64_t z)
{
	return place->address + (z * place->rows + y) * place->pitch + x;
}

void copy_in_guest(const struct proto_copy *copy)
{
	for (uint64_t z = 0; z < copy->extent.depth; z++) {
		for (uint64_t y = 0; y < copy->extent.height; y++)
			memmove((void *)address_at(&copy->dst, 0, y, z),
				(void *)address_at(&copy->src, 0, y, z), copy->extent.width);
	}
}

/* A piece is part of a row, or whole rows of one layer. */
static bool next_piece(struct cursor *at, const char *buffer, struct piece *piece)
{
	const struct proto_extent *all = &at->copy->extent;
	struct proto_place local = { .address = id_of(buffer) }, remote = { .space = PROTO_WINDOW };
	struct proto_copy part = *at->copy;

	if (at->z == all->depth)
		return false;
	part.dst.address = address_at(&part.dst, at->x, at->y, at->z);
	part.src.address = address_at(&part.src, at->x, at->y, at->z);
	part.extent.width = MIN(all->width - at->x, staging_size());
	part.extent.height = MIN(all->height - at->y, staging_size() / all->width ?: 1);
	part.extent.depth = 1;

	at->x += part.extent.width;
	if (at->x == all->width) {
		at->x = 0;
		at->y += part.extent.height;
	}
	if (at->y == all->height) {
		at->y = 0;
		at->z++;
	}

	local.pitch = part.extent.width;
	remote.pitch = part.extent.width;
	remote.address = window_offset(buffer);
	*piece = (struct piece){ part, part };
	*(is_upload(&part) ? &piece->guest.dst : &piece->guest.src) = local;
	*(is_upload(&part) ? &piece->worker.src : &piece->worker.dst) = remote;
	return true;
}

static struct call copy_call(const struct proto_copy *wire, CUstream stream, enum proto_order order)
{
	return (struct call){
		CALL_copy, { id_of(stream), order }, { { (void *)wire, sizeof(*wire) } },
		.wait = order != PROTO_QUEUED,
	};
}

static struct call piece_call(const struct piece *piece, const struct route *route)
{
	if (!route->fence)
		return copy_call(&piece->worker, route->stream, PROTO_FINISHED);
	return (struct call){
		CALL_fence_copy, { route->fence },
		{ { (void *)&piece->worker, sizeof(piece->worker) } },
	};
}

static CUresult upload_inline(const struct proto_copy *copy, CUstream stream, bool async)
{
	struct proto_copy wire = *copy;
	struct call call = copy_call(&wire, stream, async ? PROTO_QUEUED : PROTO_BLOCKING);

	wire.src.address = 0;
	call.payload[1] = (struct iovec){ (void *)copy->src.address, copy->extent.width };
	return call_run(&call);
}

static CUresult download_inline(const struct proto_copy *copy, CUstream stream, bool async)
{
	struct proto_copy wire = *copy;
	struct call call = copy_call(&wire, stream, async ? PROTO_FINISHED : PROTO_BLOCKING);
	CUresult ret;

	wire.dst.address = 0;
	call.want_data = true;
	ret = call_run(&call);
	if (!ret)
		memcpy((void *)copy->dst.address, call.data, copy->extent.width);
	free(call.data);
	return ret;
}

/* With one buffer, given twice, the two ends take turns. */
static CUresult upload(struct cursor *at, char **buffers, const struct route *route)
{
	CUresult ret = CUDA_SUCCESS;
	bool running = false;
	struct piece piece;
	struct call call;

	for (int i = 0; !ret && next_piece(at, buffers[i], &piece); i ^= 1) {
		copy_in_guest(&piece.guest);
		ret = running ? call_finish(&call) : ret;
		call = piece_call(&piece, route);
		ret = ret ?: call_start(&call);
		running = !ret && buffers[0] != buffers[1];
		if (!ret && !running)
			ret = call_finish(&call);
	}
	return running ? call_finish(&call) : ret;
}

static CUresult download(struct cursor *at, char **buffers, const struct route *route)
{
	struct piece piece, arrived = {};
	CUresult ret = CUDA_SUCCESS;
	struct call call;

	for (int i = 0; !ret && next_piece(at, buffers[i], &piece); i ^= 1) {
		if (buffers[0] == buffers[1]) {
			copy_in_guest(&arrived.guest);
			arrived = (struct piece){};
		}
		call = piece_call(&piece, route);
		ret = call_start(&call);
		copy_in_guest(&arrived.guest);
		ret = ret ?: call_finish(&call);
		arrived = piece;
	}
	if (!ret)
		copy_in_guest(&arrived.guest);
	return ret ?: ring_check();
}

static CUresult copy_pieces(const struct proto_copy *copy, const struct route *route)
{
	struct cursor at = { copy };
	char *buffers[2], *second;
	CUresult ret;

	buffers[0] = staging_get(true);
	second = staging_get(false);
	buffers[1] = second ?: buffers[0];
	ret = (is_upload(copy) ? upload : download)(&at, buffers, route);
	staging_put(second);
	staging_put(buffers[0]);
	return ret;
}

uint64_t fence_cookie(void)
{
	static _Atomic uint64_t last;

	return ++last;
}

CUresult copy_fenced(const struct proto_copy *copy, uint64_t fence)
{
	CUresult ret = copy_pieces(copy, &(struct route){ fence });

	return FORWARD(fence_lift, fence) ?: ret;
}

static CUresult copy_now(const struct proto_copy *copy, CUstream stream)
{
	uint64_t fence = fence_cookie();
	CUresult ret = FORWARD(fence_enter, id_of(stream), fence);

	if (ret != CUDA_ERROR_NOT_SUPPORTED)
		return ret ?: copy_fenced(copy, fence);
	/* A worker of the first release. */
	return FORWARD(cuStreamSynchronize, id_of(stream)) ?:
	       copy_pieces(copy, &(struct route){ .stream = stream });
}

CUresult copy_staged(const struct proto_copy *copy, CUstream stream, bool async, bool pinned)
{
	bool one_row = copy->extent.height == 1 && copy->extent.depth == 1;
	CUresult ret;

	/* Only a callback could still write the source, and pageable memory is read at once. */
	if (one_row && is_upload(copy) && copy->extent.width <= PROTO_MAX_INLINE_COPY &&
	    (!nr_callbacks || (async && !pinned)))
		return upload_inline(copy, stream, async);

	if (async && pinned) {
		ret = mover_queue(copy, stream);
		if (ret != CUDA_ERROR_NOT_SUPPORTED)
			return ret;
	}
	if (one_row && !is_upload(copy) && copy->extent.width <= PROTO_SLOT_DATA)
		return download_inline(copy, stream, async);
	return copy_now(copy, stream);
}
