// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "nvidia/result.h"
#include "transfer.h"

#define BUFFER_STEP (1UL << 20)

bool transfer_require(struct transfer *transfer, bool holds, const char *fmt, ...)
{
	va_list args;

	if (holds || !transfer_is_good(transfer))
		return transfer_is_good(transfer);
	va_start(args, fmt);
	vsnprintf(transfer->reason, sizeof(transfer->reason), fmt, args);
	va_end(args);
	return false;
}

bool transfer_expect(struct transfer *transfer, bool holds)
{
	return transfer_require(transfer, holds, "the saved state contradicts itself");
}

bool transfer_check(struct transfer *transfer, CUresult result, const char *what)
{
	return transfer_require(transfer, !result, "cannot %s: %s", what, result_name(result));
}

void transfer_bytes(struct transfer *transfer, void *bytes, size_t size)
{
	if (size && transfer_is_good(transfer))
		transfer->move(transfer, bytes, size);
	if (size && transfer->restoring && !transfer_is_good(transfer))
		memset(bytes, 0, size);
}

uint64_t transfer_number(struct transfer *transfer, uint64_t value)
{
	transfer_bytes(transfer, &value, sizeof(value));
	return value;
}

void transfer_buffer(struct transfer *transfer, struct buffer *buffer, size_t limit)
{
	uint64_t size = transfer_number(transfer, buffer->size);

	if (!transfer->restoring) {
		transfer_bytes(transfer, buffer->bytes, size);
		return;
	}
	buffer_clear(buffer);
	while (transfer_expect(transfer, size <= limit) && buffer->size < size) {
		size_t step = MIN(size - buffer->size, BUFFER_STEP);

		if (transfer_require(transfer, buffer_append(buffer, NULL, step), "out of memory"))
			transfer_bytes(transfer, buffer->bytes + buffer->size - step, step);
	}
}
