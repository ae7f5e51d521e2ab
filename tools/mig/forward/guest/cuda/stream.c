// SPDX-License-Identifier: MIT
/* Streams, events and capture. */
#include "forward/guest/guest.h"

#define MAX_THREAD_STREAMS 8

/* Captures that have begun and not ended. */
atomic_uint nr_captures;
/* What CU_STREAM_PER_THREAD means on this thread, in one context or another. */
static __thread uint64_t own_streams[MAX_THREAD_STREAMS];
static pthread_key_t exit_key;

/* 0 if there is no such stream. */
static uint64_t context_of_stream(uint64_t id)
{
	struct object *stream;
	uint64_t context;

	pthread_mutex_lock(&mirror_lock);
	stream = object_find(id, OBJECT_STREAM);
	context = stream ? object_id(stream->owners[OWNER_CONTEXT]) : 0;
	pthread_mutex_unlock(&mirror_lock);
	return context;
}

static void destroy_own_streams(void *unused)
{
	for (int i = 0; i < MAX_THREAD_STREAMS; i++) {
		if (own_streams[i] && !api_enter())
			FORWARD(cuStreamDestroy_v2, own_streams[i]);
		own_streams[i] = 0;
	}
}

static void make_exit_key(void)
{
	pthread_key_create(&exit_key, destroy_own_streams);
}

CUresult stream_resolve(uint64_t *stream)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint64_t *unused = NULL;
	CUresult ret;

	if (*stream != id_of(CU_STREAM_PER_THREAD))
		return CUDA_SUCCESS;
	for (int i = 0; i < MAX_THREAD_STREAMS; i++) {
		uint64_t context = context_of_stream(own_streams[i]);

		if (!context) {
			unused = unused ?: &own_streams[i];
		} else if (context == context_current()) {
			*stream = own_streams[i];
			return CUDA_SUCCESS;
		}
	}
	if (!unused)
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_once(&once, make_exit_key);
	pthread_setspecific(exit_key, own_streams);
	ret = FORWARD(cuStreamCreate, id_of(unused), CU_STREAM_DEFAULT);
	*stream = *unused;
	return ret;
}

static CUresult get_context(uint64_t stream, CUcontext *context)
{
	bool special = stream <= id_of(CU_STREAM_PER_THREAD);
	uint64_t id = special ? context_current() : context_of_stream(stream);

	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	if (!id)
		return special ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
	*context = (CUcontext)id;
	return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *ctx)
{
	return API(get_context(id_of(stream), ctx));
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *ctx, CUgreenCtx *green_ctx)
{
	if (green_ctx)
		*green_ctx = NULL;
	return API(get_context(id_of(stream), ctx));
}

/* Whether flags are good is for the driver to say, at once. */
static CUresult forward_with_flags(enum call_number number, void *first, void *second,
				   unsigned int flags)
{
	return call_run(&(struct call){
		number, { id_of(first), id_of(second), flags }, .wait = flags,
	});
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags)
{
	return API(forward_with_flags(CALL_cuStreamWaitEvent, stream, event, flags));
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags)
{
	return API(forward_with_flags(CALL_cuEventRecordWithFlags, event, stream, flags));
}

bool stream_is_capturing(CUstream stream)
{
	CUstreamCaptureStatus status;

	return nr_captures && !FORWARD(cuStreamIsCapturing, id_of(stream), id_of(&status)) &&
	       status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* The count follows a mark on the stream, so that destroying the stream ends its capture. */
static CUresult mark_capture(CUstream stream, bool capturing)
{
	uint64_t id = id_of(stream);
	struct mirror *mirror;
	CUresult ret = stream_resolve(&id);

	pthread_mutex_lock(&mirror_lock);
	mirror = mirror_find(id, OBJECT_STREAM);
	if (mirror) {
		nr_captures += capturing - mirror->capturing;
		mirror->capturing = capturing;
	}
	pthread_mutex_unlock(&mirror_lock);
	return ret;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
	return API((unsigned int)mode > CU_STREAM_CAPTURE_MODE_RELAXED ? CUDA_ERROR_INVALID_VALUE :
		   FORWARD(capture_begin, id_of(stream)) ?: mark_capture(stream, true));
}

static CUresult end_capture(CUstream stream, CUgraph *result)
{
	CUgraph graph = NULL;
	CUresult ret = FORWARD(capture_end, id_of(stream), id_of(&graph));

	if (!stream_is_capturing(stream))
		mark_capture(stream, false);
	if (result)
		*result = graph;
	else if (graph)
		FORWARD(cuGraphDestroy, id_of(graph));
	return ret;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	return API(end_capture(stream, graph));
}
