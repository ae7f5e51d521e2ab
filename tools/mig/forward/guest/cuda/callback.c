// SPDX-License-Identifier: MIT
/*
 * Host callbacks, which run on a thread of their own while the worker holds their stream. Each is
 * an object that is kept while a run of it is due, and used by the graphs that can ask for more.
 */
#include "callback.h"
#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/own_stream.h"
#include "forward/guest/channel/ring.h"
#include "hooks.h"
#include "stream.h"

/* The worker knows it by its id less LOCAL_ID. The mirrors' lock guards it, and all in here. */
struct callback {
	struct object object;

	TAILQ_ENTRY(callback) link;
	unsigned int runs_due;
	struct action {
		CUstream stream;
		/* One of the two. */
		CUstreamCallback with_status;
		CUhostFn plain;
		void *data;
	} action;
};

atomic_uint pending_host_work;
static TAILQ_HEAD(, callback) callbacks = TAILQ_HEAD_INITIALIZER(callbacks);
/* Of each slice's thread. */
static enum { NOT_STARTED, RUNNING, ENDED } states[MAX_SLICES];
#define state (states[current_device])

static void clear(struct object *object)
{
	struct callback *callback = (struct callback *)object;

	TAILQ_REMOVE(&callbacks, callback, link);
	pending_host_work -= callback->runs_due;
}

const struct mirror_ops callback_ops = { sizeof(struct callback), clear };

static void add_runs(struct object *object, int count)
{
	struct callback *callback = (struct callback *)object;

	if (!callback || (count < 0 && !callback->runs_due))
		return;
	callback->runs_due += count;
	pending_host_work += count;
	object_keep(object, callback->runs_due);
}

/* Finds the callback @id, or with 0 any that is due. Returns its id. */
static uint64_t find_action(uint64_t id, struct action *action)
{
	guard_mirrors();
	struct callback *callback = id ? (void *)object_find(id, KIND_CALLBACK) :
					 TAILQ_FIRST(&callbacks);

	while (!id && callback &&
	       (!callback->runs_due || callback->object.device != current_device))
		callback = TAILQ_NEXT(callback, link);
	if (callback)
		*action = callback->action;
	return object_id((struct object *)callback);
}

static void cancel_run(uint64_t id)
{
	guard_mirrors();
	add_runs(object_find(id, KIND_CALLBACK), -1);
}

static bool run(uint64_t id, CUresult status)
{
	struct action action;

	id = find_action(id, &action);
	if (!id)
		return false;
	if (action.with_status)
		action.with_status(action.stream, status, action.data);
	else if (!status)
		action.plain(action.data);
	cancel_run(id);
	return true;
}

static void *thread_main(void *unused)
{
	struct proto_callback *box = &channel.window->callback;

	in_callback = true;
	for (uint32_t count = 1; !ring_wait(&box->posted, count); count++) {
		uint64_t cookie = box->cookie;
		CUresult status = box->status;

		if (ring_check())
			break;
		run(LOCAL_ID | cookie, status);
		ring_post(&box->returned, count, PROTO_ASLEEP);
	}

	/* The channel has ended. Someone may be waiting to hear that from a callback. */
	mirrors_lock();
	state = ENDED;
	mirrors_unlock(NULL);
	while (run(0, channel.failure))
		;
	return NULL;
}

static CUresult add(const struct action *action, uint64_t context, struct callback **callback)
{
	struct object model = { .kind = KIND_CALLBACK, .id = object_local_id() };
	CUresult ret = state == RUNNING ? CUDA_SUCCESS :
		       !channel.in_use ? CUDA_ERROR_INVALID_CONTEXT :
		       state == ENDED ? channel.failure : thread_start(thread_main);

	if (ret)
		return ret;
	state = RUNNING;
	ret = mirror_add(&model, context, 0, callback);
	if (ret)
		return ret;
	TAILQ_INSERT_TAIL(&callbacks, *callback, link);
	(*callback)->action = *action;
	return CUDA_SUCCESS;
}

CUresult callback_for_node(uint64_t *cookie, CUhostFn function, void *data)
{
	guard_mirrors();
	struct callback *callback;
	CUresult ret = function ? add(&(struct action){ .plain = function, data }, 0, &callback) :
				  CUDA_ERROR_INVALID_VALUE;

	return ret ?: GIVE(cookie, callback->object.id - LOCAL_ID);
}

CUresult callback_describe(uint64_t cookie, CUhostFn *function, void **data)
{
	struct action action;

	if (!find_action(LOCAL_ID | cookie, &action))
		return CUDA_ERROR_INVALID_VALUE;
	*function = action.plain;
	return GIVE(data, action.data);
}

/* Until it has run, it keeps all that the executable graph @exec uses, if that is not 0. */
static CUresult enlist(const struct action *action, uint64_t exec, uint64_t *id)
{
	uint64_t stream = stream_id(action->stream), context = context_of_stream(stream);

	guard_mirrors();
	struct object *capture = action->plain ? capture_of(stream) : NULL;
	struct object *graph = exec ? object_find(exec, KIND_EXEC) : NULL;
	struct callback *callback;
	CUresult ret;

	context = context ?: object_id(object_find(id_of(current_context), KIND_CONTEXT));
	ret = add(action, context, &callback);
	if (ret)
		return ret;
	*id = callback->object.id;
	if ((capture && !object_use(capture, &callback->object, 0)) ||
	    (graph && !object_use_all(&callback->object, graph)))
		ret = CUDA_ERROR_OUT_OF_MEMORY;
	add_runs(&callback->object, !capture);
	return ret;
}

static CUresult queue(CUstream stream, CUstreamCallback with_status, CUhostFn plain, void *data,
		      uint64_t exec)
{
	struct action action = { stream, with_status, plain, data };
	uint64_t id = 0;
	CUresult ret = with_status || plain ? enlist(&action, exec, &id) : CUDA_ERROR_INVALID_VALUE;
	struct request request = {
		CALL(add_callback, stream, id - LOCAL_ID, with_status), .wait = with_status,
	};

	if (ret)
		return ret;
	ret = request_run(&request);
	/* If the channel has ended, the callback is told so itself. */
	if (ret && with_status && ret == channel.failure)
		return CUDA_SUCCESS;
	if (ret)
		cancel_run(id);
	return ret;
}

CUresult callback_queue(CUstream stream, CUstreamCallback with_status, CUhostFn plain, void *data)
{
	return queue(stream, with_status, plain, data, 0);
}

/* Each of a graph's callbacks is due @count more times. In a capture, that takes them in. */
static CUresult expect_runs(CUgraphExec exec, uint64_t stream, int count)
{
	guard_mirrors();
	struct object *mirror = object_find(id_of(exec), KIND_EXEC), *capture = capture_of(stream);

	if (!mirror || capture)
		return !mirror || object_use_all(capture, mirror) ? CUDA_SUCCESS :
								    CUDA_ERROR_OUT_OF_MEMORY;
	for_each_dependency(each, mirror) {
		if (each->on->kind == KIND_CALLBACK)
			add_runs(each->on, count);
	}
	return CUDA_SUCCESS;
}

static bool uses_any(CUgraphExec exec, uint16_t kind)
{
	guard_mirrors();
	struct object *mirror = object_find(id_of(exec), KIND_EXEC);

	if (!mirror)
		return false;
	for_each_dependency(each, mirror) {
		if (each->on->kind == kind)
			return true;
	}
	return false;
}

static void do_nothing(void *data)
{
}

CUresult graph_launch(CUgraphExec exec, CUstream stream)
{
	struct request request = { CALL(cuGraphLaunch, exec, stream), uses_any(exec, KIND_GRAPH) };
	uint64_t id = stream_id(stream);
	CUresult ret = expect_runs(exec, id, 1) ?: request_run(&request);

	if (ret)
		expect_runs(exec, id, -1);
	/* A launch keeps the graph's user objects until it is done. */
	if (!ret && uses_any(exec, KIND_USER_OBJECT))
		ret = queue(stream, NULL, do_nothing, NULL, id_of(exec));
	return ret;
}
