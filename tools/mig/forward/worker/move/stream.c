// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "stream.h"

#define ROOM (MIG_STATE_MAX_DATA - DIGEST_SIZE)

/* Of the piece's bytes followed by the last digest, which it then replaces there too. */
static void advance_digest(struct stream *stream)
{
	char *tail = stream->piece + stream->size;
	XXH128_canonical_t digest;

	memcpy(tail, stream->digest, DIGEST_SIZE);
	XXH128_canonicalFromHash(&digest, XXH3_128bits(stream->piece, stream->size + DIGEST_SIZE));
	memcpy(tail, memcpy(stream->digest, &digest, DIGEST_SIZE), DIGEST_SIZE);
}

static bool is_cancelled(struct stream *stream)
{
	return !transfer_require(&stream->transfer, !link_has_order(), "it was cancelled");
}

static void write_piece(struct stream *stream)
{
	size_t size = stream->size + DIGEST_SIZE;
	ssize_t written;

	advance_digest(stream);
	stream->size = 0;
	if (is_cancelled(stream))
		return;
	if (stream->file < 0) {
		link_send(MIG_STATE_DATA, stream->piece, size);
		return;
	}
	written = write(stream->file, stream->piece, size);
	transfer_require(&stream->transfer, written == (ssize_t)size,
			 "cannot write to the state directory: %s",
			 strerror(written < 0 ? errno : ENOSPC));
}

/* Gives 0 at the end. */
static size_t receive(struct stream *stream)
{
	ssize_t size;

	if (stream->file < 0)
		return link_receive(stream->piece);
	size = is_cancelled(stream) ? 0 : read(stream->file, stream->piece, sizeof(stream->piece));
	transfer_require(&stream->transfer, size >= 0, "cannot read the state's file: %m");
	return MAX(size, 0);
}

static void read_piece(struct stream *stream)
{
	size_t size = receive(stream);
	char claimed[DIGEST_SIZE];

	if (!transfer_require(&stream->transfer, size > DIGEST_SIZE,
			      "the saved state is cut short"))
		return;
	stream->size = size - DIGEST_SIZE;
	stream->used = 0;
	memcpy(claimed, stream->piece + stream->size, DIGEST_SIZE);
	advance_digest(stream);
	transfer_require(&stream->transfer, !memcmp(claimed, stream->digest, DIGEST_SIZE),
			 "the saved state is corrupt or cut short");
}

static void save(struct transfer *transfer, void *bytes, size_t size)
{
	struct stream *stream = (struct stream *)transfer;

	for (size_t done = 0, step; done < size && transfer_is_good(transfer); done += step) {
		step = MIN(size - done, ROOM - stream->size);
		memcpy(stream->piece + stream->size, (char *)bytes + done, step);
		stream->size += step;
		if (stream->size == ROOM)
			write_piece(stream);
	}
}

static void restore(struct transfer *transfer, void *bytes, size_t size)
{
	struct stream *stream = (struct stream *)transfer;

	for (size_t done = 0, step; done < size && transfer_is_good(transfer); done += step) {
		if (stream->used == stream->size)
			read_piece(stream);
		step = MIN(size - done, stream->size - stream->used);
		memcpy((char *)bytes + done, stream->piece + stream->used, step);
		stream->used += step;
	}
}

void stream_begin(struct stream *stream, bool restoring, int file)
{
	memset(stream, 0, offsetof(struct stream, piece));
	stream->transfer.restoring = restoring;
	stream->transfer.move = restoring ? restore : save;
	stream->file = file;
}

void stream_end(struct stream *stream)
{
	if (!transfer_is_good(&stream->transfer))
		return;
	if (stream->transfer.restoring)
		transfer_require(&stream->transfer,
				 stream->used == stream->size && !receive(stream),
				 "the saved state goes on after its end");
	else if (stream->size)
		write_piece(stream);
}
