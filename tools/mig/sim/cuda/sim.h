/* SPDX-License-Identifier: MIT */
/*
 * The simulated libcuda. One lock guards all of it, and is dropped only to wait
 * and to run an operation. Whatever is used across that holds a reference.
 */
#ifndef MIG_SIM_CUDA_H
#define MIG_SIM_CUDA_H

#include <pthread.h>
#include <sys/queue.h>

#include "sim/ptx/ptx.h"

#define DEFAULT_SHARED	49152

enum kind {
	KIND_CONTEXT, KIND_STREAM, KIND_EVENT, KIND_MARK, KIND_REGION, KIND_MODULE, KIND_FUNCTION,
	KIND_LIBRARY, KIND_LOADED, KIND_KERNEL, KIND_LINK, KIND_GRAPH, KIND_NODE, KIND_EXEC,
};

/* The first member of everything that a handle points to. */
struct object {
	enum kind kind;
	unsigned int references;
	bool destroyed;
	/* Destroying a parent destroys its children. */
	struct object *parent;

	TAILQ_HEAD(, object) children;
	TAILQ_ENTRY(object) sibling;
	/* Called when it is destroyed, and when the last reference then goes. */
	void (*destroy)(void *object);
	void (*release)(void *object);
};

/* Never freed, because any thread's stack may still point to it. */
struct CUctx_st {
	struct object object;
	bool active;
	/* A kernel's fault, which every later call returns. */
	CUresult error;
	unsigned int flags;
	unsigned long long id;
	size_t limits[CU_LIMIT_MAX];
	size_t heap_used;
	CUfunc_cache cache_config;
	CUstream legacy;
	bool in_host_function;
};

enum region_type { REGION_DEVICE, REGION_MODULE, REGION_HEAP, REGION_PINNED, REGION_REGISTERED };

/* Memory that the GPU can reach. */
struct region {
	struct object object;
	struct ptx_range range;
	enum region_type type;
	CUcontext ctx;
	unsigned int flags;
	unsigned long long id;
};

struct CUmod_st {
	struct object object;
	CUcontext ctx;
	CUlibrary library;
	struct ptx_module *ptx;
	struct region *data;
};

struct CUfunc_st {
	struct object object;
	CUmodule module;
	const struct ptx_function *ptx;
	int max_dynamic_shared;
	int carveout;
	bool has_own_settings;
};

enum operation_kind { DO_NOTHING, DO_KERNEL, DO_COPY, DO_FILL, DO_HOST, DO_MARK, DO_WAIT };

/* Rows and planes of memory. */
struct surface {
	uint8_t *data;
	size_t pitch;
	size_t plane;
};

/* A point in a stream. */
struct mark {
	struct object object;
	CUstream stream;
	uint64_t sequence;
	bool reached;
	uint64_t time_ns;
};

/* A piece of work for a stream or a graph. */
struct operation {
	STAILQ_ENTRY(operation) queue;
	enum operation_kind kind;
	uint64_t sequence;
	/* The room that it takes in its stream. */
	unsigned int weight;
	/* The function and its module, the two regions, or the mark. */
	struct object *held[2];
	union {
		struct {
			uint32_t grid[3], block[3], shared;
		} kernel;
		struct {
			struct surface to, from;
			size_t width, height, depth;
			/* To fill with. */
			uint32_t value, value_size;
		} memory;
		struct {
			CUhostFn function;
			CUstreamCallback callback;
			CUstream handle;
			void *data;
		} host;
	};
	/* A kernel's parameters, or the source of a staged copy. */
	size_t size;
	uint8_t bytes[];
};

struct CUstream_st {
	struct object object;
	CUcontext ctx;
	unsigned int flags;
	int priority;
	/* Whose CU_STREAM_PER_THREAD it is, if anyone's. */
	const void *thread;

	/* The first operation stays here while it runs. */
	STAILQ_HEAD(, operation) operations;
	unsigned int nr_operations;
	unsigned int weight;
	bool ends_with_host_function;
	unsigned int nr_waiters;
	bool running;
	/* While it has operations. */
	TAILQ_ENTRY(CUstream_st) busy;

	CUgraph capture;
	/* Counts captured operations; those up to @joined are waited for by another stream. */
	uint64_t captured, joined;
};

struct instance {
	CUuuid uuid;
	char name[128];
	unsigned int gpu;
	size_t memory;
	unsigned int nr_sms;
	unsigned int major, minor;
};

/* instance.c */
extern struct instance instance;
CUresult instance_open(void);
/* Whether the GPU works and the instance exists, as of now or of a millisecond ago. */
CUresult instance_check(void);
CUresult instance_check_lazily(void);
/* The instance's memory is shared with other processes. */
CUresult instance_charge(size_t size);
void instance_uncharge(size_t size);
size_t instance_free_memory(void);

/* library.c */
extern pthread_mutex_t sim_mutex;
extern __thread bool in_host_function;
void sim_lock(void);
void sim_unlock(void);
/*
 * A call begins: locked_result ret = lock_...();
 * The lock is then held until it returns, even when that gave an error.
 */
#define locked_result CUresult __attribute__((__cleanup__(unlock_on_return)))
void unlock_on_return(CUresult *ret);
CUresult lock_library(void);
CUresult lock_device(CUdevice device);
CUresult lock_handle(const void *handle, enum kind kind);
/* Explains an error on stderr, the first few times. */
__printf(1, 2) void explain(const char *fmt, ...);

/* Stores a call's result where its caller asked. */
#define GIVE(pointer, value) ({ \
	typeof(pointer) to_ = (pointer); \
	if (to_) \
		*to_ = (value); \
	to_ ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; \
})

static inline CUresult require(bool condition)
{
	return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* object.c */
void *object_new(enum kind kind, size_t size, void *parent);
bool object_is(const void *handle, enum kind kind);
void object_destroy(void *object);
void *object_get(void *object);
void object_put(void *object);
/* The child of @kind that follows @child, or the first after NULL. */
void *next_child(void *parent, enum kind kind, void *child);

/* device.c */
int device_attribute(CUdevice_attribute attribute);

/* context.c */
CUcontext current_context(void);
CUresult context_status(CUcontext ctx);
CUresult lock_context(void);

/* memory.c */
CUresult region_new(CUcontext ctx, enum region_type type, size_t size, struct region **region);
struct region *region_at(uint64_t address);
bool region_is_host(const struct region *region);

/* queue.c */
struct operation *operation_new(enum operation_kind kind, size_t size);
struct operation *operation_clone(const struct operation *op);
void operation_free(struct operation *op);
/* These two take @op, which may be NULL for want of memory. The second waits for it too. */
CUresult queue_submit(CUstream stream, struct operation *op);
CUresult queue_run(CUstream stream, struct operation *op);
/* Each waits for what was submitted before it, and returns the context's status. */
CUresult queue_wait_until(CUstream stream, uint64_t sequence, bool sleep);
CUresult queue_wait_stream(CUstream stream);
/* For every context when @ctx is NULL. */
CUresult queue_wait_context(CUcontext ctx);
bool queue_is_idle(CUstream stream);

/* refuse.c. Frees @op and returns an error if MIG_SIM_REFUSE picks it. */
CUresult refuse_on_request(struct operation *op);

/* stream.c */
CUresult stream_new(CUcontext ctx, unsigned int flags, CUstream *stream);
/* Also turns a default stream's handle into the stream. */
CUresult lock_stream(CUstream *stream);
/* Queues @op, or captures it. */
CUresult stream_submit(CUstream stream, struct operation *op);

/* graph.c */
CUresult graph_new(CUgraph *graph);
CUresult graph_append(CUgraph graph, struct operation *op);

/* capture.c */
CUresult capture_add(CUstream stream, struct operation *op);
/* Refuses, and spoils the capture, if @stream is capturing or waits for one that is. */
CUresult capture_forbid(CUstream stream);
/* The same for each stream of @ctx. */
CUresult capture_forbid_all(CUcontext ctx);
CUresult capture_join(CUstream stream, CUgraph graph);
void capture_abandon(CUstream stream);

struct CUgraph_st {
	struct object object;
	size_t nr_nodes;
	/* While it is being captured. */
	CUstream origin;
	CUgraphNode last_captured;
	bool spoiled;
};

/* copy.c */
CUresult prepare_copy(const CUDA_MEMCPY3D *copy, struct operation **op);
CUresult prepare_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct operation **op);
void run_copy(const struct operation *op);
void run_fill(const struct operation *op);

/* launch.c */
CUresult prepare_kernel(CUcontext ctx, const CUDA_KERNEL_NODE_PARAMS *params,
			struct operation **op);
CUresult run_kernel(CUcontext ctx, const struct operation *op);

/* image.c */
struct jit_options {
	unsigned int count;
	CUjit_option *names;
	void **values;
};

/* @size is SIZE_MAX when the caller did not say. The text is to be freed. */
CUresult image_to_ptx(const void *image, size_t size, const struct jit_options *options,
		      char **text);
void *image_from_ptx(const char *text, size_t *size);
/* The image is to be freed, even after an error. */
CUresult image_read(const char *path, char **image, size_t *size);
CUresult jit_check(const struct jit_options *options);
/* Parses @text and fills in the options' logs. @module may be NULL. */
CUresult jit_compile(const char *text, bool partial, const struct jit_options *options,
		     struct ptx_module **module);

/* module.c */
CUresult module_new(CUcontext ctx, const char *text, const struct jit_options *options,
		    CUmodule *module);
CUresult module_function(CUmodule module, const char *name, CUfunction *function);
CUresult module_global(CUmodule module, const char *name, CUdeviceptr *address, size_t *size);

/* function.c */
void function_init(CUfunction function, const struct ptx_function *ptx);
CUresult function_attribute(CUfunction function, CUfunction_attribute attribute, int *value);
CUresult function_set(CUfunction function, CUfunction_attribute attribute, int value);
CUresult function_param(CUfunction function, size_t index, size_t *offset, size_t *size);

/* kernel.c: turns a CUfunction, or a CUkernel in its place, into a function of @ctx. */
CUresult resolve_function(CUcontext ctx, CUfunction *function);

#endif
