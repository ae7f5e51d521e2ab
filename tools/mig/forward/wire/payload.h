/* SPDX-License-Identifier: MIT */
/* The structures that travel as a command's payload or a reply's data. */
#ifndef MIG_PROTO_PAYLOAD_H
#define MIG_PROTO_PAYLOAD_H

#include <stdbool.h>

#include "nvidia/cuda_api.h"
#include "layout.h"

#define PROTO_MAX_PARAM_BYTES	32764
#define PROTO_MAX_ATTRIBUTES	16
#define PROTO_MAX_INLINE_COPY	(32 << 10)
#define PROTO_MAX_JIT_OPTIONS	40
#define PROTO_MAX_JIT_LOG	(1 << 20)

enum proto_space {
	PROTO_DEVICE,
	/* The address is an offset into the channel's part of the window. */
	PROTO_WINDOW,
	/* The bytes follow in the payload, or come back as the reply's data. */
	PROTO_INLINE,
};

struct proto_place {
	uint64_t space;
	uint64_t address;
	uint64_t pitch;
	/* From one layer of a 3D copy to the next. */
	uint64_t rows;
};

struct proto_extent {
	uint64_t width;
	uint64_t height;
	uint64_t depth;
};

struct proto_copy {
	struct proto_place dst;
	struct proto_place src;
	struct proto_extent extent;
};

struct proto_fill {
	struct proto_place dst;
	/* In elements. */
	uint64_t width;
	uint64_t height;
	uint32_t element_size;
	uint32_t value;
};

/* How a copy or fill is ordered. */
enum proto_order {
	/* As the calls without Async in their names. */
	PROTO_BLOCKING,
	PROTO_QUEUED,
	/* Queued, and then the stream is synchronised. */
	PROTO_FINISHED,
};

/* Followed by the attributes, as CUlaunchAttribute, and the packed parameters. */
struct proto_launch {
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t shared_size;
	uint32_t nr_attributes;
};

struct proto_param {
	uint32_t offset;
	uint32_t size;
};

/*
 * In a reply, the values as the driver left them, followed by the two logs. A log
 * buffer's value is 0 or 1, never a pointer.
 */
struct proto_jit {
	uint32_t count;
	uint32_t log_size[2];
	uint32_t reserved;
	uint32_t options[PROTO_MAX_JIT_OPTIONS];
	uint64_t values[PROTO_MAX_JIT_OPTIONS];
};

FROZEN(sizeof(struct proto_copy) == 88 && sizeof(struct proto_fill) == 56);
FROZEN(sizeof(struct proto_launch) == 32 && sizeof(struct proto_jit) == 496);

/* From the first byte to the last. Fails if rows overlap, or the extent is empty or absurd. */
bool place_span(const struct proto_place *place, const struct proto_extent *extent, uint64_t *span);
/* Fails for a bad element size or alignment too. */
bool fill_span(const struct proto_fill *fill, uint64_t *span);
/* Whether an option or attribute can be forwarded: it holds no pointer or handle. */
bool jit_option_is_plain(uint32_t option);
bool launch_attribute_is_plain(uint32_t id);
/* Whether each edge, if there are any, is an ordinary dependency. */
bool edges_are_plain(const CUgraphEdgeData *edges, size_t count);
/* 0 for the information log's buffer or size, 1 for the error log's, or else -1. */
int jit_log_buffer(uint32_t option);
int jit_log_size(uint32_t option);

#endif
