// SPDX-License-Identifier: MIT
/*
 * Copies between the device and guest memory that the worker cannot see. There are three ways:
 *
 * - A small one travels in its command or reply.
 * - A larger one goes piece by piece through two staging buffers, the guest working on one
 *   while the worker works on the other. The caller waits.
 * - An asynchronous copy of pinned memory must not wait for a busy stream. Each piece is
 *   queued there, beside a callback that moves it through the buffer when its turn comes.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "guest.h"

/* Some buffers are always left for copies that wait. */
#define NR_LANES (NR_STAGING_BUFFERS - 2)

/* A part of a copy that fits in a staging buffer, as the guest's and the worker's halves. */
struct piece {
	struct proto_copy guest;
	struct proto_copy worker;
};

struct cursor {
	const struct proto_copy *copy;
	uint64_t x, y, z;
};

/* A staging buffer that is lent to a stream, whose order keeps the pieces apart. */
struct lane {
	/* Held while a copy is queued, so that two threads' pieces do not mix. */
	pthread_mutex_t queueing;
	uint64_t context;
	uint64_t stream;
	char *buffer;
	unsigned int copies;
};

/* Guards all of each lane but @queueing. */
static pthread_mutex_t lane_lock = PTHREAD_MUTEX_INITIALIZER;
static struct lane lanes[NR_LANES] = {
	[0 ... NR_LANES - 1].queueing = PTHREAD_MUTEX_INITIALIZER,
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
static CUresult upload(struct cursor *at, char **buffers, CUstream stream, enum proto_order order)
{
	CUresult ret = CUDA_SUCCESS;
	bool running = false;
	struct piece piece;
	struct call call;

	for (int i = 0; !ret && next_piece(at, buffers[i], &piece); i ^= 1) {
		copy_in_guest(&piece.guest);
		ret = running ? call_finish(&call) : ret;
		call = copy_call(&piece.worker, stream, order);
		ret = ret ?: call_start(&call);
		running = !ret && buffers[0] != buffers[1];
		if (!ret && !running)
			ret = call_finish(&call);
	}
	return running ? call_finish(&call) : ret;
}

static CUresult download(struct cursor *at, char **buffers, CUstream stream, enum proto_order order)
{
	struct piece piece, arrived = {};
	CUresult ret = CUDA_SUCCESS;
	struct call call;

	for (int i = 0; !ret && next_piece(at, buffers[i], &piece); i ^= 1) {
		if (buffers[0] == buffers[1]) {
			copy_in_guest(&arrived.guest);
			arrived = (struct piece){};
		}
		call = copy_call(&piece.worker, stream, order);
		ret = call_start(&call);
		copy_in_guest(&arrived.guest);
		ret = ret ?: call_finish(&call);
		arrived = piece;
	}
	if (!ret)
		copy_in_guest(&arrived.guest);
	return ret ?: ring_check();
}

static CUresult copy_now(const struct proto_copy *copy, CUstream stream, bool async)
{
	enum proto_order order = async ? PROTO_FINISHED : PROTO_BLOCKING;
	struct cursor at = { copy };
	char *buffers[2], *second;
	CUresult ret;

	/* Earlier work may write the source. And no buffer should wait out a long kernel. */
	ret = FORWARD(cuStreamSynchronize, id_of(stream));
	if (ret)
		return ret;
	buffers[0] = staging_get(true);
	second = staging_get(false);
	buffers[1] = second ?: buffers[0];
	ret = (is_upload(copy) ? upload : download)(&at, buffers, stream, order);
	staging_put(second);
	staging_put(buffers[0]);
	return ret;
}

static struct lane *lane_get(uint64_t context, uint64_t stream)
{
	struct lane *lane = NULL, *unused = NULL;

	pthread_mutex_lock(&lane_lock);
	for (struct lane *each = lanes; each < lanes + NR_LANES; each++) {
		if (!each->copies)
			unused = each;
		else if (each->context == context && each->stream == stream)
			lane = each;
	}
	if (!lane && unused) {
		unused->context = context;
		unused->stream = stream;
		unused->buffer = staging_get(false);
		lane = unused->buffer ? unused : NULL;
	}
	if (lane)
		lane->copies++;
	pthread_mutex_unlock(&lane_lock);
	return lane;
}

static void lane_put(CUstream stream, CUresult status, void *data)
{
	struct lane *lane = data;

	pthread_mutex_lock(&lane_lock);
	if (!--lane->copies)
		staging_put(lane->buffer);
	pthread_mutex_unlock(&lane_lock);
}

static void move_piece(CUstream stream, CUresult status, void *data)
{
	if (!status)
		copy_in_guest(data);
	free(data);
}

static CUresult queue_move(const struct piece *piece, CUstream stream)
{
	struct proto_copy *move = malloc(sizeof(*move));
	CUresult ret;

	if (!move)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*move = piece->guest;
	ret = callback_queue(stream, move_piece, move, false);
	if (ret)
		free(move);
	return ret;
}

static CUresult copy_later(const struct proto_copy *copy, CUstream stream, struct lane *lane)
{
	struct cursor at = { copy };
	CUresult ret = CUDA_SUCCESS;
	struct piece piece;

	pthread_mutex_lock(&lane->queueing);
	while (!ret && next_piece(&at, lane->buffer, &piece)) {
		struct call call = copy_call(&piece.worker, stream, PROTO_QUEUED);

		if (is_upload(copy))
			ret = queue_move(&piece, stream) ?: call_run(&call);
		else
			ret = call_run(&call) ?: queue_move(&piece, stream);
	}
	pthread_mutex_unlock(&lane->queueing);
	if (callback_queue(stream, lane_put, lane, false)) {
		FORWARD(cuStreamSynchronize, id_of(stream));
		lane_put(stream, ret, lane);
	}
	return ret;
}

CUresult copy_staged(const struct proto_copy *copy, CUstream stream, bool async, bool pinned)
{
	bool one_row = copy->extent.height == 1 && copy->extent.depth == 1;
	uint64_t id = id_of(stream);
	struct lane *lane;
	CUresult ret;

	/* Only a callback could still write the source, and pageable memory is read at once. */
	if (one_row && is_upload(copy) && copy->extent.width <= PROTO_MAX_INLINE_COPY &&
	    (!nr_callbacks || (async && !pinned)))
		return upload_inline(copy, stream, async);

	if (async && pinned) {
		ret = stream_resolve(&id) ?: FORWARD(cuStreamQuery, id);
		if (ret && ret != CUDA_ERROR_NOT_READY)
			return ret;
		lane = ret ? lane_get(context_current(), id) : NULL;
		if (lane)
			return copy_later(copy, stream, lane);
	}
	if (one_row && !is_upload(copy) && copy->extent.width <= PROTO_SLOT_DATA)
		return download_inline(copy, stream, async);
	return copy_now(copy, stream, async);
}
