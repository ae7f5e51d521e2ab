/* SPDX-License-Identifier: MIT */
/* Checks of payloads that both ends make. The specification defines the structures. */
#pragma once

#include "call.h"

#define PROTO_MAX_PARAM_BYTES	32764
#define PROTO_MAX_ATTRIBUTES	16
#define PROTO_MAX_INLINE_COPY	(32 << 10)
#define PROTO_MAX_JIT_OPTIONS	ARRAY_SIZE(((struct proto_jit *)0)->options)
#define PROTO_MAX_JIT_LOG	(1 << 20)
#define PROTO_MAX_MEMORY_OPS	255

static inline bool place_is_on_device(const struct proto_place *place)
{
	return place->space == PROTO_DEVICE || place->space == PROTO_ARRAY;
}

/* From the first byte to the last. Fails if rows overlap, or the extent is empty or absurd. */
bool place_span(const struct proto_place *place, const struct proto_extent *extent, uint64_t *span);
/* Fails for a bad element size or alignment too. */
bool fill_span(const struct proto_fill *fill, uint64_t *span);
/* Whether an option or attribute can be forwarded: it holds no pointer or handle. */
bool jit_option_is_plain(uint32_t option);
bool launch_attribute_is_plain(uint32_t id);
/* How many bytes of such an attribute's value count. */
size_t launch_attribute_size(uint32_t id);
/* The same for where memory is, and for the handles by which it could be exported. */
bool location_is_plain(CUmemLocation location);
bool handle_types_are_plain(uint32_t types);
/* The bytes that a stream's memory operation writes or waits for, or 0. */
unsigned int memory_op_size(uint32_t operation);
/* 0 for the information log's buffer or size, 1 for the error log's, or else -1. */
int jit_log_buffer(uint32_t option);
int jit_log_size(uint32_t option);
