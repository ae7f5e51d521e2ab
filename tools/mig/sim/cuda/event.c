// SPDX-License-Identifier: MIT
/* Events. Recording one again does not disturb those who wait for its last mark. */
#include "capture.h"
#include "current.h"
#include "event.h"
#include "lock.h"
#include "node.h"
#include "object.h"
#include "operation.h"
#include "queue.h"
#include "shared_event.h"
#include "stream.h"

struct CUevent_st {
	struct object object;
	CUcontext ctx;
	unsigned int flags;
	struct mark *mark;
	/* With CU_EVENT_INTERPROCESS, this has the say outside captures. */
	struct shared_event *shared;
	/* If it was last recorded in a capture, and what that stream's next node depends on. */
	CUgraph capture;
	struct nodes frontier;
};

static void mark_release(void *mark)
{
	object_put(((struct mark *)mark)->stream);
}

static void event_forget(void *object)
{
	CUevent event = object;

	object_destroy(event->mark);
	object_put(event->capture);
	nodes_clear(&event->frontier);
	event->mark = NULL;
	event->capture = NULL;
}

static void event_destroy(void *object)
{
	event_forget(object);
	object_destroy(((CUevent)object)->shared);
}

/* Takes @shared, which may be NULL. */
static CUresult event_new(CUevent *result, unsigned int flags, struct shared_event *shared)
{
	CUevent event = object_new(KIND_EVENT, sizeof(*event), current_context());

	if (!event) {
		object_destroy(shared);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	event->object.destroy = event_destroy;
	event->ctx = current_context();
	event->flags = flags;
	event->shared = shared;
	return GIVE(result, event);
}

static CUresult check_event(CUevent event)
{
	return object_is(event, KIND_EVENT) ? context_status(event->ctx) :
					      CUDA_ERROR_INVALID_HANDLE;
}

static CUresult check_not_captured(CUevent event)
{
	CUresult ret = check_event(event);

	if (ret || !event->capture)
		return ret;
	if (!event->capture->origin)
		return CUDA_ERROR_INVALID_VALUE;
	event->capture->spoiled = true;
	return CUDA_ERROR_CAPTURED_EVENT;
}

/* The one flag asks for an event node in a capture. */
static CUresult check_flags(CUstream stream, unsigned int flags)
{
	if (flags == 1)
		return stream->capture ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
	return require(!flags);
}

static CUresult submit_with_mark(CUstream stream, enum operation_kind kind, struct mark *mark)
{
	struct operation *op = operation_new(kind, 0);

	if (op)
		op->held[0] = object_get(mark);
	return queue_submit(stream, op);
}

CUresult cuEventCreate(CUevent *result, unsigned int flags)
{
	locked_result ret = lock_context() ?: require(result && flags < BIT(3));
	struct shared_event *shared = NULL;

	ret = ret ?: require(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
	if (!ret && flags & CU_EVENT_INTERPROCESS)
		ret = shared_event_new(&shared);
	return ret ?: event_new(result, flags, shared);
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event)
{
	locked_result ret = lock_handle(event, KIND_EVENT);

	return ret ?: shared_event_export(event->shared, handle);
}

CUresult cuIpcOpenEventHandle(CUevent *result, CUipcEventHandle handle)
{
	locked_result ret = lock_context() ?: require(result);
	struct shared_event *shared;

	return ret ?: shared_event_open(&shared, &handle) ?:
	       event_new(result, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, shared);
}

CUresult cuEventDestroy_v2(CUevent event)
{
	locked_result ret = lock_handle(event, KIND_EVENT);

	if (!ret)
		object_destroy(event);
	return ret;
}

static CUresult record(CUevent event, CUstream stream)
{
	struct mark *mark = object_new(KIND_MARK, sizeof(*mark), NULL);

	if (!mark)
		return CUDA_ERROR_OUT_OF_MEMORY;
	mark->object.release = mark_release;
	mark->stream = object_get(stream);

	event_forget(event);
	event->mark = mark;
	event->capture = object_get(stream->capture);
	if (event->capture)
		return nodes_add(&event->frontier, stream->frontier.list, stream->frontier.count);
	return event->shared ? shared_event_record(event->shared, stream) :
			       submit_with_mark(stream, DO_MARK, mark);
}

CUresult event_record_in(CUstream stream, CUevent event)
{
	return check_event(event) ?:
	       event->ctx == stream->ctx ? record(event, stream) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult event_wait_in(CUstream stream, CUevent event)
{
	return check_not_captured(event) ?:
	       event->mark ? submit_with_mark(stream, DO_WAIT, event->mark) : CUDA_SUCCESS;
}

CUresult prepare_event(enum operation_kind kind, CUevent event, struct operation **op)
{
	if (!object_is(event, KIND_EVENT))
		return CUDA_ERROR_INVALID_VALUE;
	*op = operation_new(kind, 0);
	return *op ? GIVE(&(*op)->held[0], object_get(event)) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult event_launch(CUstream stream, const struct operation *op)
{
	CUevent event = (CUevent)op->held[0];

	if (event->object.destroyed)
		return CUDA_ERROR_INVALID_VALUE;
	if (op->kind == DO_RECORD)
		return record(event, stream);
	if (event->shared)
		return shared_event_await(event->shared, stream);
	return event->mark && !event->capture ? submit_with_mark(stream, DO_WAIT, event->mark) :
						CUDA_SUCCESS;
}

static CUresult capture_node(CUstream stream, enum operation_kind kind, CUevent event)
{
	struct operation *op;

	return prepare_event(kind, event, &op) ?: capture_add(stream, op);
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags)
{
	locked_result ret = lock_stream(&stream) ?: check_event(event) ?:
			    check_flags(stream, flags);

	if (ret || event->ctx != stream->ctx)
		return ret ?: CUDA_ERROR_INVALID_HANDLE;
	if (flags)
		return capture_node(stream, DO_RECORD, event);
	return (stream->capture ? CUDA_SUCCESS : capture_forbid(stream)) ?: record(event, stream);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
	return cuEventRecordWithFlags(event, stream, 0);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags)
{
	locked_result ret = lock_stream(&stream) ?: check_event(event) ?:
			    check_flags(stream, flags);
	struct mark *mark = ret ? NULL : event->mark;

	if (!ret && flags)
		return capture_node(stream, DO_AWAIT, event);
	if (ret || (!mark && !event->shared))
		return ret;
	if (event->capture)
		return capture_join(stream, event->capture, &event->frontier);
	if (capture_forbid(stream))
		return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
	return event->shared ? shared_event_await(event->shared, stream) :
			       submit_with_mark(stream, DO_WAIT, mark);
}

CUresult cuEventQuery(CUevent event)
{
	locked_result ret = lock_library() ?: refuse_unsafe() ?: check_not_captured(event);

	if (!ret && event->shared)
		return shared_event_query(event->shared);
	return ret ?: (!event->mark || event->mark->reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
}

CUresult cuEventSynchronize(CUevent event)
{
	locked_result ret = lock_library() ?: refuse_unsafe() ?: check_not_captured(event);

	if (!ret && event->shared)
		return shared_event_synchronize(event->shared, event->ctx);
	if (ret || !event->mark)
		return ret;
	/* The context's flags have no say here. */
	return queue_wait_until(event->mark->stream, event->mark->sequence,
				event->flags & CU_EVENT_BLOCKING_SYNC);
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end)
{
	locked_result ret = lock_library() ?: check_not_captured(start);

	ret = ret ?: check_not_captured(end);
	if (ret)
		return ret;
	if (!start->mark || !end->mark || start->ctx != end->ctx ||
	    (start->flags | end->flags) & CU_EVENT_DISABLE_TIMING)
		return CUDA_ERROR_INVALID_HANDLE;
	if (!start->mark->reached || !end->mark->reached)
		return CUDA_ERROR_NOT_READY;
	return GIVE(milliseconds,
		    (float)(int64_t)(end->mark->time_ns - start->mark->time_ns) / 1e6F);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
	return cuEventElapsedTime_v2(milliseconds, start, end);
}
