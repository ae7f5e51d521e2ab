// SPDX-License-Identifier: MIT
#include "channel.h"

struct channel channel;

void *window_range(uint64_t offset, uint64_t size)
{
	if (offset < PROTO_DATA_OFFSET || offset > channel.size || size > channel.size - offset)
		return NULL;
	return (char *)channel.window + offset;
}

void channel_post(struct proto_signal *signal, uint32_t value)
{
	if (signal_post(signal, value, PROTO_ASLEEP))
		doorbell_ring(&channel.doorbell);
}
