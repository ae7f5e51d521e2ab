// SPDX-License-Identifier: MIT
/* Greets the guest, and takes its commands out of the window. */
#include <string.h>
#include <sys/param.h>

#include "channel.h"
#include "ring.h"

/* The window's tail is only ever written from this. */
static _Atomic uint32_t tail;
/* The guest writes the head's cache line all the time, so look only when this is used up. */
static _Atomic uint32_t known_head;

/* Keeps the compiler from reading the window again in place of a private copy. */
static void copy_in(void *dst, const void *src, size_t size)
{
	memcpy(dst, src, size);
	__asm__ volatile("" : : "r"(dst) : "memory");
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
	channel.version = version;
	channel.wants_progress = channel.window->wants_progress;
	greeting->version = version;
	greeting->worker_oldest = PROTO_OLDEST;
	greeting->worker_newest = PROTO_NEWEST;
	greeting->result = result;
	greeting->driver_version = driver_version;
	greeting->address = (uintptr_t)channel.window;
	channel_post(&greeting->answered, 1);
	return version && !result;
}

uint32_t ring_position(void)
{
	return atomic_load_explicit(&tail, memory_order_relaxed);
}

bool ring_has_command(void)
{
	uint32_t position = ring_position();

	if (atomic_load_explicit(&known_head, memory_order_relaxed) != position)
		return true;
	/* So that a command arrives together with the head that announces it. */
	__builtin_prefetch(&channel.window->ring[position % PROTO_RING_SIZE]);
	__builtin_prefetch(&channel.window->ring[(position + CACHE_LINE) % PROTO_RING_SIZE]);
	return atomic_load(&channel.window->head.value) != position;
}

bool ring_is_awaited(void)
{
	return atomic_load(&channel.window->awaited) == ring_position();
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
		channel_post(&window->tail, position);
}

bool ring_take(struct proto_command *command, uint64_t *body)
{
	uint32_t position = ring_position(), head = known_head, size;

	if (head == position) {
		head = atomic_load(&channel.window->head.value);
		atomic_store_explicit(&known_head, head, memory_order_relaxed);
	}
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
	/* A guest that goes on to wait says so in that line, which is read after this command. */
	if (position == head)
		__builtin_prefetch(&channel.window->head);
	return true;
}

void ring_transfer(struct transfer *transfer)
{
	known_head = TRANSFER(transfer, tail);
}
