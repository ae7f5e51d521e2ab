/* SPDX-License-Identifier: MIT */
/* The guest's libcuda.so.1, which forwards the CUDA Driver API to a worker on the host. */
#ifndef MIG_GUEST_H
#define MIG_GUEST_H

#include <pthread.h>
#include <sys/uio.h>

#include "forward/wire/calls.h"
#include "forward/wire/wait.h"

/* The body of an exported function. */
#define API(expression) api_leave(__func__, api_enter() ?: (expression))

#define id_of(handle) ((uint64_t)(uintptr_t)(handle))

/* init.c */
extern struct settings {
	bool trace;
	/* Every call waits for its reply. */
	bool sync;
	bool launch_blocking;
} settings;

CUresult api_enter(void);
CUresult api_leave(const char *name, CUresult result);
/* A detached thread that takes none of the program's signals. */
CUresult thread_start(void *(*function)(void *unused));
/* One line on stderr. */
__printf(1, 2) void complain(const char *fmt, ...);

#define complain_once(...) do { \
	static atomic_bool said; \
	if (!atomic_exchange(&said, true)) \
		complain(__VA_ARGS__); \
} while (0)

/* connect.c. The channel is constant once cuInit has succeeded. */
extern struct channel {
	struct doorbell doorbell;
	struct proto_window *window;
	size_t size;
	/* The worker has the window at the same address, so kernels can use pointers into it. */
	bool mirrored;
	int driver_version;
	/* Not 0 once the channel has ended. */
	_Atomic CUresult failure;
} channel;

/* With @quiet, a failure is not explained. */
CUresult channel_connect(bool quiet);
void channel_disconnect(void);
/* Records and explains the end of the channel. */
CUresult channel_fail(int error);

/* ring.c */
struct call {
	enum call_number number;
	/* As the exported function got them: results go where these point. */
	uint64_t args[PROTO_MAX_ARGS];
	struct iovec payload[3];
	/* Makes an ASYNC call wait for its reply. Others always do. */
	bool wait;
	/* Asks for the reply's data, even on failure. The caller frees it. A NUL follows it. */
	bool want_data;
	char *data;
	struct proto_reply reply;
	uint8_t slot;
	/* It has one of the places for calls that wait for a stream. */
	bool admitted;
};

CUresult ring_send(struct call *call, const uint64_t *args, uint64_t context);
CUresult ring_receive(struct call *call);
CUresult ring_wait(struct proto_signal *signal, uint32_t value);
CUresult ring_post(struct proto_signal *signal, uint32_t value, enum proto_sleep depth);
/* After unplug the window reads as zeros, so ask this before believing what was read. */
CUresult ring_check(void);

/* call.c */
enum memory_place {
	IN_DEVICE,
	/* Pinned, in the window. */
	IN_WINDOW,
	/* Pinned in name only: ordinary memory that is staged through the window. */
	IN_MAPPING,
	IN_REGISTERED,
	/* Not known to CUDA. */
	IN_PAGEABLE,
};

struct mirror {
	struct object object;
	/* Function, kernel or linker: freed with the mirror. */
	struct code *code;
	char *name;
	struct linker *linker;
	/* Stream: a capture began on it. */
	bool capturing;
	/* Memory. */
	enum memory_place place;
	unsigned int flags;
	uint64_t serial;
	/* Device memory: nothing else in this process can have its addresses. */
	bool reserved;
};

/* Guards the mirrors. Never held while waiting for the worker. */
extern pthread_mutex_t mirror_lock;
/* Counts the calls that TUNES. */
extern atomic_uint tunings;

#define mirror_find(id, kind) ((struct mirror *)object_find(id, kind))

/* Takes the lock. Adds a copy of @model, unless an owner has gone or it is there already. */
CUresult mirror_add(const struct mirror *model, const uint64_t *owners);
void mirror_remove(uint64_t id, enum object_kind kind);
CUresult call_start(struct call *call);
CUresult call_finish(struct call *call);
CUresult call_run(struct call *call);

#define FORWARD(name, ...) call_run(&(struct call){ CALL_##name, { __VA_ARGS__ } })

/* admit.c. Returns when @call, with these encoded arguments, can be sent. */
CUresult admit(struct call *call, const uint64_t *args);
void admit_end(struct call *call);

/* context.c */
uint64_t context_current(void);

/* module.c */
void linker_free(struct linker *linker);

/* launch.c */
struct launch {
	struct proto_launch wire;
	CUlaunchAttribute attributes[PROTO_MAX_ATTRIBUTES];
	struct iovec params;
	/* Holds the parameters of most kernels. */
	char small[512];
};

/* Packs the parameters. launch_clear() undoes it, whether it succeeded or not. */
CUresult launch_pack(struct launch *launch, uint64_t code, void **params, void **extra);
void launch_clear(struct launch *launch);
void code_free(struct code *code);

/* memory.c */
CUresult memory_add_device(uint64_t address, uint64_t size, const uint64_t *owners);
void memory_release(struct mirror *memory);
/*
 * Sets the space, and for the window the offset, of a place whose address is a pointer.
 * Guest memory is PROTO_INLINE.
 */
CUresult memory_locate(struct proto_place *place, uint64_t span, CUmemorytype type,
		       enum memory_place *where);

/* window.c */
#define NR_STAGING_BUFFERS 6

size_t staging_size(void);
/* NULL if none is free and @wait is false. */
char *staging_get(bool wait);
void staging_put(char *buffer);
/* These two need the mirror lock. */
void *heap_alloc(size_t size);
void heap_free(void *pointer);

static inline uint64_t window_offset(const void *pointer)
{
	return (const char *)pointer - (char *)channel.window;
}

/* copy.c. For graphs, which cannot hold a copy that needs staging. */
CUresult copy_encode(const CUDA_MEMCPY3D *params, struct proto_copy *wire);
CUresult fill_encode(struct proto_fill *wire);

/* staging.c. @copy has guest memory on one side. */
CUresult copy_staged(const struct proto_copy *copy, CUstream stream, bool async, bool pinned);
void copy_in_guest(const struct proto_copy *copy);
/* Makes the copy behind an open fence, and lifts that. */
CUresult copy_fenced(const struct proto_copy *copy, uint64_t fence);
uint64_t fence_cookie(void);

/* mover.c. Returns CUDA_ERROR_NOT_SUPPORTED if the worker has no fences. */
CUresult mover_queue(const struct proto_copy *copy, CUstream stream);

/* stream.c */
extern atomic_uint nr_captures;
/* Replaces CU_STREAM_PER_THREAD. */
CUresult stream_resolve(uint64_t *stream);
bool stream_is_capturing(CUstream stream);

/* callback.c */
/* Host functions and copies that may yet touch guest memory, in some stream's order. */
extern atomic_uint nr_callbacks;
bool in_callback(void);

#endif
