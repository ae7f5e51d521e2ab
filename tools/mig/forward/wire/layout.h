/* SPDX-License-Identifier: MIT */
/*
 * What a guest process and its worker keep in their channel's part of the window.
 * See Documentation/protocol.rst.
 */
#pragma once

#include <stdatomic.h>

#include "lib/util.h"
#include "zone.h"

#define PROTO_MAGIC		0x4344494d	/* "MIDC" */
/* The versions that this build speaks. */
#define PROTO_OLDEST		1
#define PROTO_NEWEST		1

#define PROTO_SLOTS		64
#define PROTO_NO_SLOT		0xff
#define PROTO_MAX_ARGS		8
#define PROTO_MAX_OUTS		4
/* Room for the largest kernel parameters and a launch's attributes. */
#define PROTO_MAX_PAYLOAD	(36 << 10)
#define PROTO_MAX_UPLOAD	(1 << 30)
#define PROTO_MAX_OUT_BLOCK	(16 << 20)
#define PROTO_SLOT_DATA		960
#define PROTO_RING_SIZE		(256U << 10)
#define PROTO_CELLS		(32U << 10)
/* A multiple of every page size. */
#define PROTO_DATA_OFFSET	(384U << 10)
#define PROTO_MIN_CHANNEL	(1 << 20)

/* Ids look like aligned pointers, and are never used twice except for the primary context's. */
#define PROTO_ID_STEP		16
#define PROTO_PRIMARY_CONTEXT	0x1000
/* The ids that a guest may choose are from this one up to twice it. */
#define PROTO_FIRST_CHOSEN_ID	(1ULL << 44)

enum proto_sleep {
	PROTO_AWAKE,
	/* Will look again soon: ring only if someone is waiting. */
	PROTO_DOZING,
	PROTO_ASLEEP,
};

/* A counter that one end advances and the other waits for. */
struct proto_signal {
	_Atomic uint32_t value;
	_Atomic uint32_t sleep;
};

/* The same in every version. */
struct proto_greeting {
	/* From the guest. */
	uint32_t magic;
	uint32_t oldest;
	uint32_t newest;
	/* From the worker, valid once @answered is 1. @version is 0 if none is shared. */
	uint32_t version;
	uint32_t worker_oldest;
	uint32_t worker_newest;
	uint32_t result;
	uint32_t driver_version;
	uint64_t address;
	struct proto_signal answered;
};

/* In the ring: this, @nr_args words of 64 bits, the payload, and padding to 8 bytes. */
struct proto_command {
	uint16_t call;
	uint8_t slot;
	uint8_t nr_args;
	uint32_t payload_size;
	/* What the slot's signal becomes when the reply is there. */
	uint32_t tag;
	uint32_t reserved;
	uint64_t context;
};

struct proto_reply {
	uint32_t result;
	/* Of all the reply's data. What the slot cannot hold is fetched. */
	uint32_t data_size;
	/* The ids of the owners of what the call created. */
	uint64_t context;
	uint64_t parent;
	/* In a library other than the driver, the first is that library's status. */
	uint64_t out[PROTO_MAX_OUTS];
};

struct proto_slot {
	struct proto_signal done;
	struct proto_reply reply;
	char data[PROTO_SLOT_DATA];
};

struct proto_callback {
	struct proto_signal posted;
	struct proto_signal returned;
	uint64_t cookie;
	uint32_t status;
};

/* How far the GPU's work has got. A worker that does not say leaves all of it 0. */
struct proto_progress {
	/* Advances whenever the worker has news, and now and then while it looks for some. */
	struct proto_signal pulse;
	/* The ring's position up to which the table of pending objects has every command's work. */
	_Atomic uint32_t seen;
	/* 1 while the table tells all: there is no error to report and no capture. */
	_Atomic uint32_t valid;
};

struct proto_window {
	struct proto_greeting greeting;
	/* Set while kernels have printed text that the guest has not read. */
	_Atomic uint32_t has_output;
	/* Set while some stream has so many commands waiting that it should be given no more. */
	_Atomic uint32_t congested;
	/* The guest sets it before it greets, if it reads the progress. */
	uint32_t wants_progress;
	/* Likewise, 1 more than the zone that it wants. A worker that takes it sets the second. */
	uint32_t wants_zone, has_zone;
	/* Bytes written to the ring, and bytes taken from it. */
	struct proto_signal head __aligned(128);
	/* The head at which a guest thread last began to wait for progress. */
	_Atomic uint32_t awaited;
	struct proto_signal tail __aligned(128);
	struct proto_callback callback __aligned(128);
	struct proto_progress progress __aligned(128);
	struct proto_slot slots[PROTO_SLOTS] __aligned(1024);
	char ring[PROTO_RING_SIZE];
	/* Not 0 while some object in that cell may have work that is not done. */
	_Atomic uint8_t pending[PROTO_CELLS];
};

#define FROZEN(condition) _Static_assert(condition, "the protocol is an ABI")

FROZEN(sizeof(struct proto_command) == 24);
FROZEN(sizeof(struct proto_slot) == 1024 && offsetof(struct proto_slot, data) == 64);
FROZEN(offsetof(struct proto_window, has_output) == 48);
FROZEN(offsetof(struct proto_window, congested) == 52);
FROZEN(offsetof(struct proto_window, wants_progress) == 56);
FROZEN(offsetof(struct proto_window, wants_zone) == 60);
FROZEN(offsetof(struct proto_window, has_zone) == 64);
FROZEN(offsetof(struct proto_window, head) == 128 && offsetof(struct proto_window, tail) == 256);
FROZEN(offsetof(struct proto_window, callback) == 384);
FROZEN(offsetof(struct proto_window, awaited) == 136);
FROZEN(offsetof(struct proto_window, progress) == 512 && sizeof(struct proto_progress) == 16);
FROZEN(offsetof(struct proto_window, ring) == 65 << 10);
FROZEN(offsetof(struct proto_window, pending) == 321 << 10);
_Static_assert(sizeof(struct proto_window) <= PROTO_DATA_OFFSET, "the ring overlaps the data");
_Static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "CUDA and this protocol are for 64-bit little-endian machines");

/* NULL and CU_STREAM_LEGACY. The guest turns CU_STREAM_PER_THREAD into a stream of its own. */
static inline bool is_default_stream(uint64_t id)
{
	return id <= 1;
}

/* The cell of a stream, an event or a whole context. Those that share one only seem busier. */
static inline uint32_t cell_of(uint64_t id)
{
	return (id / 8 + (id & PROTO_FIRST_CHOSEN_ID ? PROTO_CELLS / 2 : 0)) % PROTO_CELLS;
}

static inline uint32_t cell_of_default_stream(uint64_t context)
{
	return cell_of(context + 8);
}

static inline uint32_t command_size(const struct proto_command *command)
{
	return sizeof(*command) + 8UL * command->nr_args + ((command->payload_size + 7) & ~7U);
}

/*
 * Returns whether to ring the doorbell: the waiter sleeps at least as deeply as @depth.
 * The poster stores the value and then loads the sleep word, and a waiter does the
 * opposite. All four are sequentially consistent, so one of them sees the other.
 */
static inline bool signal_post(struct proto_signal *signal, uint32_t value, enum proto_sleep depth)
{
	atomic_store(&signal->value, value);
	return atomic_load(&signal->sleep) >= depth && atomic_exchange(&signal->sleep, PROTO_AWAKE);
}

static inline bool signal_reached(struct proto_signal *signal, uint32_t value)
{
	return (int32_t)(atomic_load(&signal->value) - value) >= 0;
}
