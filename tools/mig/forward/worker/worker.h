/* SPDX-License-Identifier: MIT */
/*
 * A worker serves one channel. Whichever thread has the dispatcher's role takes commands
 * from the ring and runs them, and the role is the lock for all that is declared here
 * unless a comment says otherwise. A thread gives it up around a call that is likely to
 * block, and lends it around one that seldom does.
 *
 * The guest can write anything to the window at any time. Only ring.c and callback.c read
 * its control part, and each reads a word once before it relies on it.
 */
#ifndef MIG_WORKER_H
#define MIG_WORKER_H

#include <semaphore.h>

#include "forward/wire/calls.h"
#include "forward/wire/wait.h"

/* A stream's jobs: the asynchronous commands for it that the driver has not yet taken. */
struct queue {
	/* The stream, or for the default stream the context. */
	struct handle *owner;

	TAILQ_HEAD(jobs, call) jobs;
	/* While it has jobs. */
	TAILQ_ENTRY(queue) busy;
	unsigned int weight;
	bool congested;

	/* The first failure of a command that had no reply, until a wait for the stream. */
	CUresult deferred;
	/* A wait for something else has reported it. */
	bool told;
	/* While it has such a failure. */
	LIST_ENTRY(queue) failed;
};

/* A context, stream, allocation and so on, which the guest knows only by id or address. */
struct handle {
	struct object object;
	void *real;
	/* Calls in progress that use it or something it owns. A futex. */
	unsigned int users;
	/* The guest has destroyed it, and the last call that uses it is to tell the driver. */
	bool abandoned;
	/* Context, stream or event: as the guest gave them. */
	unsigned int flags;
	/* Context or stream. */
	struct queue queue;
	/* Event: the job that will record it, and the id of the queue's owner. */
	struct call *recorder;
	uint64_t recorded_on;
	/* Memory: from cuMemAlloc, as opposed to a module's variable. */
	bool allocated;
	/* Stream: a capture began on it. Event: it was last recorded in a capture. */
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
	enum call_number number;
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

	/* Of the stream that it names, and the event and executable graph. Each may be NULL. */
	struct queue *queue;
	struct handle *event;
	struct handle *exec;
	/* It has waited for a stream, and so returns a deferred error. */
	bool reports;
	/* Its place in the order of all jobs. */
	uint64_t sequence;

	/* The rest is for a job. */
	TAILQ_ENTRY(call) link;
	SLIST_HEAD(, waiter) waiters;
	unsigned int weight;
	enum { JOB_PARKED, JOB_RUNNING, FENCE_REACHED, FENCE_OPEN } state;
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
/* Sleeps without the role until @semaphore is posted. */
void role_wait(sem_t *semaphore);
/* Between these two, another thread takes the role if the driver keeps this one waiting. */
uint64_t role_lend(void);
void role_reclaim(uint64_t loan);

/* These give the value of a call of the driver, during which other commands can run. */
#define BLOCKING(expression) ({ \
	role_leave(); \
	CUresult result_ = (expression); \
	role_enter(); \
	result_; \
})
#define SELDOM_BLOCKING(expression) ({ \
	uint64_t loan_ = role_lend(); \
	CUresult result_ = (expression); \
	role_reclaim(loan_); \
	result_; \
})

/* call.c. The slot and payload are in @call already. */
void call_run(struct call *call, const struct proto_command *command, uint64_t *args);
/* The next bytes of the payload, or NULL if it is too short. */
void *call_take(struct call *call, size_t size);
/* Adds zeroed bytes to the reply's data. */
void *call_give(struct call *call, size_t size);
void call_give_text(struct call *call, const char *text);
/* Runs the handler of a call whose arguments have been translated. */
CUresult call_handle(struct call *call);
bool buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_clear(struct buffer *buffer);

/* backlog.c. The first two need no lock. */
bool backlog_has_job(void);
/* No more commands are to be taken from the ring. */
bool backlog_is_full(void);
/* Runs the job that backlog_has_job() has found. */
void backlog_serve(void);
/* Runs an asynchronous command now, or parks a copy of it. */
CUresult backlog_submit(struct call *call);
struct call *backlog_park(struct call *call, bool running);
/* Ends a job that was parked. */
void backlog_finish(struct call *job);
/* The first job of the next queue that has any, starting after NULL. */
struct call *backlog_next_head(struct call *head);

/* Whether @call has to wait for @job, which is older. */
typedef bool job_filter(const struct call *job, const struct call *call);
job_filter any_job, job_in_context, job_in_stream, job_in_order, job_of_exec;
bool backlog_holds_up(struct call *call, job_filter *filter);
void backlog_wait(struct call *call, job_filter *filter);

struct handle *queue_context(const struct queue *queue);
/* Whether work in one waits for earlier work in the other, by the default stream's rules. */
bool queues_are_ordered(const struct queue *a, const struct queue *b);

/* deferred.c */
void deferred_add(struct queue *queue, CUresult result);
/* For a call that has waited, in @context or with NULL in all. */
CUresult deferred_report(const struct call *call, const struct handle *context);
void deferred_forget(struct handle *handle);

/* event.c. Prepares @call's event for a job that records it. */
CUresult event_renew(struct call *call);
job_filter job_records_event;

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
/* For a handle that was made with no context. */
void handle_join_context(struct handle *handle, struct handle *context);
/* Hides a stream, event or executable graph, which is destroyed once no call holds it. */
void handle_abandon(struct handle *handle);

/* context.c */
void context_warm_up(void);
void context_switch(struct handle *context);
/* NULL if there is none. */
struct handle *context_any(void);
/* Whether the guest has asked that waits in it spin. */
bool context_spins(const struct handle *context);

/* memory.c. Both fail unless every byte is in the window's data or in one allocation. */
CUresult copy_describe(struct call *call, CUDA_MEMCPY3D *copy);
CUresult fill_describe(struct call *call, CUDA_MEMSET_NODE_PARAMS *fill);
/* Makes the copy in @call's payload on @stream, whatever jobs that has, and waits for it. */
CUresult copy_at_once(struct call *call, struct handle *stream);

/* launch.c */
struct launch {
	CUlaunchConfig config;
	size_t params_size;
	/* The driver's argument of that name: @buffer, or NULL if there are no parameters. */
	void **extra;
	void *buffer[5];
};

CUresult launch_describe(struct call *call, struct handle *code, struct launch *launch);
/* What the driver would say of a launch that cannot be given to it yet. */
CUresult launch_rehearse(const struct call *call);
/* For a call that TUNES. */
job_filter job_needs_old_tuning;

/* module.c */
void jit_free(struct jit *jit);
void module_forget(struct handle *module);
/* Finishes the unloading that graphs have held up. */
void modules_reap(struct call *call);

/* too_new.c: both tell the guest's user why. */
bool image_is_too_new(const void *image, size_t size);
void explain_if_too_new(CUresult result);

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
#include "forward/wire/calls.def"
#undef CALL

#endif
