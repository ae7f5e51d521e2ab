/* SPDX-License-Identifier: MIT */
/*
 * A transfer through the state descriptor or a file, in pieces of MIG_STATE_MAX_DATA bytes. Each
 * ends with a digest of all so far, which is checked before anything in the piece is used.
 */
#pragma once

#include "forward/worker/core/transfer.h"
#include "link.h"

#define DIGEST_SIZE 16

struct stream {
	struct transfer transfer;
	/* -1 for the state descriptor. */
	int file;
	size_t size, used;
	unsigned char digest[DIGEST_SIZE];
	char piece[MIG_STATE_MAX_DATA];
};

void stream_begin(struct stream *stream, bool restoring, int file);
/* Sends the last piece, or makes sure that it has been read. Then the digest is that of all. */
void stream_end(struct stream *stream);
