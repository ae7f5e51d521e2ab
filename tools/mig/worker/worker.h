/* SPDX-License-Identifier: MIT */
/*
 * A worker serves one channel. Whichever thread has the dispatcher's role takes commands
 * from the ring and runs them, and the role is the lock for all that is declared here
 * unless a comment says otherwise. A thread gives it up around a call that can block.
 *
 * The guest can write anything to the window at any time. Only ring.c, callback.c and
 * output.c touch its control part, and each reads a word once before it relies on it.
 */
#ifndef MIG_WORKER_H
#define MIG_WORKER_H

#include "proto/calls.h"
#include "proto/wait.h"

/* A context, stream, allocation and so on, which the guest knows only by id or address. */
struct handle {
	struct object object;
	void *real;
	/* Calls in progress that use it or something it owns. A futex. */
	unsigned int users;
	/* Context: the first failure of a command that had no reply. */
	CUresult deferred;
	/* Memory: from cuMemAlloc, as opposed to a module's variable. */
	bool allocated;
	/* Stream: a capture began on it. */
	bool capturing;
	/* Module or library: a graph may refer to its code. */
	bool in_graph;
	bool unloaded;
	/* While that holds up its unloading. */
	LIST_ENTRY(handle) unloaded_link;
	/* Function or kernel. */
	bool params_known;
	uint32_t params_size;
	/* Linker. */
	struct jit *jit;
	/* Graph, executable graph or capturing stream: what one launch of it does. */
	uint64_t launches;
	uint64_t copied_bytes;
};

struct buffer {
	char *bytes;
	size_t size;
	size_t capacity;
};

struct call {
	const struct call_info *info;
	uint8_t slot;
	/* As the driver takes them: real handles, and pointers into @reply for results. */
	uintptr_t arg[PROTO_MAX_ARGS];
	/* For each handle among them. NULL for the default stream. */
	struct handle *handle[PROTO_MAX_ARGS];
	/* Current while the call runs. May be NULL. */
	struct handle *context;
	/* What is left of the private copy of the payload. A NUL follows it. */
	char *payload;
	size_t payload_size;
	struct proto_reply reply;
	struct buffer data;
	/* The ARG_NEW result, if the handler has made the handle itself. */
	struct handle *made;
	/* Removed when the call ends. */
	struct handle *doomed;
	struct handle *held[PROTO_MAX_ARGS + 3];
	unsigned int nr_held;
};

/* driver.c. Constant once loaded. A function that the library lacks gives NOT_SUPPORTED. */
#define DRIVER_FUNCTION(symbol, since, parameters) __typeof__(symbol) *(symbol);
extern struct driver { CUDA_FUNCTIONS(DRIVER_FUNCTION) } driver;
CUresult driver_start(const char *library, int *version);

/* ring.c. The channel is constant once the guest has been greeted. */
extern struct channel {
	struct doorbell doorbell;
	struct proto_window *window;
	size_t size;
} channel;

/* Answers the guest's greeting. Returns whether commands will follow. */
bool ring_greet(CUresult result, int driver_version);
/* These two need no lock. */
bool ring_has_command(void);
uint32_t ring_position(void);
/* Runs one command. Returns false if the guest has broken the protocol. */
bool ring_serve(bool *replied);

/* threads.c */
void threads_serve(void);
void role_leave(void);
void role_enter(void);

/* call.c. The slot and payload are in @call already. */
void call_run(struct call *call, const struct proto_command *command, uint64_t *args);
/* The next bytes of the payload, or NULL if it is too short. */
void *call_take(struct call *call, size_t size);
/* Adds zeroed bytes to the reply's data. */
void *call_give(struct call *call, size_t size);
void call_give_text(struct call *call, const char *text);
/* Other commands run between these two, if the guest waits for this one. */
void call_block(struct call *call);
CUresult call_unblock(struct call *call, CUresult result);
bool buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_clear(struct buffer *buffer);

#define BLOCKING(call, expression) ({ call_block(call); call_unblock(call, expression); })

/* handle.c */
#define to_handle(pointer) ((struct handle *)(pointer))
#define context_of(handle) to_handle((handle)->object.owners[OWNER_CONTEXT])
#define parent_of(handle) to_handle((handle)->object.owners[OWNER_PARENT])

bool handles_exhausted(void);
/* Finds the handle that @real has, or makes one. An @id of 0 asks for a new one. */
struct handle *handle_get(enum object_kind kind, void *real, uint64_t id, struct handle *context,
			  struct handle *parent);
struct handle *handle_add_range(uint64_t address, uint64_t size, struct handle *context,
				struct handle *parent);
/* The module or library at the top of its parents. */
struct handle *handle_root(struct handle *handle);
void handle_hold(struct call *call, struct handle *handle);
void handles_release(struct call *call);
/* Hides a handle that @call holds, and waits until no other call uses it. */
void handle_retire(struct call *call, struct handle *handle);

/* context.c */
void context_warm_up(void);
void context_switch(struct handle *context);

/* memory.c. Both fail unless every byte is in the window's data or in one allocation. */
CUresult copy_describe(struct call *call, CUDA_MEMCPY3D *copy);
CUresult fill_describe(struct call *call, CUDA_MEMSET_NODE_PARAMS *fill);

/* launch.c */
struct launch {
	CUlaunchConfig config;
	size_t params_size;
	/* The driver's argument of that name: @buffer, or NULL if there are no parameters. */
	void **extra;
	void *buffer[5];
};

CUresult launch_describe(struct call *call, struct handle *code, struct launch *launch);

/* module.c */
void jit_free(struct jit *jit);
void module_forget(struct handle *module);
/* Finishes the unloading that graphs have held up. */
void modules_reap(struct call *call);

/* graph.c */
bool graphs_exist(void);
bool captures_exist(void);
bool stream_is_capturing(struct handle *stream);
void graph_count(struct handle *handle, int change);
/* Counts work that was given to a stream, for the lease or for the graph being captured. */
void stream_account(struct handle *stream, struct handle *code, uint64_t launches, uint64_t bytes);

/* callback.c. Needs no lock. */
void callbacks_poke(void);
unsigned int callbacks_returned(void);

/* output.c */
void output_capture(void);

/* activity.c */
void activity_open(int fd, unsigned int index);
void activity_add(uint64_t launches, uint64_t copied_bytes);
void activity_add_memory(int64_t bytes);

#define DECLARE_NEITHER(name)
#define DECLARE_GUEST(name)
#define DECLARE_WORKER(name)	CUresult serve_##name(struct call *call);
#define DECLARE_BOTH(name)	DECLARE_WORKER(name)
#define CALL(number, name, by_hand, ...) DECLARE_##by_hand(name)
#include "proto/calls.def"
#undef CALL

#endif
