// SPDX-License-Identifier: MIT
/* Puts commands into the window, and waits for replies. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/guard.h"
#include "log.h"
#include "ring.h"
#include "scheduling.h"
#include "thread.h"
#include "window.h"

#define PREFETCH_BYTES 1024U

static struct ring {
	/* Guards the ring, @head and @known_tail. */
	pthread_mutex_t lock;
	uint32_t head, known_tail;
	/* A slot's tag belongs to whoever has the slot. */
	uint32_t tags[PROTO_SLOTS];
	/* One sleeper at a time reads the doorbell, and then wakes the others to look too. */
	pthread_mutex_t sleep_lock;
	pthread_cond_t rung;
	bool listening;
} rings[MAX_SLICES] = {
	[0 ... MAX_SLICES - 1] = {
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.sleep_lock = PTHREAD_MUTEX_INITIALIZER,
		.rung = PTHREAD_COND_INITIALIZER,
	},
};

#define own (rings[this_device()])

static __thread struct spinner spinner = { .ns = GUEST_SPIN_NS };

void ring_reset(void)
{
	own.head = 0;
	own.known_tail = 0;
	memset(own.tags, 0, sizeof(own.tags));
}

CUresult ring_check(void)
{
	atomic_thread_fence(memory_order_acquire);
	if (*(volatile uint32_t *)&channel.window->greeting.magic == PROTO_MAGIC)
		return CUDA_SUCCESS;
	return channel_fail(doorbell_ring(&channel.doorbell) ?: -ENODEV);
}

bool ring_has_ended(void)
{
	bool ended;
	int cancel;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	ended = doorbell_has_ended(&channel.doorbell);
	pthread_setcancelstate(cancel, NULL);
	return ended;
}

static CUresult sleep_until(struct proto_signal *signal, uint32_t value)
{
	int error;

	for (;;) {
		atomic_store(&signal->sleep, PROTO_ASLEEP);
		if (signal_reached(signal, value))
			return CUDA_SUCCESS;
		if (channel.failure)
			return channel.failure;
		if (own.listening) {
			pthread_cond_wait(&own.rung, &own.sleep_lock);
			continue;
		}
		own.listening = true;
		pthread_mutex_unlock(&own.sleep_lock);
		error = doorbell_wait(&channel.doorbell);
		if (error)
			channel_fail(error);
		pthread_mutex_lock(&own.sleep_lock);
		own.listening = false;
		pthread_cond_broadcast(&own.rung);
	}
}

bool ring_spin(struct proto_signal *signal, uint32_t value)
{
	return spin_for(&spinner, signal, value);
}

void ring_skip_spin(void)
{
	spinner.skips = MAX(spinner.skips, 1);
}

CUresult ring_wait(struct proto_signal *signal, uint32_t value)
{
	CUresult ret;
	int cancel;

	if (ring_spin(signal, value))
		return CUDA_SUCCESS;
	/* A thread cancelled here would take a slot, or the doorbell, with it. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&own.sleep_lock);
	ret = sleep_until(signal, value);
	atomic_store(&signal->sleep, PROTO_AWAKE);
	pthread_mutex_unlock(&own.sleep_lock);
	pthread_setcancelstate(cancel, NULL);
	return ret;
}

CUresult ring_post(struct proto_signal *signal, uint32_t value, enum proto_sleep depth)
{
	int cancel, error;

	if (!signal_post(signal, value, depth))
		return CUDA_SUCCESS;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	error = doorbell_ring(&channel.doorbell);
	pthread_setcancelstate(cancel, NULL);
	return error ? channel_fail(error) : CUDA_SUCCESS;
}

static CUresult make_room(uint32_t size)
{
	struct proto_signal *tail = &channel.window->tail;

	if (own.head + size - own.known_tail > PROTO_RING_SIZE)
		own.known_tail = atomic_load(&tail->value);
	if (own.head + size - own.known_tail <= PROTO_RING_SIZE)
		return CUDA_SUCCESS;
	/* Waiting for just enough room would mean waiting again for every command. */
	return ring_post(&channel.window->head, own.head, PROTO_DOZING) ?:
	       ring_wait(tail, own.head - PROTO_RING_SIZE / 2);
}

static void ring_write(char *ring, uint32_t *position, const void *bytes, size_t size)
{
	size_t offset = *position % PROTO_RING_SIZE, first = MIN(size, PROTO_RING_SIZE - offset);

	memcpy(ring + offset, bytes, first);
	if (first < size)
		memcpy(ring, (const char *)bytes + first, size - first);
	*position += size;
}

/* The worker's CPU has had these lines since the last time round, and a post waits for its own. */
static void prefetch_ahead(char *ring, uint32_t head, uint32_t size)
{
	for (uint32_t at = 0; at < MIN(size, PREFETCH_BYTES); at += CACHE_LINE)
		prefetch_to_write(&ring[(head + PREFETCH_BYTES + at) % PROTO_RING_SIZE]);
}

/* Takes the command's payload off the front of @parts. */
static CUresult put(const struct proto_command *command, const uint64_t *args, struct iovec *parts)
{
	guard_mutex(&own.lock);
	CUresult ret = make_room(command_size(command)) ?: ring_check();
	size_t left = command->payload_size;
	uint32_t position = own.head;
	char *ring = channel.window->ring;

	if (ret)
		return ret;
	ring_write(ring, &position, command, sizeof(*command));
	ring_write(ring, &position, args, command->nr_args * sizeof(*args));
	for (; left; parts++) {
		size_t size = MIN(left, parts->iov_len);

		if (!size)
			continue;
		ring_write(ring, &position, parts->iov_base, size);
		parts->iov_base = (char *)parts->iov_base + size;
		parts->iov_len -= size;
		left -= size;
	}
	prefetch_ahead(ring, own.head, command_size(command));
	own.head += command_size(command);
	return ring_post(&channel.window->head, own.head,
			 command->slot == PROTO_NO_SLOT ? PROTO_ASLEEP : PROTO_DOZING);
}

CUresult ring_send(struct request *request, struct message *message)
{
	static const struct proto_command upload = {
		CALL_upload, PROTO_NO_SLOT, 1, PROTO_MAX_PAYLOAD,
	};
	struct proto_command command = {
		.call = request->call->number,
		.slot = PROTO_NO_SLOT,
		.nr_args = MIN(request->call->nr_words, PROTO_MAX_ARGS),
		.context = (uintptr_t)current_context,
	};
	CUresult ret = CUDA_SUCCESS;
	size_t size = 0;

	for (size_t i = 0; i < message->nr_parts; i++) {
		if (message->parts[i].iov_len > PROTO_MAX_UPLOAD - size)
			return CUDA_ERROR_OUT_OF_MEMORY;
		size += message->parts[i].iov_len;
	}
	if (request->wait || size > PROTO_MAX_PAYLOAD) {
		command.slot = slot_get();
		command.tag = ++own.tags[command.slot];
	}
	request->slot = command.slot;
	if (settings.trace_messages)
		complain("[%d] message %s%s", gettid(), request->call->name,
			 command.slot == PROTO_NO_SLOT ? "" : " waits");
	for (; !ret && size > PROTO_MAX_PAYLOAD; size -= PROTO_MAX_PAYLOAD)
		ret = put(&upload, &(uint64_t){ command.slot }, message->parts);
	command.payload_size = size;
	ret = ret ?: put(&command, message->words, message->parts);
	if (ret && command.slot != PROTO_NO_SLOT)
		slot_put(command.slot);
	return ret;
}

/* What the slot could not hold comes through a staging buffer, or else a slot's worth at a time. */
static CUresult read_data(struct request *request, struct proto_slot *slot)
{
	uint64_t size = request->reply.data_size, offset = MIN(size, PROTO_SLOT_DATA);
	char *buffer = offset < size && worker_knows(CALL_fetch_to_window) ? staging_get(false) :
									     NULL;
	struct proto_command fetch = { CALL_fetch, request->slot, 1 };
	uint64_t step = buffer ? staging_size() : PROTO_SLOT_DATA;
	CUresult ret = CUDA_ERROR_OUT_OF_MEMORY;

	if (buffer)
		fetch = (struct proto_command){ CALL_fetch_to_window, request->slot, 3 };
	request->data = malloc(size + 1);
	if (request->data) {
		memcpy(request->data, slot->data, offset);
		request->data[size] = '\0';
		ret = CUDA_SUCCESS;
	}
	for (; offset < size && !ret; offset += step) {
		uint64_t words[] = { offset, buffer ? window_offset(buffer) : 0, step };

		fetch.tag = ++own.tags[request->slot];
		ret = put(&fetch, words, NULL) ?: ring_wait(&slot->done, fetch.tag);
		memcpy(request->data + offset, buffer ?: slot->data, MIN(size - offset, step));
	}
	staging_put(buffer);
	return ret;
}

/* A thread that is never to sleep still has to notice the end of the channel. */
static CUresult await_reply(const struct request *request, struct proto_signal *done, uint32_t tag)
{
	bool drains = request->drains || request->call->mode & CALL_DRAINS;
	unsigned int scheduling = drains ? scheduling_of(request) : CU_CTX_SCHED_AUTO;
	bool yields = scheduling == CU_CTX_SCHED_YIELD;

	while (yields || scheduling == CU_CTX_SCHED_SPIN) {
		struct spinner tireless = { .ns = yields ? 0 : GUEST_SPIN_NS };

		if (spin_for(&tireless, done, tag))
			return CUDA_SUCCESS;
		if (ring_has_ended() || ring_check())
			break;
		if (yields)
			sched_yield();
	}
	return ring_wait(done, tag);
}

CUresult ring_receive(struct request *request)
{
	struct proto_slot *slot;
	CUresult ret;

	if (request->slot == PROTO_NO_SLOT)
		return CUDA_SUCCESS;
	slot = &channel.window->slots[request->slot];
	ret = await_reply(request, &slot->done, own.tags[request->slot]);
	if (!ret)
		request->reply = slot->reply;
	if (!ret && (request->want_data || request->call->roles & BIT(ROLE_OUT)))
		ret = read_data(request, slot);
	slot_put(request->slot);
	ret = ret ?: ring_check();
	if (ret)
		request->reply.data_size = 0;
	return ret ?: request->reply.result;
}
