// SPDX-License-Identifier: MIT
/*
 * Copies between the device and guest memory that the worker cannot see, piece by piece through
 * two staging buffers. The guest works on one while the worker works on the other. The caller has
 * the stream to itself behind a fence, so the buffers never wait for anyone's kernel.
 */
#include <string.h>
#include <sys/param.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "forward/guest/channel/mirror.h"
#include "forward/guest/channel/request.h"
#include "forward/guest/channel/ring.h"
#include "forward/guest/channel/window.h"
#include "forward/wire/payload.h"
#include "staging.h"

/* From this size on, larger pieces save more waits for the GPU than their first one costs. */
#define LARGE_COPY (8UL << 20)

/* A part of a copy that fits in a staging buffer, as the guest's and the worker's halves. */
struct piece {
	struct proto_copy guest;
	struct proto_copy worker;
};

struct transfer {
	const struct proto_copy *copy;
	/* Where the next piece starts, and how many came before it. */
	uint64_t x, y, z, count;
	/* Two, of this size each. */
	char *buffers;
	size_t size;
	/* The stream whose order the copy keeps, or NULL if it is behind a fence. */
	const CUstream *stream;
	/* The worker's half of the piece that is under way. */
	struct request request;
	struct copy_args in_stream;
	struct fence_copy_args fenced;
};

static bool is_upload(const struct proto_copy *copy)
{
	return place_is_on_device(&copy->dst);
}

static uint64_t address_at(const struct proto_place *place, uint64_t x, uint64_t y, uint64_t z)
{
	return place->address + (z * place->rows + y) * place->pitch + x;
}

/*
 * memcpy() sees only one piece, and so reads the destination into the cache before it writes. For
 * a whole that the cache cannot hold, that halves the speed on Intel's servers.
 */
static void *move_past_cache(void *to, const void *from, size_t size)
{
	size_t at = MIN(-(uintptr_t)to % CACHE_LINE, size);

	memcpy(to, from, at);
#ifdef __SSE2__
	for (; size - at >= CACHE_LINE; at += CACHE_LINE) {
		for (size_t i = at; i < at + CACHE_LINE; i += sizeof(__m128i))
			_mm_stream_si128(to + i, _mm_loadu_si128(from + i));
	}
	_mm_sfence();
#endif
	memcpy(to + at, from + at, size - at);
	return to;
}

static void move_rows(const struct proto_copy *copy, __typeof__(memmove) *move)
{
	for (uint64_t z = 0; z < copy->extent.depth; z++) {
		for (uint64_t y = 0; y < copy->extent.height; y++)
			move((void *)address_at(&copy->dst, 0, y, z),
			     (void *)address_at(&copy->src, 0, y, z), copy->extent.width);
	}
}

void copy_in_guest(const struct proto_copy *copy)
{
	move_rows(copy, memmove);
}

/* A piece is part of a row, or whole rows of one layer. */
static bool next_piece(struct transfer *at, struct piece *piece)
{
	const char *buffer = at->buffers + at->count++ % 2 * at->size;
	const struct proto_extent *all = &at->copy->extent;
	struct proto_place local = { .address = id_of(buffer) }, remote = { .space = PROTO_WINDOW };
	struct proto_copy part = *at->copy;

	if (at->z == all->depth)
		return false;
	part.dst.address = address_at(&part.dst, at->x, at->y, at->z);
	part.src.address = address_at(&part.src, at->x, at->y, at->z);
	part.extent.width = MIN(all->width - at->x, at->size);
	part.extent.height = MIN(all->height - at->y, at->size / all->width ?: 1);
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

static CUresult start(struct transfer *t, const struct piece *piece)
{
	if (t->stream) {
		t->in_stream = (struct copy_args){ *t->stream, PROTO_FINISHED, &piece->worker };
		t->request = (struct request){ &copy_call, &t->in_stream, true, true };
	} else {
		t->fenced = (struct fence_copy_args){ id_of(t->copy), &piece->worker };
		t->request = (struct request){ &fence_copy_call, &t->fenced };
	}
	return request_start(&t->request);
}

static CUresult upload(struct transfer *t)
{
	CUresult ret = CUDA_SUCCESS;
	struct piece piece;

	while (!ret && next_piece(t, &piece)) {
		copy_in_guest(&piece.guest);
		ret = (t->count > 1 ? request_finish(&t->request) : ret) ?: start(t, &piece);
	}
	return ret ?: request_finish(&t->request);
}

static CUresult download(struct transfer *t)
{
	__auto_type move = t->copy->extent.width >= LARGE_COPY ? move_past_cache : memmove;
	struct piece piece, arrived = {};
	CUresult ret = CUDA_SUCCESS;

	for (; !ret && next_piece(t, &piece); arrived = piece) {
		ret = start(t, &piece);
		move_rows(&arrived.guest, move);
		ret = ret ?: request_finish(&t->request);
	}
	if (!ret)
		move_rows(&arrived.guest, move);
	return ret ?: ring_check();
}

static CUresult copy_pieces(const struct proto_copy *copy, const CUstream *stream)
{
	struct transfer transfer = { copy, .buffers = staging_get(true), .stream = stream };
	const struct proto_extent *all = &copy->extent;
	char *more = all->width * all->height >= LARGE_COPY ? staging_get_next(transfer.buffers) :
							      NULL;
	CUresult ret;

	transfer.size = staging_size() * (more ? 2 : 1);
	ret = (is_upload(copy) ? upload : download)(&transfer);
	staging_put(more);
	staging_put(transfer.buffers);
	return ret;
}

CUresult copy_fenced(const struct proto_copy *copy)
{
	CUresult ret = copy_pieces(copy, NULL);

	return FORWARD(fence_lift, id_of(copy)) ?: ret;
}

CUresult copy_staged(const struct proto_copy *copy, CUstream stream)
{
	CUresult ret = FORWARD(fence_enter, stream, id_of(copy));

	if (ret != CUDA_ERROR_NOT_SUPPORTED)
		return ret ?: copy_fenced(copy);
	/* A worker of the first release. */
	return FORWARD(cuStreamSynchronize, stream) ?: copy_pieces(copy, &stream);
}
