// SPDX-License-Identifier: MIT
/* Reply slots, and the payloads and replies that are too large to cross in one piece. */
#include <string.h>
#include <sys/param.h>

#include "channel.h"
#include "cuda_worker.h"
#include "dispatch.h"
#include "progress.h"
#include "ring.h"
#include "slot.h"

struct slot {
	/* A command that will reply here is running. */
	bool busy;
	bool upload_failed;
	/* The start of the next command's payload. */
	struct buffer upload;
	/* The last reply's data, if the slot could not hold it. */
	struct buffer download;
};

static struct slot slots[PROTO_SLOTS];
static size_t uploaded;

static void reply(struct command *command, uint32_t tag)
{
	struct proto_slot *slot = &channel.window->slots[command->slot];

	command->reply.data_size = command->data.size;
	slot->reply = command->reply;
	if (command->data.size)
		memcpy(slot->data, command->data.bytes, MIN(command->data.size, PROTO_SLOT_DATA));
	if (command->data.size > PROTO_SLOT_DATA) {
		slots[command->slot].download = command->data;
		command->data = (struct buffer){};
	}
	/* The guest may look at the progress as soon as it has this reply. */
	progress_publish(false);
	channel_post(&slot->done, tag);
}

CUresult serve_upload(struct command *command, uint64_t slot, const void *bytes, size_t size)
{
	if (slot >= PROTO_SLOTS || command->slot != PROTO_NO_SLOT)
		return CUDA_ERROR_INVALID_VALUE;
	if (uploaded + size <= PROTO_MAX_UPLOAD && buffer_append(&slots[slot].upload, bytes, size))
		uploaded += size;
	else
		slots[slot].upload_failed = true;
	return CUDA_SUCCESS;
}

/* Copies up to @room bytes to @to, or without that into the reply's data. */
static CUresult fetch(struct command *command, size_t offset, void *to, size_t room)
{
	struct buffer *download = &slots[command->slot].download;
	size_t size = MIN(download->size - offset, room);

	if (offset >= download->size)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(to ?: command_give(command, size), download->bytes + offset, size);
	if (offset + size == download->size)
		buffer_clear(download);
	return CUDA_SUCCESS;
}

CUresult serve_fetch(struct command *command, size_t offset)
{
	return fetch(command, offset, NULL, PROTO_SLOT_DATA);
}

CUresult serve_fetch_to_window(struct command *command, size_t offset, size_t window_offset,
			       size_t size)
{
	void *to = window_range(window_offset, size);

	return to ? fetch(command, offset, to, size) : CUDA_ERROR_INVALID_VALUE;
}

static void serve_with_reply(struct command *command, const struct proto_command *header,
			     const uint64_t *words)
{
	struct slot *slot = &slots[header->slot];
	struct buffer upload = slot->upload;
	size_t charged = upload.size;
	bool failed = slot->upload_failed;

	if (header->call != CALL_fetch && header->call != CALL_fetch_to_window)
		buffer_clear(&slot->download);
	*slot = (struct slot){ .busy = true, .download = slot->download };
	if (upload.size) {
		failed |= !buffer_append(&upload, command->payload, command->payload_size);
		command->payload = upload.bytes;
		command->payload_size = upload.size;
	}
	if (failed)
		command->reply.result = CUDA_ERROR_OUT_OF_MEMORY;
	else
		dispatch(command, header, words);
	uploaded -= charged;
	buffer_clear(&upload);
	slot->busy = false;
	reply(command, header->tag);
}

bool serve_again(const struct proto_command *header, const uint64_t *words, struct buffer *payload)
{
	struct command command = {
		.handler = library_handler(header->call), .slot = header->slot,
		.payload = payload->bytes, .payload_size = payload->size,
	};

	if (header->slot >= PROTO_SLOTS || slots[header->slot].busy)
		return false;
	serve_with_reply(&command, header, words);
	buffer_clear(&command.data);
	return true;
}

bool serve_next_command(bool *replied)
{
	uint64_t body[PROTO_MAX_ARGS + PROTO_MAX_PAYLOAD / 8 + 1];
	struct proto_command header;
	struct command command = {};

	if (!ring_take(&header, body))
		return false;
	command.handler = library_handler(header.call);
	command.slot = header.slot;
	command.payload = (char *)(body + header.nr_args);
	command.payload_size = header.payload_size;
	command.payload[command.payload_size] = '\0';

	*replied = header.slot != PROTO_NO_SLOT;
	if (*replied) {
		if (header.slot >= PROTO_SLOTS || slots[header.slot].busy)
			return false;
		serve_with_reply(&command, &header, body);
	} else {
		if (!command.handler || !(command.handler->call->mode & CALL_ASYNC))
			return false;
		dispatch(&command, &header, body);
	}
	buffer_clear(&command.data);
	return true;
}

void slots_transfer(struct transfer *transfer)
{
	for (struct slot *slot = slots; slot < slots + PROTO_SLOTS; slot++) {
		TRANSFER(transfer, slot->upload_failed);
		transfer_buffer(transfer, &slot->upload, PROTO_MAX_UPLOAD - uploaded);
		transfer_buffer(transfer, &slot->download, PROTO_MAX_UPLOAD);
		uploaded += transfer->restoring ? slot->upload.size : 0;
	}
}
