// SPDX-License-Identifier: MIT
/*
 * Copies between the device and guest memory that the worker cannot see, piece by piece through
 * two staging buffers. The guest works on one while the worker works on the other. The caller has
 * the stream to itself behind a fence, so the buffers never wait for anyone's kernel.
 */
#include <string.h>
#include <sys/param.h>

#include "forward/guest/channel/mirror.h"
#include "forward/guest/channel/request.h"
#include "forward/guest/channel/ring.h"
#include "forward/guest/channel/window.h"
#include "staging.h"

/* A part of a copy that fits in a staging buffer, as the guest's and the worker's halves. */
struct piece {
	struct proto_copy guest;
	struct proto_copy worker;
};

/* The worker's half of a piece while it is under way. */
struct transfer {
	struct request request;
	struct copy_args in_stream;
	struct fence_copy_args fenced;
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

static CUresult start(struct transfer *transfer, const struct piece *piece,
		      const struct route *route)
{
	transfer->fenced = (struct fence_copy_args){ route->fence, &piece->worker };
	transfer->in_stream = (struct copy_args){ route->stream, PROTO_FINISHED, &piece->worker };
	if (route->fence)
		transfer->request = (struct request){ &fence_copy_call, &transfer->fenced };
	else
		transfer->request = (struct request){
			&copy_call, &transfer->in_stream, true, true,
		};
	return request_start(&transfer->request);
}

/* With one buffer, given twice, the two ends alternate. */
static CUresult upload(struct cursor *at, char **buffers, const struct route *route)
{
	CUresult ret = CUDA_SUCCESS;
	bool running = false;
	struct piece piece;
	struct transfer transfer;

	for (int i = 0; !ret && next_piece(at, buffers[i], &piece); i ^= 1) {
		copy_in_guest(&piece.guest);
		ret = running ? request_finish(&transfer.request) : ret;
		ret = ret ?: start(&transfer, &piece, route);
		running = !ret && buffers[0] != buffers[1];
		if (!ret && !running)
			ret = request_finish(&transfer.request);
	}
	return running ? request_finish(&transfer.request) : ret;
}

static CUresult download(struct cursor *at, char **buffers, const struct route *route)
{
	struct piece piece, arrived = {};
	CUresult ret = CUDA_SUCCESS;
	struct transfer transfer;

	for (int i = 0; !ret && next_piece(at, buffers[i], &piece); i ^= 1) {
		if (buffers[0] == buffers[1]) {
			copy_in_guest(&arrived.guest);
			arrived = (struct piece){};
		}
		ret = start(&transfer, &piece, route);
		copy_in_guest(&arrived.guest);
		ret = ret ?: request_finish(&transfer.request);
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

CUresult copy_staged(const struct proto_copy *copy, CUstream stream)
{
	uint64_t fence = fence_cookie();
	CUresult ret = FORWARD(fence_enter, stream, fence);

	if (ret != CUDA_ERROR_NOT_SUPPORTED)
		return ret ?: copy_fenced(copy, fence);
	/* A worker of the first release. */
	return FORWARD(cuStreamSynchronize, stream) ?:
	       copy_pieces(copy, &(struct route){ .stream = stream });
}
