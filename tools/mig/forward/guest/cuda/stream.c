// SPDX-License-Identifier: MIT
/* Streams, events and capture. */
#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/own_stream.h"
#include "hooks.h"
#include "stream.h"

uint64_t stream_id(CUstream stream)
{
	uint64_t id = id_of(stream);

	return stream_resolve(&id) ? id_of(stream) : id;
}

bool stream_is_capturing(CUstream stream)
{
	uint64_t id = nr_captures ? stream_id(stream) : 0;

	guard_mirrors();
	return capture_of(id);
}

CUresult stream_context(CUstream stream, CUcontext *context, CUgreenCtx *green_context)
{
	bool special = id_of(stream) <= id_of(CU_STREAM_PER_THREAD);
	uint64_t id = special ? id_of(current_context) : context_of_stream(id_of(stream));

	GIVE(green_context, NULL);
	if (context && !id)
		return special ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
	return GIVE(context, (CUcontext)id);
}

/* With flags that every driver takes, only a lack of memory could fail it. */
CUresult event_create(CUevent *event, unsigned int flags)
{
	if (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING) || settings.sync ||
	    !worker_knows(CALL_event_create))
		return FORWARD(cuEventCreate, event, flags);
	return FORWARD(event_create, event, flags);
}

/* In these two, whether flags are good is for the driver to say, at once. */
CUresult event_record(const struct call_info *call, void *args, CUevent event, unsigned int flags)
{
	struct request request = { call, args, .wait = flags };
	CUresult ret = request_run(&request);

	guard_mirrors();
	if (!ret)
		capture_join(id_of(event), capture_of(request.stream));
	return ret;
}

CUresult stream_wait_event(CUstream stream, CUevent event, unsigned int flags)
{
	struct request request = { CALL(cuStreamWaitEvent, stream, event, flags), .wait = flags };
	CUresult ret = request_run(&request);

	guard_mirrors();
	if (!ret && !flags && capture_of(id_of(event)))
		capture_join(request.stream, capture_of(id_of(event)));
	return ret;
}

CUresult stream_begin_capture(CUstream stream, CUstreamCaptureMode mode)
{
	struct request request = { CALL(capture_begin, stream) };
	CUresult ret = (unsigned int)mode > CU_STREAM_CAPTURE_MODE_RELAXED ?
		       CUDA_ERROR_INVALID_VALUE : request_run(&request);

	guard_mirrors();
	return ret ?: capture_begin(request.stream);
}

/* The graph takes over the capture's host functions. */
static CUresult end_capture(uint64_t stream, CUgraph graph)
{
	guard_mirrors();
	struct object *capture = capture_of(stream);
	struct object *mirror = object_find(id_of(graph), KIND_GRAPH);
	bool kept = !capture || !mirror || object_use_all(mirror, capture);

	if (capture)
		object_hide(capture);
	return kept ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult stream_end_capture(CUstream stream, CUgraph *result)
{
	CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
	CUgraph graph = NULL;
	CUresult ret = FORWARD(cuStreamEndCapture, stream, &graph);

	/* Some failures end the capture, and others do not. */
	if (nr_captures)
		FORWARD(cuStreamIsCapturing, stream, &status);
	if (!status)
		ret = end_capture(stream_id(stream), graph) ?: ret;
	GIVE(result, ret ? NULL : graph);
	if (graph && (ret || !result))
		FORWARD(cuGraphDestroy, graph);
	return ret;
}
