/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_PARKING_H
#define _MIG_PARKING_H

#include <linux/slab.h>
#include <linux/wait.h>
#include <uapi/linux/mig_channel.h>

/* A piece of a worker's state, or its reason for refusing. */
struct mig_chunk {
	u32 size;
	u8 data[];
};

/**
 * struct mig_parking - the last order to a channel's worker; guarded by the channels' lock
 * @wait: for the worker's state descriptor
 * @chunk: on its way to the worker under MIG_STATE_RESTORE, and otherwise from it
 * @order: a MIG_STATE_ value, or 0 if there has been none
 * @serial: its number
 * @answer: MIG_STATE_DONE, MIG_STATE_REFUSE or 0
 * @unread: the worker has yet to read the order
 * @last: no chunk will follow @chunk to the worker
 * @told_last: and the worker has read that
 * @has_file: its state descriptor exists
 */
struct mig_parking {
	wait_queue_head_t wait;
	struct mig_chunk *chunk;
	u32 order;
	u32 serial;
	u32 answer;
	bool unread;
	bool last;
	bool told_last;
	bool has_file;
};

/* Cancels the last order. @order is the next, or 0 for none. */
static inline void mig_parking_order(struct mig_parking *parking, u32 order)
{
	kvfree(parking->chunk);
	parking->chunk = NULL;
	parking->order = order;
	parking->serial++;
	parking->answer = 0;
	parking->unread = order;
	parking->last = false;
	parking->told_last = false;
	wake_up_all(&parking->wait);
}

/* The caller owes kvfree(). */
static inline struct mig_chunk *mig_chunk_alloc(u32 size)
{
	struct mig_chunk *chunk = kvmalloc(struct_size(chunk, data, size), GFP_KERNEL_ACCOUNT);

	if (chunk)
		chunk->size = size;
	return chunk;
}

#endif /* _MIG_PARKING_H */
