// SPDX-License-Identifier: MIT
/* Takes commands out of the window, and puts replies into it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/worker/worker.h"

struct slot {
	/* A call that will reply here is running. */
	bool busy;
	bool upload_failed;
	/* The start of the next command's payload. */
	struct buffer upload;
	/* The last reply's data, if the slot could not hold it. */
	struct buffer download;
};

struct channel channel;
static struct slot slots[PROTO_SLOTS];
static size_t uploaded;
/* The window's tail is only ever written from this. */
static _Atomic uint32_t tail;

/* Keeps the compiler from reading the window again in place of a private copy. */
static void copy_in(void *dst, const void *src, size_t size)
{
	memcpy(dst, src, size);
	__asm__ volatile("" : : "r"(dst) : "memory");
}

static void post(struct proto_signal *signal, uint32_t value)
{
	if (signal_post(signal, value, PROTO_ASLEEP))
		doorbell_ring(&channel.doorbell);
}

bool ring_greet(CUresult result, int driver_version)
{
	struct proto_greeting *greeting = &channel.window->greeting, offer;
	uint32_t version;

	atomic_thread_fence(memory_order_acquire);
	copy_in(&offer, greeting, offsetof(struct proto_greeting, version));
	version = MIN(offer.newest, PROTO_NEWEST);
	if (offer.magic != PROTO_MAGIC || version < MAX(offer.oldest, PROTO_OLDEST)) {
		say("the guest speaks protocol %u to %u and this worker %u to %u", offer.oldest,
		    offer.newest, PROTO_OLDEST, PROTO_NEWEST);
		version = 0;
	}
	greeting->version = version;
	greeting->worker_oldest = PROTO_OLDEST;
	greeting->worker_newest = PROTO_NEWEST;
	greeting->result = result;
	greeting->driver_version = driver_version;
	greeting->address = (uintptr_t)channel.window;
	post(&greeting->answered, 1);
	return version && !result;
}

uint32_t ring_position(void)
{
	return atomic_load_explicit(&tail, memory_order_relaxed);
}

bool ring_has_command(void)
{
	return atomic_load(&channel.window->head.value) != ring_position();
}

static void ring_read(void *dst, uint32_t position, uint32_t size)
{
	uint32_t offset = position % PROTO_RING_SIZE, first = MIN(size, PROTO_RING_SIZE - offset);

	copy_in(dst, channel.window->ring + offset, first);
	if (first < size)
		copy_in((char *)dst + first, channel.window->ring, size - first);
}

static bool is_half_free(uint32_t head, uint32_t position)
{
	return head - position <= PROTO_RING_SIZE / 2;
}

/* A guest that found the ring full sleeps until half is free, counting from its last command. */
static void announce_room(uint32_t position)
{
	struct proto_window *window = channel.window;

	atomic_store(&window->tail.value, position);
	if (atomic_load(&window->tail.sleep) &&
	    is_half_free(atomic_load(&window->head.value), position))
		post(&window->tail, position);
}

static bool ring_take(struct proto_command *command, uint64_t *body)
{
	/* The guest writes the head's cache line all the time, so look only when it matters. */
	static uint32_t head;
	uint32_t position = ring_position(), size;

	if (head == position)
		head = atomic_load(&channel.window->head.value);
	if (head - position < sizeof(*command) || head - position > PROTO_RING_SIZE)
		return false;
	ring_read(command, position, sizeof(*command));
	if (command->nr_args > PROTO_MAX_ARGS || command->payload_size > PROTO_MAX_PAYLOAD)
		return false;
	size = command_size(command);
	if (size > head - position)
		return false;
	ring_read(body, position + sizeof(*command), size - sizeof(*command));

	position += size;
	atomic_store_explicit(&tail, position, memory_order_relaxed);
	if (is_half_free(head, position))
		announce_room(position);
	return true;
}

static void reply(struct call *call, uint32_t tag)
{
	struct proto_slot *slot = &channel.window->slots[call->slot];

	call->reply.data_size = call->data.size;
	slot->reply = call->reply;
	if (call->data.size)
		memcpy(slot->data, call->data.bytes, MIN(call->data.size, PROTO_SLOT_DATA));
	if (call->data.size > PROTO_SLOT_DATA) {
		slots[call->slot].download = call->data;
		call->data = (struct buffer){};
	}
	post(&slot->done, tag);
}

CUresult serve_upload(struct call *call)
{
	struct slot *slot;

	if (call->arg[0] >= PROTO_SLOTS || call->slot != PROTO_NO_SLOT)
		return CUDA_ERROR_INVALID_VALUE;
	slot = &slots[call->arg[0]];
	if (uploaded + call->payload_size <= PROTO_MAX_UPLOAD &&
	    buffer_append(&slot->upload, call->payload, call->payload_size))
		uploaded += call->payload_size;
	else
		slot->upload_failed = true;
	return CUDA_SUCCESS;
}

CUresult serve_fetch(struct call *call)
{
	struct buffer *download = &slots[call->slot].download;
	size_t offset = call->arg[0], size;

	if (offset >= download->size)
		return CUDA_ERROR_INVALID_VALUE;
	size = MIN(download->size - offset, PROTO_SLOT_DATA);
	memcpy(call_give(call, size), download->bytes + offset, size);
	if (offset + size == download->size)
		buffer_clear(download);
	return CUDA_SUCCESS;
}

static void serve_with_reply(struct call *call, const struct proto_command *command,
			     uint64_t *args)
{
	struct slot *slot = &slots[command->slot];
	struct buffer upload = slot->upload;
	size_t charged = upload.size;
	bool failed = slot->upload_failed;

	if (command->call != CALL_fetch)
		buffer_clear(&slot->download);
	*slot = (struct slot){ .busy = true, .download = slot->download };
	if (upload.size) {
		failed |= !buffer_append(&upload, call->payload, call->payload_size);
		call->payload = upload.bytes;
		call->payload_size = upload.size;
	}
	if (failed)
		call->reply.result = CUDA_ERROR_OUT_OF_MEMORY;
	else
		call_run(call, command, args);
	uploaded -= charged;
	buffer_clear(&upload);
	slot->busy = false;
	reply(call, command->tag);
}

bool ring_serve(bool *replied)
{
	uint64_t body[PROTO_MAX_ARGS + PROTO_MAX_PAYLOAD / 8 + 1];
	struct proto_command command;
	struct call call = {};

	if (!ring_take(&command, body))
		return false;
	call.slot = command.slot;
	call.payload = (char *)(body + command.nr_args);
	call.payload_size = command.payload_size;
	call.payload[call.payload_size] = '\0';

	*replied = command.slot != PROTO_NO_SLOT;
	if (*replied) {
		if (command.slot >= PROTO_SLOTS || slots[command.slot].busy)
			return false;
		serve_with_reply(&call, &command, body);
	} else {
		if (command.call >= NR_CALLS || !(call_table[command.call].flags & ASYNC))
			return false;
		call_run(&call, &command, body);
	}
	buffer_clear(&call.data);
	return true;
}
