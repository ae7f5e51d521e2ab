// SPDX-License-Identifier: MIT
/* Streams and events. */
#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/own_stream.h"
#include "graph_mirror.h"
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

bool stream_takes_work(CUstream stream)
{
	return !stream_context(stream, &(CUcontext){ NULL }, NULL) && !stream_is_capturing(stream);
}

CUresult stream_device(CUstream stream, CUdevice *device)
{
	CUcontext context;

	return stream_context(stream, &context, NULL) ?: GIVE(device, 0);
}

/* With flags that every driver takes, only a lack of memory could fail it. */
CUresult event_create(CUevent *event, unsigned int flags)
{
	if (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING) || settings.sync ||
	    !worker_knows(CALL_event_create))
		return FORWARD(cuEventCreate, event, flags);
	return FORWARD(event_create, event, flags);
}

static bool has_node(CUevent event)
{
	guard_mirrors();
	return event_has_node(id_of(event));
}

/* With a flag, a capture gives the event a node. */
static CUresult note_node(uint64_t stream, CUevent event, unsigned int flags)
{
	if (!flags || !capture_of(stream))
		return CUDA_SUCCESS;
	event_note_graph(id_of(event));
	return graph_make_launches_wait(capture_of(stream)) ? CUDA_SUCCESS :
							      CUDA_ERROR_OUT_OF_MEMORY;
}

/* In these two, whether flags are good is for the driver to say, at once. */
CUresult event_record(const struct call_info *call, void *args, CUevent event, unsigned int flags)
{
	struct request request = { call, args, .wait = flags || has_node(event) };
	CUresult ret = request_run(&request);

	guard_mirrors();
	if (!ret)
		capture_join(id_of(event), capture_of(request.stream));
	return ret ?: note_node(request.stream, event, flags);
}

CUresult stream_wait_event(CUstream stream, CUevent event, unsigned int flags)
{
	struct request request = { CALL(cuStreamWaitEvent, stream, event, flags), .wait = flags };
	CUresult ret = request_run(&request);

	guard_mirrors();
	if (!ret && !flags && capture_of(id_of(event)))
		capture_join(request.stream, capture_of(id_of(event)));
	return ret ?: note_node(request.stream, event, flags);
}
