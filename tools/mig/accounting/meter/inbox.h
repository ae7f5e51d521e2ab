/* SPDX-License-Identifier: MIT */
#pragma once

#include "accounting/ledger/ledger.h"

/* Netlink messages: @records records up to @seq or, if that is 0, the snapshot at @seq. */
struct inbox_chunk {
	char *messages;
	size_t len, room;
	uint64_t seq, records;
};

void chunk_append(struct inbox_chunk *chunk, const void *messages, size_t len);
/* Both inside a transaction. The last seq counts what has been entered too. */
void inbox_add(struct db *db, const char *epoch, const struct inbox_chunk *chunk);
uint64_t inbox_last_seq(struct db *db, const char *epoch);
/* Enters the oldest chunks, and says why if it cannot. Sets @more if it may have left some. */
bool inbox_enter(struct db *db, bool *more);
